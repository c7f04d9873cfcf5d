"""What a denoiser is told of the noise: the truth, with the errors that the gauge makes, and no smaller ones."""

from __future__ import annotations

import numpy as np

from napari_priors.networks.bands import SHARES
from training.draws import Dice

# How far each band is among the lowest, where the scene hides the noise.
HIDDEN = np.outer(*[[1, 0.6, 0.12, 0]] * 2).ravel()
# The bands just above those, from which the gauge guesses them.
BORDERING = [2, 6, 8, 9]


def as_estimated(sigmas: np.ndarray, powers: np.ndarray, dice: Dice) -> tuple[np.ndarray, np.ndarray]:
    """The true `sigmas` of each pixel and `powers` of each band, as a noise model might have them."""
    typical = float(np.sqrt(np.mean(np.square(sigmas))))
    is_even = sigmas.std() < 0.06 * typical
    if is_even and _is_white(powers) and dice.chance(0.8):
        return np.full_like(sigmas, typical * dice.lognormal(0, 0.03)), np.ones_like(powers)

    powers = _lowest_guessed(powers, dice)
    variance = np.mean(powers @ SHARES)
    tilt = 0 if dice.chance(0.05) else dice.normal(1, 0.15)
    # What a camera has smoothed and compressed is harder to measure.
    doubt, steepness = (0.1, dice.normal(1, 0.1)) if len(sigmas) == 1 else (0.2, dice.normal(0.9, 0.14))
    sigmas = (typical * np.sqrt(variance) * dice.lognormal(0, doubt) * (sigmas / typical) ** tilt).astype(np.float32)
    if _is_white(powers / variance) and dice.chance(0.7):
        return sigmas, np.ones_like(powers)
    powers = powers**steepness * dice.lognormal(0, 0.1, powers.shape) * dice.lognormal(0, 0.15, (len(powers), 1))
    return sigmas, powers / np.mean(powers @ SHARES)


def _is_white(powers: np.ndarray) -> bool:
    return bool((np.abs(np.log(powers)) @ SHARES < 0.07).all())


def _lowest_guessed(powers: np.ndarray, dice: Dice) -> np.ndarray:
    """The gauge misses about two fifths of a rise toward the lowest band, in the logarithm, and scatters besides."""
    if dice.chance(0.15):  # Calibration sees all bands alike.
        return powers
    rise = np.log(powers[:, :1] / powers[:, BORDERING].mean(axis=1, keepdims=True))
    missed = dice.uniform(0, 0.85) * rise.clip(-1, 1.2) + dice.normal(0, 0.25)
    return powers * np.exp(-missed * HIDDEN)
