"""The estimate of one plane's noise: a variance curve and a spectrum, each fitted with the other's help."""

from __future__ import annotations

import numpy as np

from napari_priors.noise.blocks import Blocks, cut_blocks
from napari_priors.noise.curve import VarianceCurve
from napari_priors.noise.curve_fit import fit_curve, measure_variances
from napari_priors.noise.grain import WHITE, Grain, block_power, rescaled, total_variance
from napari_priors.noise.grain_fit import SIDE, band_mean, fit_blurred, fit_unblurred, is_blurred_noise, measure_power
from napari_priors.noise.plane import OPPONENT, Evidence, PlaneNoise

SMALL_SIDE = 8
# A spectrum is not fitted to fewer blocks than this.
LEAST_BLOCKS = 4

Channels = tuple[tuple[Grain, ...], ...]


def estimate_plane(
    windows: np.ndarray, *, repeats: np.ndarray | None = None, flat: np.ndarray | None = None
) -> PlaneNoise:
    """The noise in `windows`, (1 or 3 colours, windows, rows, columns), in which NaN is missing.

    `repeats` is another exposure of the same windows. `flat` marks their pixels that hold nothing but noise.
    """
    darkest, brightest = np.fmin.reduce(windows, axis=None), np.fmax.reduce(windows, axis=None)
    if not brightest > darkest:
        return PlaneNoise.white(*[0.0] * len(windows))
    # Working in units of the range makes the result independent of the user's, and float32 safe.
    span = brightest - darkest

    def cut(side: int, where: np.ndarray | None = None) -> Blocks:
        frames = [(frame - darkest) / span for frame in (windows, repeats) if frame is not None]
        first, *others = (
            cut_blocks(frame if where is None else np.where(where, frame, np.nan), side) for frame in frames
        )
        return first.difference(*others) if others else first

    small = cut(SMALL_SIDE)
    if small.usable.any():
        marked = None if flat is None else cut(SMALL_SIDE, flat)
        noise = _fit(small, cut(SIDE, flat), marked, certain=repeats is not None or flat is not None)
    else:
        sigma = 0.0 if small.complete.any() else _sigma_from_neighbours((windows - darkest) / span)
        noise = PlaneNoise.white(*[sigma] * len(windows))
    return _in_units(noise, darkest, span)


def _fit(small: Blocks, large: Blocks, marked: Blocks | None, certain: bool) -> PlaneNoise:
    channels: Channels = (WHITE,) * len(small.levels)
    points = measure_variances(small, _mean_power(channels))
    curve, powers, shares = fit_curve(points), None, np.ones(len(channels))
    if large.usable.all(axis=0).sum() >= LEAST_BLOCKS * large.overlap:
        # The first curve took the noise for white. It is a poor guide if it is not.
        for _ in range(2):
            channels, powers, shares, ceiling = _fit_channels(large, curve, certain)
            if ceiling or np.ptp(_mean_power(channels)) < 0.1:
                curve = curve.scaled(ceiling or 1)
                break
            points = measure_variances(small, _mean_power(channels))
            curve = fit_curve(points)
    if marked is not None and marked.usable.any():
        known = measure_variances(marked, _mean_power(channels))
        curve = curve.scaled(np.average(known.variances / curve(known.levels), weights=known.error**-2))
    variances = [
        curve(levels[usable if usable.any() else ...]).mean()
        for levels, usable in zip(small.levels, small.usable, strict=True)
    ]
    sigmas = tuple(np.sqrt(variances * shares).tolist())
    return PlaneNoise(curve, channels, sigmas, Evidence(points.levels, points.variances, powers))


def _mean_power(channels: Channels) -> np.ndarray:
    return np.mean([block_power(grains, SMALL_SIDE) for grains in channels], axis=0)


def _fit_channels(
    blocks: Blocks, curve: VarianceCurve, certain: bool
) -> tuple[Channels, np.ndarray, np.ndarray, float | None]:
    """Grains and measured powers of mean variance 1, and each colour's share of it.

    Last, if detail reaches the highest frequencies, the part of the curve's variance that can be noise.
    """
    usable = blocks.usable.all(axis=0)
    levels = blocks.levels[:, usable]
    variances = curve(levels)
    sigmas = np.sqrt(np.maximum(variances, 0.02 * variances.mean()), dtype=np.float32)
    colours = blocks.coefficients[:, usable].reshape(*levels.shape, -1) / sigmas[..., None]
    mixed = np.tensordot(OPPONENT.astype(np.float32), colours, 1) if len(levels) == 3 else colours
    power = measure_power(mixed**2, blocks.overlap)

    fits = [fit_blurred(flat, power.count, coarse=certain or index > 0) for index, flat in enumerate(power.flat)]
    contrast = np.sqrt(levels.mean(axis=0).var() / variances.mean() / np.mean(list(map(total_variance, fits))))
    explained: tuple[bool, ...] = (True,)
    if not (certain or is_blurred_noise(power, contrast)):
        fits, explained = zip(*(fit_unblurred(flat, power.count) for flat in power.flat), strict=True)
    level = float(np.mean(list(map(total_variance, fits))))
    shares = band_mean(measure_power(colours**2, blocks.overlap).flat, 4, 12) if len(levels) == 3 else np.ones(1)
    channels = tuple(rescaled(grains, 1 / level) for grains in fits)
    return (
        channels,
        power.flat.reshape(-1, SIDE, SIDE) / level,
        shares / shares.mean(),
        None if explained[0] else min(level, 1),
    )


def _sigma_from_neighbours(windows: np.ndarray) -> float:
    """For images too small or too broken for blocks: the median step between one pixel and the next that is there."""
    steps = np.abs(np.diff(windows[np.isfinite(windows)]))
    return float(np.median(steps) / 0.954) if len(steps) >= 8 else 0.0


def _in_units(noise: PlaneNoise, origin: float, unit: float) -> PlaneNoise:
    curve, evidence = noise.curve, noise.evidence
    return PlaneNoise(
        VarianceCurve(origin + unit * curve.levels, unit**2 * curve.variances, float(unit * curve.gain)),
        noise.grains,
        tuple(float(unit * sigma) for sigma in noise.sigmas),
        evidence and Evidence(origin + unit * evidence.levels, unit**2 * evidence.variances, evidence.powers),
    )
