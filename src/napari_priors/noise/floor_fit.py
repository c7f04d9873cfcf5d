"""Fitting a model to variances that the picture's own detail may have raised, but cannot have lowered."""

from __future__ import annotations

import numpy as np
from scipy.optimize import nnls

ROUNDS = 8


def fit_floor(
    basis: np.ndarray, measured: np.ndarray, error: np.ndarray, doubt: np.ndarray, penalty: np.ndarray | None = None
) -> tuple[np.ndarray, float]:
    """Non-negative weights for the columns of `basis`, and the misfit, which is about 1 per point for a true model.

    `error` is each point's relative standard error, and `doubt` how much more it may lie above the model.
    Rows of `penalty` are combinations of the weights that should be within about 1 of zero.
    """
    penalty = np.zeros((0, basis.shape[1])) if penalty is None else penalty
    fitted, slack = measured, np.hypot(error, doubt)
    spread = slack
    for _ in range(ROUNDS):
        scale = spread * np.sqrt(fitted * measured)
        system = np.vstack([basis / scale[:, None], penalty])
        norms = np.linalg.norm(system, axis=0) + 1e-300
        weights = nnls(system / norms, np.append(measured / scale, np.zeros(len(penalty))), maxiter=1000)[0] / norms
        fitted = np.maximum(basis @ weights, 1e-3 * measured)
        excess = np.log(measured / fitted)
        # Half steps: a point near the model would otherwise jump between its two spreads.
        spread = np.sqrt(spread * np.where(excess > 0, np.hypot(slack, excess / 2), error))
    misfit = np.where(excess > 0, 4 * np.log1p((excess / slack) ** 2 / 4), (excess / error) ** 2)
    return weights, float(misfit.sum())
