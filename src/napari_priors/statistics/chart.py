"""A plot as plain numbers and labels: what the docks draw and what they export as CSV."""

from __future__ import annotations

import csv
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from napari_priors.storage.atomic import atomic_path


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
    """`values[row, column]` lies at `y[row]` and `x[column]`, both evenly spaced."""

    values: np.ndarray
    x: np.ndarray
    y: np.ndarray
    label: str = ""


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
    """One row per point of every series, and per cell of every heatmap."""
    with atomic_path(Path(path)) as temporary, temporary.open("w", newline="", encoding="utf-8-sig") as file:
        table = csv.writer(file)
        table.writerow(["chart", "series", "x label", "y label", "x", "y", "value"])
        for chart in charts:
            for label, *numbers in _points(chart):
                table.writerow([*map(_as_text, (chart.title, label, chart.x_label, chart.y_label)), *numbers])


def _points(chart: Chart) -> Iterator[tuple]:
    for series in chart.series:
        for x, y in zip(series.x, series.y, strict=True):
            yield series.label, float(x), float(y), ""
    if heatmap := chart.heatmap:
        for (row, column), value in np.ndenumerate(heatmap.values):
            yield heatmap.label, float(heatmap.x[column]), float(heatmap.y[row]), float(value)


def _as_text(label: str) -> str:
    """Labels hold layers' names, which a spreadsheet must not take for formulas."""
    return f"'{label}" if label.lstrip().startswith(("=", "+", "-", "@")) else label
