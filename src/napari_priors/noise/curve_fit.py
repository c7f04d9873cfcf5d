"""Measures the variance of noise against intensity, and fits the simplest curve that explains it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from napari_priors.noise.blocks import Blocks
from napari_priors.noise.curve import VarianceCurve
from napari_priors.noise.floor_fit import fit_floor

BINS = 16
KNOTS = 7
FLATTEST = 0.1
# No real sensor follows a formula more closely than this.
MODEL_ERROR = 0.04
# How much better than a simpler curve a richer one must fit.
LINE_EVIDENCE, FREE_EVIDENCE = 12, 30
TINY = 1e-30


class Points(NamedTuple):
    """Per intensity bin: its level, its variance, and the `error` and `doubt` of `fit_floor`."""

    levels: np.ndarray
    variances: np.ndarray
    error: np.ndarray
    doubt: np.ndarray


def measure_variances(blocks: Blocks, power: np.ndarray) -> Points:
    """The variance in the flattest blocks of each intensity, given the `power` of unit noise in each coefficient.

    Blocks are chosen on some coefficients and measured on others, so that the choice does not bias the measure.
    """
    levels = blocks.levels[blocks.usable]
    energy = blocks.coefficients[blocks.usable].reshape(len(levels), -1)[:, 1:] ** 2 / power.ravel()[1:].astype(
        np.float32
    )
    groups = _coefficient_groups(energy, power)
    detail, middle, high, highest = (energy @ (groups / groups.sum(axis=0)).astype(np.float32)).T.astype(float)
    noise = (high + highest) / 2
    if blocks.pulses:
        return _darkest_and_mean(levels, noise)
    bins = _bin_numbers(levels, 3 * blocks.overlap)
    points = []
    for number in np.unique(bins):
        members = np.flatnonzero(bins == number)
        busy = detail[members] + middle[members]
        ranked = np.sort(busy)
        least = ranked[min(max(int(FLATTEST * len(busy)), int(2 * blocks.overlap)), len(busy) - 1)] * 1.0001
        flat = members[busy <= max(least, 3 * _trimmed_mean(noise[members[busy <= least]]))]
        variance = _trimmed_mean(noise[flat])
        chance = np.sqrt(2 * blocks.overlap / (len(flat) * groups[:, 2:].sum()))
        # Texture falls off with frequency, and varies from block to block.
        ratios = [middle[flat].mean() / variance, (high[flat].mean() + TINY) / (highest[flat].mean() + TINY)]
        ratios.append(np.median(noise[members]) / variance)
        doubt = np.log(np.maximum(np.array(ratios) / (1.05 + 2 * chance), 1)) @ [0.12, 1.5, 0.5]
        points.append((levels[flat].mean(), variance, np.hypot(chance, MODEL_ERROR), doubt))
    return Points(*np.transpose(points))


def _darkest_and_mean(levels: np.ndarray, variances: np.ndarray) -> Points:
    """Where a block holds a few pulses, to choose blocks is to choose pulses: only the mean of all is true."""
    dark = variances <= np.quantile(variances, 0.05) * 1.0001
    pairs = [(levels[dark].mean(), variances[dark].mean()), (levels.mean(), variances.mean())]
    rising = pairs if pairs[0][0] < pairs[1][0] else pairs[1:]
    return Points(*np.transpose([(level, variance + TINY, MODEL_ERROR, 0) for level, variance in rising]))


def _coefficient_groups(energy: np.ndarray, power: np.ndarray) -> np.ndarray:
    """Four columns of flags, from the coefficients with most detail to those where the noise stands out best."""
    shares = (energy[:: 1 + len(energy) // 500] ** 0.25).mean(axis=0).astype(float)
    # Where the noise is weak, rounding and compression drown it.
    strong = np.flatnonzero(power.ravel()[1:] > 0.3 * power.mean())
    radius = np.hypot(*np.indices(power.shape)).ravel()[1:] + 1e-3 * np.arange(len(shares))
    ranked = strong[np.argsort(-radius[strong] if np.ptp(power) < power.mean() else shares[strong])]
    groups = np.zeros((len(shares), 4), bool)
    for column, part in zip((3, 2, 1, 0), np.split(ranked, np.array([5, 10, 16]) * len(ranked) // 20), strict=True):
        groups[part, column] = True
    return groups


def _bin_numbers(levels: np.ndarray, least: float) -> np.ndarray:
    """Bins between equal in width and equal in count, so that both a crowded background and rare bright parts show."""
    ranked = np.sort(levels)
    span = ranked[-1] - ranked[0]
    position = np.linspace(0, 1, len(ranked)) + np.sqrt((ranked - ranked[0]) / (span or 1))
    cuts = [0]
    for cut in np.searchsorted(position, 2 * (np.arange(1, BINS) + 0.0137) / BINS):
        if cut - cuts[-1] >= least and len(ranked) - cut >= least:
            cuts.append(cut)
    # Equal levels stay together, whatever rounding has done to them.
    return np.searchsorted(ranked[cuts[1:]] - 1.37e-5 * span, levels)


def _trimmed_mean(values: np.ndarray) -> float:
    return max(float(values[values <= 4.1 * np.median(values)].mean()), TINY)


def fit_curve(points: Points) -> VarianceCurve:
    """A constant, a rising line or a free curve, reaching down to level 0 or to where the variance ends."""
    # Blocks across the edge of a thin padding are darker than the camera's offset, and would hold the line up.
    first = np.argmax(points.doubt <= max(np.median(points.doubt), 0.3))
    levels, measured, error, doubt = (column[first:] for column in points)
    measures = measured, error, doubt
    (constant,), constant_misfit = fit_floor(np.ones((len(levels), 1)), *measures)
    if constant_misfit < LINE_EVIDENCE or len(levels) < 2:
        return VarianceCurve.line(float(np.median(levels)), constant)
    (base, gain), line_misfit = fit_floor(np.column_stack([np.ones(len(levels)), levels - levels[0]]), *measures)

    knots = np.interp(np.linspace(0, len(levels) - 1, min(KNOTS, len(levels))), np.arange(len(levels)), levels)
    hats = np.column_stack([np.interp(levels, knots, row) for row in np.eye(len(knots))])
    nearby = np.interp(knots, levels, np.minimum(measured, base + gain * (levels - levels[0])))
    # Where the points are in doubt, the curve stays level.
    steps = np.diff(np.eye(len(knots)), axis=0) / (nearby[1:] + nearby[:-1])[:, None] * 3
    variances, free_misfit = fit_floor(hats, *measures, penalty=steps)

    if free_misfit + FREE_EVIDENCE < min(line_misfit, constant_misfit):
        variances = np.maximum(variances, 0.3 * points.variances.min())
        rise = max(min((variances[-1] - variances[-2]) / (knots[-1] - knots[-2]), gain), 0)
        return _extended(knots, variances, (variances[1] - variances[0]) / (knots[1] - knots[0]), rise)
    if line_misfit + LINE_EVIDENCE < constant_misfit:
        return _extended(levels[:1], np.array([base]), gain, gain)
    return VarianceCurve.line(float(np.median(levels)), constant)


def _extended(knots: np.ndarray, variances: np.ndarray, slope: float, gain: float) -> VarianceCurve:
    """Single pixels are darker than any block: move the first knot down its slope."""
    drop = min(knots[0], variances[0] / slope) if slope > 0 else 0
    first = max(variances[0] - slope * drop, 0)
    return VarianceCurve(np.append(knots[0] - drop, knots[1:]), np.append(first, variances[1:]), float(gain))
