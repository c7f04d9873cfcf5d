"""The noise of one grey plane, or of the three colours of a photograph."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from napari_priors.noise.curve import VarianceCurve
from napari_priors.noise.spectrum import Spectrum

OPPONENT = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])


@dataclass(frozen=True, eq=False)
class PlaneNoise:
    """Variance against intensity, times a spatial spectrum for each decorrelated channel."""

    curve: VarianceCurve
    spectra: tuple[Spectrum, ...]
    sigmas: tuple[float, ...]

    @classmethod
    def white(cls, sigma: float, count: int = 1) -> PlaneNoise:
        spectra = (Spectrum.white(),) * count if sigma else ()
        return cls(VarianceCurve.line(0, sigma**2 or 1), spectra, (sigma,) * count)

    @property
    def count(self) -> int:
        return len(self.sigmas)

    @property
    def unit(self) -> float:
        return float(np.sqrt(np.mean(np.square(self.sigmas)))) or 1.0

    def stabilise(self, values: np.ndarray) -> np.ndarray:
        stabilised = self.curve.stabilise(values)
        return (np.tensordot(OPPONENT, stabilised, 1) if self.count == 3 else stabilised).astype(np.float32)

    def restore(self, denoised: np.ndarray, noisy: np.ndarray) -> np.ndarray:
        values = self.curve.invert(np.tensordot(OPPONENT.T, denoised, 1) if self.count == 3 else denoised)
        return values + self.curve.gain / 4
