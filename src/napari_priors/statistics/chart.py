"""A plot as plain numbers and labels: what the docks draw and what they export as CSV."""

from __future__ import annotations

import csv
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from napari_priors.storage.atomic import replacing


@dataclass(frozen=True, eq=False)
class Series:
    """A curve. Those with the same `colour`, a small number, are drawn alike; by default each has its own."""

    label: str
    x: np.ndarray
    y: np.ndarray
    style: Literal["line", "dashed", "dotted", "points", "steps"] = "line"
    colour: int | None = None


@dataclass(frozen=True, eq=False)
class Heatmap:
    """`values[row, column]` lies at `y[row]` and `x[column]`, both evenly spaced. With `down`, y grows downwards."""

    values: np.ndarray
    x: np.ndarray
    y: np.ndarray
    label: str = ""
    down: bool = False


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    x_label: str
    y_label: str
    series: tuple[Series, ...] = ()
    heatmap: Heatmap | None = None
    log_x: bool = False
    log_y: bool = False
    y_limits: tuple[float, float] | None = None


def write_csv(path: str | os.PathLike[str], charts: Iterable[Chart]) -> None:
    """One row per point of every series, and per cell of every heatmap. Labels may repeat, so each has a number."""
    parts = ((chart, part) for chart in charts for part in (chart.heatmap, *chart.series) if part)
    with replacing(path) as temporary, temporary.open("w", newline="", encoding="utf-8-sig") as file:
        table = csv.writer(file)
        table.writerow(["number", "chart", "series", "x label", "y label", "x", "y", "value"])
        for number, (chart, part) in enumerate(parts):
            labels = [_as_text(label) for label in (chart.title, part.label, chart.x_label, chart.y_label)]
            table.writerows([number, *labels, *point] for point in _points(part))


def _points(part: Series | Heatmap) -> list[list[float]]:
    columns = [*np.meshgrid(part.x, part.y), part.values] if isinstance(part, Heatmap) else [part.x, part.y]
    return np.column_stack([np.ravel(column) for column in columns]).tolist()


def _as_text(label: str) -> str:
    """Labels hold layers' names, which a spreadsheet must not take for formulas."""
    label = " ".join(label.split())
    return f"'{label}" if label.startswith(("=", "+", "-", "@")) else label
