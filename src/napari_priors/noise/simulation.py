"""Simulated noise, for test images."""

from __future__ import annotations

import numpy as np
from scipy import ndimage


def correlated_noise(shape: tuple[int, ...], widths: list[float], rng: np.random.Generator) -> np.ndarray:
    """White noise blurred by a Gaussian of one width per axis, and scaled back to variance 1."""
    noise = rng.standard_normal(shape)
    for axis, width in enumerate(widths):
        if width > 0:
            taps = np.exp(-0.5 * (np.arange(-int(4 * width + 1), int(4 * width + 1) + 1) / width) ** 2)
            noise = ndimage.correlate1d(noise, taps / np.linalg.norm(taps), axis, mode="wrap")
    return noise
