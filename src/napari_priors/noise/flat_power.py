"""The power spectrum of an image's flattest blocks, in units of the variance curve."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from napari_priors.noise.blocks import Blocks
from napari_priors.noise.curve import VarianceCurve
from napari_priors.noise.plane import OPPONENT

SIDE = 16
# The frequency of each coefficient, in half cycles per block.
RADIUS = np.hypot(*np.indices((SIDE, SIDE))).ravel()
# How far a block's log energy may lie above the flattest few's for it to be flat, very flat, or fairly flat.
TOLERANCES = np.array([0.6, 0.15, 0.8])


@dataclass(frozen=True, eq=False)
class FlatPower:
    """The variance of each coefficient, (channels, coefficients), in `count` flat blocks."""

    flat: np.ndarray
    count: float
    # How much more luminance the fairly flat blocks hold than the very flat: 0 if both hold only noise.
    unevenness: float
    # The curve's mean variance, which is the unit of all the others.
    unit: float
    # The variance of the block means.
    picture: float
    # The power of the highest frequencies of luminance in all blocks, flat or not.
    finest: float
    # The noise's variance in red, green and blue, over their mean.
    shares: np.ndarray


def measure_power(blocks: Blocks, curve: VarianceCurve) -> FlatPower:
    """Blocks are chosen on the black squares of a chequerboard of frequencies and measured on the white, and then the
    reverse, so that the choice does not bias the measure."""
    usable = blocks.usable.all(axis=0)
    levels = blocks.levels[:, usable]
    variances = curve(levels)
    unit = variances.mean() + 1e-30
    sigmas = np.sqrt(np.maximum(variances, 0.02 * unit), dtype=np.float32)
    colours = blocks.coefficients[:, usable].reshape(*levels.shape, -1) / sigmas[..., None]
    count = len(colours)
    energy = np.concatenate([np.tensordot(OPPONENT.astype(np.float32), colours, 1), colours]) if count == 3 else colours
    energy **= 2

    black = np.indices((SIDE, SIDE)).sum(axis=0).ravel() % 2 == 0
    octaves = np.column_stack([_ring(0, 3.5), _ring(3.5, 7), _ring(7, 14)])
    powers, chosen_count = np.zeros((len(energy), len(TOLERANCES), SIDE * SIDE)), 0.0
    for half in (black, ~black):
        busy = np.log((energy[:count] @ (octaves & half[:, None]).astype(np.float32)).sum(axis=0) + 1e-20).mean(axis=1)
        chosen = busy <= np.quantile(busy, 0.03) + TOLERANCES[:, None]
        powers[..., ~half] = ((chosen / chosen.sum(axis=1, keepdims=True)).astype(np.float32) @ energy)[..., ~half]
        chosen_count += chosen[0].sum() / 2 / blocks.overlap
    powers += 1e-6 * powers.mean() + 1e-20
    shares = band_mean(powers[-count:, 0], 4, 12)
    picture = levels.mean(axis=0).var() / unit
    finest = float(band_mean(energy[0].mean(axis=0), 12, np.inf))
    _, very, fairly = powers[0]
    unevenness = min(band_mean(fairly, *ring) / band_mean(very, *ring) for ring in ((2.5, 10), (6, 12))) - 1
    return FlatPower(powers[:count, 0], chosen_count, float(unevenness), unit, picture, finest, shares / shares.mean())


def ends_in_shot_noise(blocks: Blocks, power: FlatPower) -> bool:
    """Whether a grey image's spectrum ends in a low, level floor that rises with brightness.

    Its photons were then counted pixel by pixel, and whatever is blurred was blurred before that: it is picture.
    """
    if len(power.flat) > 1 or band_mean(power.flat[0], 15, np.inf) > 0.085 * power.flat[0].mean():
        return False
    usable = blocks.usable[0]
    energy = blocks.coefficients[0, usable].reshape(-1, SIDE * SIDE)[np.argsort(blocks.levels[0, usable])] ** 2
    dark, _, bright = (np.mean(third) for third in np.array_split(band_mean(energy, 15, np.inf), 3))
    mean = energy.mean(axis=0)
    level = band_mean(mean, 15, 17.5) < 1.3 * band_mean(mean, 17.5, np.inf)
    return bool(level and bright > (1.15 + np.sqrt(blocks.overlap / len(energy))) * dark)


def _ring(low: float, high: float) -> np.ndarray:
    return (low < RADIUS) & (high >= RADIUS)


def band_mean(power: np.ndarray, low: float, high: float) -> np.ndarray:
    """The mean over a ring of frequencies."""
    return power[..., _ring(low, high)].mean(axis=-1)
