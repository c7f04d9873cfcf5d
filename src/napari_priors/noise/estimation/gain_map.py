"""Where noise is stronger or weaker than its model says: in mosaics, flat-fielded corners and corrected planes."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from napari_priors.noise.curve import VarianceCurve
from napari_priors.noise.estimation.gauge import Cells

# The prior on the logarithm of the gain, against the gauge's likelihood: its cost per cell, and that of its steps.
# Texture can raise a reading but not lower one, so a rise takes more evidence than a fall.
RISE_COST = 20.0
FALL_COST = 4.0
STIFFNESS = 20.0
ITERATIONS = 60
# A region with less than this share of the fine power that the curve's noise alone would have is surely quieter.
TOO_QUIET = 0.3
SURE_ERROR = 0.15


def log_gains(cells: Cells, curve: VarianceCurve) -> np.ndarray:
    """The most probable logarithm of sigma over the curve's, for each cell: 0 unless the readings insist.

    A total variation prior lets the gain jump at a seam, yet not follow a few stray cells. This is Chambolle and Pock's
    iteration for it.
    """
    excesses = _excesses(cells, curve)
    excess = excesses.mean(axis=0).astype(np.float32)
    primal_step = np.float32(0.1 / STIFFNESS)
    dual_step = 1 / (8 * primal_step)
    drawn = primal_step * _precisions(cells, excesses).astype(np.float32)
    target = drawn * excess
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
        moved = gains + primal_step * flow + target
        updated = (moved - moved.clip(-primal_step * FALL_COST, primal_step * RISE_COST)) / (1 + drawn)
        leading = 2 * updated - gains
        gains = updated
    return gains


def improbability(cells: Cells, curve: VarianceCurve, gains: np.ndarray) -> float:
    """The negative logarithm of the posterior, but for a constant, by the gauge's own precisions."""
    misses = _excesses(cells, curve).mean(axis=0) - gains
    steps = sum(np.abs(np.diff(gains, axis=axis)).sum() for axis in (1, 2))
    departures = np.maximum(RISE_COST * gains, -FALL_COST * gains).sum()
    return float(np.sum(cells.precisions * misses**2) / 2 + departures + STIFFNESS * steps)


def flat_curve(cells: Cells) -> VarianceCurve:
    """The constant that is most probable if all differences between the readings come from place."""
    log_sigmas = cells.log_sigmas.mean(axis=0)[cells.precisions > 0]
    return VarianceCurve.line(0.0, float(np.exp(2 * np.quantile(log_sigmas, RISE_COST / (RISE_COST + FALL_COST)))))


def _excesses(cells: Cells, curve: VarianceCurve) -> np.ndarray:
    variances = curve(cells.levels)
    return cells.log_sigmas - np.log(variances + 1e-3 * variances.mean() + 1e-300) / 2


def _precisions(cells: Cells, excesses: np.ndarray) -> np.ndarray:
    """Amid busy detail the gauge is unsure how faint the noise is, even where the curve's is plainly not there."""
    shares = (cells.fine_powers * np.exp(2 * excesses)).mean(axis=0) / cells.band_powers[:, -1].mean()
    too_quiet = ndimage.uniform_filter(shares, 5, axes=(1, 2)) < TOO_QUIET
    sure = too_quiet & (excesses.mean(axis=0) < 0) & (cells.precisions > 0)
    return np.maximum(cells.precisions, sure / SURE_ERROR**2)
