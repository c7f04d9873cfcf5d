"""Stationary Gaussian noise: all that a denoiser needs to know once the variance is stabilised."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import fft


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Noise given by its autocovariance: an array with odd sides and lag zero at its centre."""

    autocovariance: np.ndarray

    @classmethod
    def white(cls, sigma: float = 1.0) -> Spectrum:
        return cls(np.full((1, 1), float(sigma) ** 2))

    @property
    def variance(self) -> float:
        rows, columns = self.autocovariance.shape
        return float(self.autocovariance[rows // 2, columns // 2])

    @property
    def is_white(self) -> bool:
        return bool(np.count_nonzero(self.autocovariance) <= 1)

    @property
    def area(self) -> float:
        """How many pixels hold one independent sample of the noise: 1 if it is white."""
        return float(np.sum((self.autocovariance / self.variance) ** 2))

    def scaled(self, factor: float) -> Spectrum:
        """The same noise with its standard deviation multiplied by `factor`."""
        return Spectrum(self.autocovariance * factor**2)

    def halved(self) -> Spectrum:
        """The noise after an orthonormal crop to the lower half of the frequencies along each axis."""
        if self.is_white:
            return self
        side = max(self.autocovariance.shape) // 2 + 8 | 1
        power = self.power_at(fft.fftfreq(side) / 2, fft.rfftfreq(side) / 2)
        return Spectrum(fft.fftshift(fft.irfft2(power, (side, side))))

    def power(self, shape: tuple[int, ...]) -> np.ndarray:
        """The power on the grid of `rfft2` for an image of this shape, scaled so that white noise has its variance."""
        return self.power_at(fft.fftfreq(shape[0]), fft.rfftfreq(shape[1]))

    def power_at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The power at every pair of a row and a column frequency, in cycles per pixel."""
        down, across = (
            np.exp(-2j * np.pi * np.outer(frequencies, np.arange(side) - side // 2))
            for frequencies, side in zip((rows, columns), self.autocovariance.shape, strict=True)
        )
        return np.maximum((down @ self.autocovariance @ across.T).real, 0)

    def patch_covariance(self, side: int) -> np.ndarray:
        """The covariance of the pixels of a square patch, taken row by row."""
        padded = np.pad(self.autocovariance, side)
        rows, columns = np.indices((side, side)).reshape(2, -1)
        return padded[rows[:, None] - rows + padded.shape[0] // 2, columns[:, None] - columns + padded.shape[1] // 2]
