"""Measures the spectrum of noise in the flattest blocks, and tells correlated noise from fine texture."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np

from napari_priors.noise.floor_fit import fit_floor
from napari_priors.noise.grain import WHITE, Grain, block_power, total_variance

SIDE = 16
ONE_AXIS = tuple(grain for w in (0.4, 0.6, 0.9, 1.4, 2.2, 3.5, 8.0) for grain in (Grain(0, w), Grain(w, 0)))
FINE = (
    *(Grain(w, w) for w in (0.45, 0.6, 0.8, 1.0, 1.2)),
    *(Grain(w, w, True) for w in (0.5, 0.65, 0.8, 1.0)),
    *(grain for w in (1.0, 1.6) for grain in (Grain(0.6, w), Grain(w, 0.6))),
)
COARSE = tuple(Grain(w, w) for w in (1.6, 2.2, 3.0, 4.0))
# A block is flat if its log energy is within this of the flattest few.
FLAT, FLATTEST = 0.8, 0.15
P = dict(dbg=False)

_RADIUS = np.hypot(*np.indices((SIDE, SIDE))).ravel()


@cache
def _cells() -> np.ndarray:
    """Rows that average the coefficients over rectangles of frequency, the mean left out."""
    band = np.searchsorted([1, 2, 3, 4, 6, 8, 10, 13], np.arange(SIDE), "right")
    cell = (band[:, None] * SIDE + band).ravel()
    flags = cell == np.unique(cell)[1:, None]
    return flags / flags.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class FlatPower:
    """The variance of each coefficient, (channels, coefficients), in `count` flat blocks and in the flattest alone."""

    flat: np.ndarray
    flattest: np.ndarray
    count: float


def measure_power(energy: np.ndarray, overlap: float) -> FlatPower:
    """Average `energy`, (channels, blocks, coefficients), over flat blocks.

    They are chosen on the black squares of a chequerboard of frequencies and measured on the white, then the reverse.
    """
    black = np.indices((SIDE, SIDE)).sum(axis=0).ravel() % 2 == 0
    octaves = np.column_stack([_ring(0, 3.5), _ring(3.5, 7), _ring(7, 14)])
    powers, count = np.zeros((len(energy), 2, SIDE * SIDE)), 0.0
    for half in (black, ~black):
        busy = np.log(energy.sum(axis=0) @ (octaves & half[:, None]).astype(np.float32) + 1e-20).mean(axis=1)
        chosen = busy <= np.quantile(busy, 0.03) + np.array([[FLAT], [FLATTEST]])
        powers[..., ~half] = ((chosen / chosen.sum(axis=1, keepdims=True)).astype(np.float32) @ energy)[..., ~half]
        count += chosen[0].sum() / 2 / overlap
    powers += 1e-6 * powers.mean() + 1e-20
    return FlatPower(powers[:, 0], powers[:, 1], count)


def _ring(low: float, high: float) -> np.ndarray:
    return (low < _RADIUS) & (high >= _RADIUS)


def band_mean(power: np.ndarray, low: float, high: float) -> np.ndarray:
    """The mean over a ring of frequencies, in half cycles per block."""
    return power[..., _ring(low, high)].mean(axis=-1)


def is_blurred_noise(power: FlatPower, contrast: float) -> bool:
    """Whether the luminance falls off with frequency because its noise is correlated, and not because of texture.

    `contrast` is the spread of the block means, in units of the noise that would be removed.
    """
    luminance, flattest = power.flat[0], power.flattest[0]
    slack = 1 + 1.5 / np.sqrt(power.count)
    # White noise ends in a plateau, and whatever rises above that is picture.
    falls_to_the_end = band_mean(luminance, 8, 12) > 1.7 * band_mean(luminance, 12, np.inf)
    # Blurred noise is level at low frequencies, where pictures keep rising.
    steepness = band_mean(luminance, 1.5, 3) / band_mean(luminance, 5, 8) / slack
    # Noise has a floor, whereas some patch of a texture is always flatter still.
    unevenness = band_mean(luminance, 2.5, 10) / band_mean(flattest, 2.5, 10) / slack
    # A camera's noise is coloured, and most texture is not.
    coloured = len(power.flat) == 3 and band_mean(power.flat[1:], 1.5, 5).mean() > 0.06 * band_mean(luminance, 1.5, 5)
    textured = (unevenness > 1.3 and contrast < 10) or (steepness > 5 and contrast < 2.5)
    if P["dbg"]:
        print(
            f"   end {band_mean(luminance, 8, 12) / band_mean(luminance, 12, np.inf):.2f} steep {steepness:.1f} unev {unevenness:.2f} contrast {contrast:.1f} col {coloured} n {power.count:.0f}"
        )
    return bool(falls_to_the_end and steepness < 16 and (coloured or not textured))


def fit_blurred(power: np.ndarray, count: float, *, coarse: bool) -> tuple[Grain, ...]:
    """The noise under one channel's power. `coarse` grain is allowed only where it cannot be confused with detail."""
    grains, _ = _fit(power, count, WHITE + ONE_AXIS + FINE + COARSE * coarse, 1.5 / (_cells() @ _RADIUS))
    total = total_variance(grains)
    if _is_level(grains, count):
        return (Grain(variance=total),)
    return _pruned(grains)


def fit_unblurred(power: np.ndarray, count: float) -> tuple[tuple[Grain, ...], bool]:
    """White noise, or noise correlated along one axis; and whether it accounts for the highest frequencies.

    If it does not, they hold detail, and this is the most white noise that could hide under it.
    """
    radius = _cells() @ _RADIUS
    grains, excess = _fit(power, count, WHITE + ONE_AXIS, (5 / radius) ** 2)
    explained = bool(np.abs(np.log(excess[radius > 8])).mean() < 0.12 + 0.5 / np.sqrt(count))
    if P["dbg"]:
        print(
            f"   misfit {np.abs(np.log(excess[radius > 8])).mean():.2f} ptp {np.ptp(np.log(block_power(grains, SIDE))):.2f}"
        )
    if explained and not _is_level(grains, count):
        return _pruned(grains), True
    return _fit(power, count, WHITE, (5 / radius) ** 2 + (not explained))[0], explained


def _fit(
    power: np.ndarray, count: float, choices: tuple[Grain, ...], doubt: np.ndarray
) -> tuple[tuple[Grain, ...], np.ndarray]:
    """The fitted grains, and each cell's power over theirs."""
    cells = _cells()
    measured, error = cells @ power, np.sqrt(2 * cells.max(axis=1) / count + 0.05**2)
    basis = cells @ np.column_stack([block_power((grain,), SIDE).ravel() for grain in choices])
    weights = fit_floor(basis, measured, error, doubt)[0]
    grains = tuple(g._replace(variance=float(w)) for g, w in zip(choices, weights, strict=True) if w > 0)
    return grains, measured / (basis @ weights)


def _is_level(grains: tuple[Grain, ...], count: float) -> bool:
    return bool(np.ptp(np.log(block_power(grains, SIDE))) < P.get("snap", 0.35) + 4 / np.sqrt(count))


def _pruned(grains: tuple[Grain, ...]) -> tuple[Grain, ...]:
    """Without the negligible ones, and with enough white noise to keep every covariance well conditioned."""
    least = 1e-3 * total_variance(grains)
    white = total_variance([grain for grain in grains if grain.is_white])
    return (Grain(variance=max(white, least)), *(g for g in grains if not g.is_white and g.variance > 2 * least))
