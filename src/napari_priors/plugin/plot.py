"""Charts drawn with matplotlib, in the colours of napari's theme, with buttons to export them."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from napari.utils.notifications import show_error
from qtpy.QtCore import QEvent
from qtpy.QtWidgets import QFileDialog, QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from napari_priors.statistics.chart import Chart, write_csv
from napari_priors.storage.atomic import atomic_path

# isort: split
# Imported after qtpy, so that matplotlib uses the same Qt binding.
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg

# Legible on dark and on light, and distinct to the colour-blind.
COLOURS = ("#3a9ad9", "#e08a00", "#1aa37a", "#cc79a7")
STYLES: dict[str, dict[str, Any]] = {
    "line": {},
    "dashed": {"linestyle": "--"},
    "dotted": {"linestyle": ":"},
    "points": {"linestyle": "", "marker": "."},
    "steps": {"drawstyle": "steps-mid"},
}
FONT_SIZE = 8


def draw(figure: Figure, charts: Sequence[Chart], ink: str = "black", paper: str = "white") -> None:
    """Replace what the figure shows. Up to two charts lie one above the other, and more in two columns."""
    figure.clear()
    figure.set_facecolor(paper)
    rows, columns = _grid(len(charts))
    for index, chart in enumerate(charts):
        _draw_chart(figure.add_subplot(rows, columns, index + 1), chart, ink, paper)


def save_image(path: str | os.PathLike[str], charts: Sequence[Chart]) -> None:
    """Write the charts in black on white, for print, as PNG, SVG or PDF."""
    rows, columns = _grid(len(charts))
    figure = Figure((4 * columns, 3 * rows), dpi=200, layout="constrained")
    draw(figure, charts)
    with atomic_path(Path(path)) as temporary:
        figure.savefig(temporary, format=Path(path).suffix[1:].lower())


def _grid(count: int) -> tuple[int, int]:
    return (count, 1) if count <= 2 else (-(-count // 2), 2)


def _draw_chart(axes: Axes, chart: Chart, ink: str, paper: str) -> None:
    text: dict[str, Any] = {"color": ink, "fontsize": FONT_SIZE, "parse_math": False}
    axes.set_title(chart.title, **text)
    axes.set_xlabel(chart.x_label, **text)
    axes.set_ylabel(chart.y_label, **text)
    axes.set_facecolor(paper)
    if heatmap := chart.heatmap:
        axes.pcolormesh(heatmap.x, heatmap.y, heatmap.values, cmap="magma", rasterized=True)
    lines = []
    for index, series in enumerate(chart.series):
        colour = COLOURS[(index if series.colour is None else series.colour) % len(COLOURS)]
        lines += axes.plot(series.x, series.y, color=colour, linewidth=1.2, markersize=4, **STYLES[series.style])
    if chart.log_x and any(np.any(series.x > 0) for series in chart.series):
        axes.set_xscale("log", nonpositive="mask")
    if chart.log_y and any(np.any(series.y > 0) for series in chart.series):
        axes.set_yscale("log", nonpositive="mask")
    if chart.y_limits:
        axes.set_ylim(chart.y_limits)
    if labelled := {line: series.label for line, series in zip(lines, chart.series, strict=True) if series.label}:
        legend = axes.legend(labelled, labelled.values(), fontsize=FONT_SIZE, facecolor=paper, edgecolor="none")
        for label in legend.get_texts():
            label.set(**text)
    axes.tick_params(which="both", colors=ink, labelsize=FONT_SIZE - 1)
    axes.spines[:].set_color(ink)
    for axis in (axes.xaxis, axes.yaxis):
        axis.get_offset_text().set(color=ink, fontsize=FONT_SIZE - 1)


class PlotWidget(QWidget):
    """Shows charts, and saves them as a picture or as CSV."""

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.charts: tuple[Chart, ...] = ()
        self.canvas = FigureCanvasQTAgg(Figure(layout="constrained"))
        self.image_button = QPushButton("Save image…")
        self.image_button.setToolTip("Save the plot in black on white, as PNG, SVG or PDF.")
        self.image_button.clicked.connect(lambda: self._export(save_image, "png", "svg", "pdf"))
        self.csv_button = QPushButton("Save CSV…")
        self.csv_button.setToolTip("Save the plotted numbers as a table.")
        self.csv_button.clicked.connect(lambda: self._export(write_csv, "csv"))
        buttons = QHBoxLayout()
        buttons.addWidget(self.image_button)
        buttons.addWidget(self.csv_button)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.canvas, stretch=1)
        layout.addLayout(buttons)
        self.show_charts(())

    def show_charts(self, charts: Sequence[Chart]) -> None:
        self.charts = tuple(charts)
        self.image_button.setEnabled(bool(charts))
        self.csv_button.setEnabled(bool(charts))
        self.canvas.setMinimumSize(260, 60 + 130 * _grid(len(charts))[0])
        # napari's style sheet sets the palette.
        palette = self.palette()
        draw(self.canvas.figure, self.charts, palette.windowText().color().name(), palette.window().color().name())
        self.canvas.draw_idle()

    def changeEvent(self, event: QEvent | None) -> None:
        if event and event.type() == QEvent.Type.PaletteChange:
            self.show_charts(self.charts)
        super().changeEvent(event)

    def _export(self, write: Callable[[str, Sequence[Chart]], None], *suffixes: str) -> None:
        dialog = QFileDialog(self, "Save the plot", filter=f"Plots ({' '.join(f'*.{each}' for each in suffixes)})")
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(suffixes[0])
        if dialog.exec():
            try:
                write(dialog.selectedFiles()[0], self.charts)
            except (OSError, ValueError) as error:
                show_error(f"The plot was not saved: {error}")
