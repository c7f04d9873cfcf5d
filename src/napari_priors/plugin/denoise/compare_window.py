"""The window in which the methods' results lie side by side."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from napari.layers import Image
from qtpy.QtWidgets import QDialog, QVBoxLayout, QWidget

from napari_priors.api.denoisers import DENOISERS
from napari_priors.layers.comparison import Trial
from napari_priors.layers.geometry import central_part
from napari_priors.plugin.common.controls import Note

# isort: split
# Imported after qtpy, so that matplotlib uses the same Qt binding.
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg, NavigationToolbar2QT

PANEL_PIXELS = 160
_HINT = (
    "Top: results. Bottom: what each method removed, all on one scale; structure seen there has been lost. "
    "Pan or zoom in one picture and the others follow; Home shows all."
)


class CompareWindow(QDialog):
    """Fills up as the methods finish."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Compare denoising methods")
        self.trials: list[Trial] = []
        self.canvas = FigureCanvasQTAgg(Figure())
        self.panels = self.canvas.figure.subplots(2, len(DENOISERS) + 1, sharex=True, sharey=True)
        self.canvas.figure.subplots_adjust(0.005, 0.01, 0.995, 0.87, 0.03, 0.03)
        for panel in self.panels.flat:
            panel.set_axis_off()
        self._reach = 0.0
        column = QVBoxLayout(self)
        self._toolbar = NavigationToolbar2QT(self.canvas, self, coordinates=False)
        column.addWidget(self._toolbar)
        column.addWidget(self.canvas, stretch=1)
        column.addWidget(Note(_HINT))
        self.resize(1260, 520)

    def show_trials(self, source: Image, trials: Sequence[Trial]) -> None:
        """Add the trials that are not shown yet. The first is the noisy image."""
        if not self.trials:
            self.show()
        self.canvas.figure.set_facecolor(self.palette().window().color().name())
        ink = self.palette().windowText().color().name()
        for column, trial in list(enumerate(trials))[len(self.trials) :]:
            top, bottom = self.panels[:, column]
            top.imshow(_as_displayed(trial.picture, source))
            top.set_title(_caption(trial), color=ink, fontsize=9)
            if not column:
                self._zoom_to_middle(*trial.picture.shape[:2])
            else:
                removed = _finite(trials[0].picture) - _finite(trial.picture)
                self._reach = self._reach or 3 * float(removed.std())
                grey = np.clip(0.5 + removed / (2 * self._reach or 1), 0, 1)
                bottom.imshow(np.broadcast_to(grey, (*grey.shape[:2], 3)))
        self.trials = list(trials)
        self.canvas.draw_idle()

    def _zoom_to_middle(self, height: int, width: int) -> None:
        """A shrunken picture hides its noise. The toolbar's Home shows the whole."""
        self._toolbar.push_current()
        rows, columns = central_part((slice(0, height), slice(0, width)), PANEL_PIXELS)
        self.panels[0, 0].set(xlim=(columns.start - 0.5, columns.stop - 0.5), ylim=(rows.stop - 0.5, rows.start - 0.5))


def _finite(picture: np.ndarray) -> np.ndarray:
    return np.nan_to_num(picture.astype(float), posinf=0, neginf=0)


def _as_displayed(picture: np.ndarray, source: Image) -> np.ndarray:
    low, high = source.contrast_limits
    levels = np.clip((_finite(picture) - low) / (high - low), 0, 1) ** source.gamma
    return levels if source.rgb else source.colormap.map(levels.ravel()).reshape(*levels.shape[:2], 4)


def _caption(trial: Trial) -> str:
    name = trial.name if trial.seconds is None else f"{trial.name}, {trial.seconds:.2f} s"
    scores = [f"{trial.psnr:.2f} dB"] if trial.psnr is not None else []
    scores += [f"SSIM {trial.ssim:.3f}"] if trial.ssim is not None else []
    return "\n".join(filter(None, [name, ", ".join(scores)]))
