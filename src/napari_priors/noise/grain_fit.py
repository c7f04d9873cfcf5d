"""Fits grains to the spectrum of flat blocks, and tells correlated noise from fine texture."""

from __future__ import annotations

import numpy as np

from napari_priors.noise.flat_power import RADIUS, SIDE, FlatPower, band_mean
from napari_priors.noise.floor_fit import fit_floor
from napari_priors.noise.grain import WHITE, WIDEST, Channels, Grain, block_power, mean_variance, total_variance

ONE_AXIS = tuple(grain for w in (0.4, 0.6, 0.9, 1.4, 2.2, 3.5, 7.0, WIDEST) for grain in (Grain(0, w), Grain(w, 0)))
FINE = (
    *(Grain(w, w) for w in (0.45, 0.6, 0.8, 1.0, 1.2)),
    *(Grain(w, w, True) for w in (0.5, 0.65, 0.8, 1.0)),
    *(grain for w in (1.0, 1.6) for grain in (Grain(0.6, w), Grain(w, 0.6))),
)
# In luminance these cannot be told from the picture.
COARSE = tuple(Grain(w, w) for w in (1.6, 2.2, 3.0, 4.0))
# A camera's margin is this multiple of its noise's variance, up to a sigma of this share of the image's range.
CAMERA_MARGIN, WIDEST_MARGIN = 3.0, 0.06
# It fades to nothing as the power of the picture's finest detail, over that variance, grows across this interval.
SHARP = (0.6, 1.5)


def _cells() -> np.ndarray:
    """Rows that average the coefficients over rectangles of frequency, the mean left out."""
    band = np.searchsorted([1, 2, 3, 4, 6, 8, 10, 13], np.arange(SIDE), "right")
    cell = (band[:, None] * SIDE + band).ravel()
    flags = cell == np.unique(cell)[1:, None]
    return flags / flags.sum(axis=1, keepdims=True)


CELLS = _cells()
CELL_RADIUS = CELLS @ RADIUS
# The lower the frequency, the likelier that power above the fit is picture.
DOUBT = (5 / CELL_RADIUS) ** 2


def falls_off(power: FlatPower) -> bool:
    """Whether the noise may be blurred. White noise ends in a plateau, and whatever rises above that is picture."""
    return bool(band_mean(power.flat[0], 8, 12) > 1.8 * band_mean(power.flat[0], 13.5, np.inf))


def fit_blurred(power: FlatPower, certain: bool) -> Channels:
    """Any noise under each channel's power. If `certain`, the blocks are known to hold no picture."""
    choices = [WHITE + ONE_AXIS + FINE + COARSE * (certain or index > 0) for index in range(len(power.flat))]
    fits = (
        _fit(flat, power.count, grains, 1.5 / CELL_RADIUS) for flat, grains in zip(power.flat, choices, strict=True)
    )
    return tuple(_simplified(grains, power.count) for grains in fits)


def is_noise(power: FlatPower, channels: Channels) -> bool:
    """Whether what `fit_blurred` found is noise, and not a texture that covers the whole image."""
    luminance = power.flat[0]
    low, middle, high, top = (band_mean(luminance, *ring) for ring in ((1.5, 3), (5, 8), (8, 12), (13.5, np.inf)))
    # A camera's noise is coloured, and most texture is not.
    if len(channels) == 3 and band_mean(power.flat[1:], 1.5, 5).mean() > 0.06 * band_mean(luminance, 1.5, 5):
        return bool(low < 40 * middle)
    # A spectrum that falls this steeply, or steeply and then hardly at all, is the picture's.
    if low > (18 if high > 2.5 * top else 5) * middle:
        return False
    # Blurred noise has a simple spectrum that levels off towards low frequencies, where pictures keep rising.
    misfit = _misfit(luminance, channels[0], 2.5, 9)
    if low / middle < 1.25 * middle / high and misfit < 0.45:
        return True
    # Noise has a floor, whereas some patch of a texture is always flatter still.
    # The fainter it is beside the picture, the less a mistake would remove.
    contrast = power.picture / mean_variance(channels)
    return bool(max(power.unevenness, misfit - 0.2) < 0.025 + 0.015 * contrast + 0.5 / np.sqrt(power.count))


def with_margin(power: FlatPower, channels: Channels) -> Channels:
    """Blurred noise with more white noise under it, since whatever a denoiser is not told of stays as ripples.

    The margin covers the fine bumps that grains cannot follow, and what a camera adds beside edges.
    """
    camera = _camera_margin(power, total_variance(channels[0]))
    padded = []
    for flat, grains in zip(power.flat, channels, strict=True):
        (white, *others), total = grains, total_variance(grains)
        fitted = CELLS @ block_power(grains, SIDE).ravel()
        bumps = np.quantile(((CELLS @ flat - fitted) * (fitted < 0.4 * total))[CELL_RADIUS > 9], 0.9)
        margin = np.clip(bumps, 0, 0.1 * total) + camera * total
        padded.append((Grain(variance=white.variance + margin), *others) if others else grains)
    return tuple(padded)


def _camera_margin(power: FlatPower, variance: float) -> float:
    """A camera smooths flat areas, and sharpens and compresses the rest: it holds more fine noise than they show."""
    # Demosaicking leaves little fine noise in the colour.
    if len(power.flat) == 1 or band_mean(power.flat[1:], 5, 8).mean() > 0.6 * band_mean(power.flat[0], 5, 8):
        return 0.0
    softness = np.interp(power.finest / variance, SHARP, (1, 0))
    return float(softness * min(CAMERA_MARGIN, WIDEST_MARGIN**2 / (variance * power.unit)))


def fit_unblurred(power: FlatPower) -> tuple[Channels, bool]:
    """White noise, or noise correlated along one axis; and whether it explains the highest frequencies of luminance.

    If it does not, they hold detail, and this is the most white noise that could hide under it.
    """
    channels, verdicts = [], []
    for flat in power.flat:
        grains = _fit(flat, power.count, WHITE + ONE_AXIS, DOUBT)
        verdicts.append(_misfit(flat, grains, 8, np.inf) < 0.12 + 0.5 / np.sqrt(power.count))
        channels.append(_simplified(grains, power.count) if verdicts[-1] else white_floor(flat, power.count))
    return tuple(channels), bool(verdicts[0])


def white_floor(power: np.ndarray, count: float) -> tuple[Grain, ...]:
    """The most white noise that could hide under one channel's detail."""
    return _fit(power, count, WHITE, DOUBT + 1)


def _fit(power: np.ndarray, count: float, choices: tuple[Grain, ...], doubt: np.ndarray) -> tuple[Grain, ...]:
    basis = CELLS @ np.column_stack([block_power((grain,), SIDE).ravel() for grain in choices])
    error = np.sqrt(2 * CELLS.max(axis=1) / count + 0.05**2)
    weights = fit_floor(basis, CELLS @ power, error, doubt)[0]
    return tuple(grain._replace(variance=float(w)) for grain, w in zip(choices, weights, strict=True) if w > 0)


def _misfit(power: np.ndarray, grains: tuple[Grain, ...], low: float, high: float) -> float:
    """The mean log ratio of measure and fit in a ring, where the fitted noise is strong."""
    fitted = CELLS @ block_power(grains, SIDE).ravel()
    weights = np.minimum(fitted, total_variance(grains)) * ((low < CELL_RADIUS) & (high > CELL_RADIUS))
    return float(np.average(np.abs(np.log(CELLS @ power / fitted)), weights=weights))


def _simplified(grains: tuple[Grain, ...], count: float) -> tuple[Grain, ...]:
    """White if nearly so. Otherwise without negligible grains, and white enough to keep covariances invertible."""
    total = total_variance(grains)
    if np.ptp(np.log(block_power(grains, SIDE))) < 0.35 + 4 / np.sqrt(count):
        return (Grain(variance=total),)
    white = max(total_variance(grain for grain in grains if grain.is_white), 1e-3 * total)
    return (Grain(variance=white), *(grain for grain in grains if not grain.is_white and grain.variance > 2e-3 * total))
