"""Variance against intensity: measured in ranges of intensity, and fitted by the simplest curve that explains it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from napari_priors.engine.least_squares import non_negative_fit
from napari_priors.noise.curve import VarianceCurve

BINS = 16
LEAST_IN_BIN = 8
KNOTS = 7
# No real sensor follows a formula more closely than this.
MODEL_ERROR = 0.04
# The gauge is rarely off by this factor in variance, if it has understood the image at all.
AGREEMENT = 1.35
# It can miss this much where single photons or hot pixels confuse it.
MOST_MISSED = 5
FINE_COSINES = 16  # In the finest band of a cell.
# What each further parameter of a curve must take off its chi-squared.
PARAMETER_COST = 4


class Points(NamedTuple):
    """The variance at some rising levels, and its relative error."""

    levels: np.ndarray
    variances: np.ndarray
    errors: np.ndarray


def gauged_points(
    levels: np.ndarray, log_sigmas: np.ndarray, precisions: np.ndarray, powers: np.ndarray | None
) -> Points:
    """From the gauge's readings of cells, and for white noise their fine and middle `powers` over those readings.

    White noise shows in full in that band, and detail can only add to it. So unless the gauge finds much less, the band
    is the finer measure. It is so even then if the middle bands hold no more, as detail would make them.
    """
    points = []
    for members in _bins(levels):
        weights = precisions[members] / precisions[members].sum()
        mean = weights @ log_sigmas[members]
        scatter = weights @ (log_sigmas[members] - mean) ** 2
        # The gauge errs alike on like cells, so that many of them are hardly surer than one.
        error = np.sqrt(scatter + 1 / precisions[members].mean() * (0.25 + 1 / len(members)))
        variance = np.exp(2 * mean)
        error = np.hypot(2 * error, MODEL_ERROR)
        if powers is not None:
            fine, middle = powers[:, members] * np.exp(2 * log_sigmas[members]) @ weights
            if variance / AGREEMENT < fine < variance * (MOST_MISSED if middle < AGREEMENT * fine else AGREEMENT):
                variance = fine
                error = max(error, np.sqrt(2 / FINE_COSINES * np.square(weights).sum()))
        points.append((weights @ levels[members], variance, error))
    return Points(*np.transpose(points))


def counted_points(levels: np.ndarray, variances: np.ndarray) -> Points:
    """From the mean squares of cells that hold nothing but noise."""
    points = []
    least = 1e-4 * variances.mean()
    for members in _bins(levels):
        variance = variances[members].mean() + least
        error = variances[members].std() / variance / np.sqrt(len(members))
        points.append((levels[members].mean(), variance, np.hypot(error, MODEL_ERROR)))
    return Points(*np.transpose(points))


def _bins(levels: np.ndarray) -> Iterator[np.ndarray]:
    """Between equal in width and equal in count, so that both a crowded background and rare bright parts show."""
    order = np.argsort(levels, kind="stable")
    rise = (levels[order] - levels[order[0]]) / (np.ptp(levels) or 1)
    position = (np.linspace(0, 1, len(order)) + np.sqrt(rise)) / 2
    start = 0
    for cut in np.searchsorted(position, (np.arange(1, BINS) + 0.0137) / BINS):
        # Equal levels stay together, whatever rounding has done to them.
        cut = np.searchsorted(rise, rise[min(cut, len(rise) - 1)] - 1.37e-5)
        if cut - start >= LEAST_IN_BIN and len(order) - cut >= LEAST_IN_BIN:
            yield order[start:cut]
            start = cut
    yield order[start:]


def fit_curve(points: Points, darkest: float) -> VarianceCurve:
    """A constant, a rising line or a free curve, reaching down to `darkest` or to where the variance ends."""
    levels = points.levels
    (constant,), misfit = _fit(np.ones((len(levels), 1)), points)
    candidates = [(misfit, VarianceCurve.line(float(np.median(levels)), constant))]
    if len(levels) > 1:
        span = levels[-1] - levels[0]
        (base, rise), misfit = _fit(np.column_stack([np.ones(len(levels)), (levels - levels[0]) / span]), points)
        gain = rise / span
        if gain:
            candidates.append((misfit, _extended(levels[:1], np.array([base]), gain, gain, darkest)))
    if len(levels) > 2:
        knots = np.interp(np.linspace(0, len(levels) - 1, min(KNOTS, len(levels))), np.arange(len(levels)), levels)
        hats = np.column_stack([np.interp(levels, knots, row) for row in np.eye(len(knots))])
        variances, misfit = _fit(hats, points)
        variances = np.maximum(variances, points.variances.min() / 2)
        slopes = np.diff(variances) / np.diff(knots)
        candidates.append((misfit, _extended(knots, variances, slopes[0], np.clip(slopes[-1], 0, gain), darkest)))
    return min(candidates, key=lambda candidate: candidate[0])[1]


def _fit(basis: np.ndarray, points: Points) -> tuple[np.ndarray, float]:
    """The non-negative mix of the columns of `basis` that is nearest to the points in ratio, and its cost."""
    unit = np.median(points.variances)
    measured = fitted = points.variances / unit
    for _ in range(4):
        # The logarithmic mean makes a difference into a log ratio.
        ratios = np.log(fitted / measured) + 1e-9
        tolerances = points.errors * measured * np.expm1(ratios) / ratios
        mix, _ = non_negative_fit(basis / tolerances[:, None], measured / tolerances)
        fitted = np.maximum(basis @ mix, 1e-3 * measured)
    chi_squared = np.sum((np.log(fitted / measured) / points.errors) ** 2)
    return unit * mix, float(chi_squared + PARAMETER_COST * len(mix))


def _extended(knots: np.ndarray, variances: np.ndarray, slope: float, gain: float, darkest: float) -> VarianceCurve:
    """Single pixels are darker than any cell: move the first knot down its slope."""
    drop = 0.0
    if slope > 0:
        # Only read noise can carry a pixel below the end of the line. Without it, stabilising would make a pit of each.
        overshoot = max(knots[0] - variances[0] / slope - darkest, 0)
        drop = min(knots[0] - darkest, max(variances[0] - (overshoot / 2) ** 2, 0) / slope)
    first = max(variances[0] - slope * drop, 0)
    return VarianceCurve(np.append(knots[0] - drop, knots[1:]), np.append(first, variances[1:]), float(gain))
