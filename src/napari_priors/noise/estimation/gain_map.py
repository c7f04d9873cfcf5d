"""Where noise is stronger or weaker than its model says: in mosaics, flat-fielded corners and corrected planes."""

from __future__ import annotations

import numpy as np

from napari_priors.noise.curve import VarianceCurve
from napari_priors.noise.estimation.gauge import Cells

# The prior on the logarithm of the gain, against the gauge's likelihood: its cost per cell, and that of its steps.
# Texture can raise a reading but not lower one, so a rise takes more evidence than a fall.
RISE_COST = 20.0
FALL_COST = 4.0
STIFFNESS = 10.0
# A cautious gain comes loose from the curve as it departs by more than this.
DEPARTURE = 0.2
ITERATIONS = 60


def log_gains(cells: Cells, curve: VarianceCurve, cautious: bool = False) -> np.ndarray:
    """The most probable logarithm of sigma over the curve's, for each cell: 0 unless the readings insist.

    A total variation prior lets the gain jump at a seam, yet not follow a few stray cells. This is Chambolle and Pock's
    iteration for it.

    A denoiser wants `cautious` gains, since too high a sigma erases detail. A reading amid texture then counts as a
    ceiling, and a quiet tile is not drawn up toward the curve where the gauge is unsure. They are too low on average
    to fit a curve by.
    """
    excess = _excess(cells, curve).astype(np.float32)
    primal_step = np.float32(0.5 / STIFFNESS)
    dual_step = 1 / (8 * primal_step)
    doubts, departure = (cells.doubts, DEPARTURE) if cautious else (1, np.inf)
    upward = (primal_step * cells.precisions / doubts).astype(np.float32)
    downward = (primal_step * cells.precisions * doubts).astype(np.float32)
    gains = leading = np.zeros_like(excess)
    down, across = np.diff(gains, axis=1), np.diff(gains, axis=2)
    for _ in range(ITERATIONS):
        down = (down + dual_step * (leading[:, 1:] - leading[:, :-1])).clip(-STIFFNESS, STIFFNESS)
        across = (across + dual_step * (leading[:, :, 1:] - leading[:, :, :-1])).clip(-STIFFNESS, STIFFNESS)
        flow = np.zeros_like(gains)
        flow[:, :-1] = down
        flow[:, 1:] -= down
        flow[:, :, :-1] += across
        flow[:, :, 1:] -= across
        drawn = np.where(excess > gains, upward, downward)
        moved = gains + primal_step * flow + drawn * excess
        held = primal_step * np.exp(-np.abs(gains) / departure)
        updated = (moved - moved.clip(-held * FALL_COST, held * RISE_COST)) / (1 + drawn)
        leading = 2 * updated - gains
        gains = updated
    return gains


def improbability(cells: Cells, curve: VarianceCurve, gains: np.ndarray) -> float:
    """The negative logarithm of the posterior, but for a constant."""
    misses = _excess(cells, curve) - gains
    steps = sum(np.abs(np.diff(gains, axis=axis)).sum() for axis in (1, 2))
    departures = np.maximum(RISE_COST * gains, -FALL_COST * gains).sum()
    return float(np.sum(cells.precisions * misses**2) / 2 + departures + STIFFNESS * steps)


def flat_curve(cells: Cells) -> VarianceCurve:
    """The constant that is most probable if all differences between the readings come from place."""
    log_sigmas = cells.log_sigmas.mean(axis=0)[cells.precisions > 0]
    return VarianceCurve.line(0.0, float(np.exp(2 * np.quantile(log_sigmas, RISE_COST / (RISE_COST + FALL_COST)))))


def _excess(cells: Cells, curve: VarianceCurve) -> np.ndarray:
    variances = curve(cells.levels)
    return np.mean(cells.log_sigmas - np.log(variances + 1e-3 * variances.mean() + 1e-300) / 2, axis=0)
