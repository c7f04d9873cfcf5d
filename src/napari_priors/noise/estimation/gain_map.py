"""Where noise is stronger or weaker than its model says: in mosaics, flat-fielded corners and corrected planes."""

from __future__ import annotations

import numpy as np

from napari_priors.engine.jit import kernel
from napari_priors.noise.curve import VarianceCurve
from napari_priors.noise.estimation.gauge import Cells

# The prior on the logarithm of the gain, against the gauge's likelihood: its cost per cell, and that of its steps.
# Texture can raise a reading but not lower one, so a rise takes more evidence than a fall.
RISE_COST = 20.0
FALL_COST = 4.0
STIFFNESS = 10.0
# A cautious gain comes loose from the curve as it departs, and is free at this distance.
DEPARTURE = 0.2
STEP = 0.015  # The solver's primal step, from which its dual step follows.
# Evidence travels a cell at a time. Stopped early, the solver leaves a loud tile's gain smeared over its neighbour.
ITERATIONS = 600


def log_gains(cells: Cells, curve: VarianceCurve, cautious: bool = False) -> np.ndarray:
    """The most probable logarithm of sigma over the curve's, for each cell: 0 unless the readings insist.

    A total variation prior lets the gain jump at a seam, yet not follow a few stray cells.

    A denoiser wants `cautious` gains, since too high a sigma erases detail. A reading amid texture then counts as a
    ceiling, and a quiet tile is not drawn up toward the curve where the gauge is unsure. They are too low on average
    to fit a curve by.
    """
    doubts, departure = (cells.doubts, DEPARTURE) if cautious else (1, np.inf)
    excess, upward, downward = _excess(cells, curve), cells.precisions / doubts, cells.precisions * doubts
    # A gain tends to stay held, or loose, so each starts as its own reading would have it.
    is_loose = excess**2 * np.where(excess > 0, upward / RISE_COST, downward / FALL_COST) > departure
    planes = np.array([excess * is_loose, excess, upward, downward], np.float32)
    return np.array([_most_probable(*plane, departure) for plane in zip(*planes, strict=True)])


@kernel
def _most_probable(
    start: np.ndarray, excess: np.ndarray, upward: np.ndarray, downward: np.ndarray, departure: float
) -> np.ndarray:
    """Chambolle and Pock's iteration, for one plane. A reading draws the gain up and down with these precisions."""
    rows, columns = excess.shape
    step, stiffness, loosening = np.float32(STEP), np.float32(STIFFNESS), np.float32(1 / departure)
    dual_step, fall, rise = np.float32(1 / (8 * STEP)), np.float32(FALL_COST), np.float32(RISE_COST)
    zero, one = np.float32(0), np.float32(1)
    gains, leading = start.copy(), start.copy()
    # The pull across each cell's upper and left side. There is none across the plane's edges.
    down, across = np.zeros((rows + 1, columns), np.float32), np.zeros((rows, columns + 1), np.float32)
    for _ in range(ITERATIONS):
        for y in range(rows - 1):
            for x in range(columns):
                pull = down[y + 1, x] + dual_step * (leading[y + 1, x] - leading[y, x])
                down[y + 1, x] = min(max(pull, -stiffness), stiffness)
        for y in range(rows):
            for x in range(columns - 1):
                pull = across[y, x + 1] + dual_step * (leading[y, x + 1] - leading[y, x])
                across[y, x + 1] = min(max(pull, -stiffness), stiffness)
        for y in range(rows):
            for x in range(columns):
                gain, reading = gains[y, x], excess[y, x]
                if_below, if_above = upward[y, x], downward[y, x]
                precision = if_below if gain < reading else if_above
                flow = down[y + 1, x] - down[y, x] + across[y, x + 1] - across[y, x]
                moved = gain + step * (flow + precision * reading)
                held = step * max(one - loosening * abs(gain), zero)
                updated = (moved - min(max(moved, -held * fall), held * rise)) / (one + step * precision)
                leading[y, x] = updated + updated - gain
                gains[y, x] = updated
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
