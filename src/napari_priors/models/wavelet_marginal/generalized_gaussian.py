"""The generalized Gaussian that describes a band's histogram (Mallat 1989), and its fit with or without noise."""

from __future__ import annotations

from dataclasses import dataclass
from math import exp, lgamma, sqrt

import numpy as np
import scipy  # Its `optimize` is slow to import, and loads on first use.
from scipy import special

EXPONENTS = (0.2, 10.0)


@dataclass(frozen=True)
class GeneralizedGaussian:
    """The density proportional to exp(-|x / scale| ** exponent): Laplacian at exponent 1, Gaussian at 2.

    A scale of 0 stands for a band that is all zero.
    """

    scale: float
    exponent: float

    @classmethod
    def with_deviation(cls, deviation: float, exponent: float) -> GeneralizedGaussian:
        return cls(float(deviation) / cls(1.0, exponent).deviation, float(exponent))

    @property
    def deviation(self) -> float:
        return self.scale * exp((lgamma(3 / self.exponent) - lgamma(1 / self.exponent)) / 2)

    @property
    def kurtosis(self) -> float:
        return exp(lgamma(1 / self.exponent) + lgamma(5 / self.exponent) - 2 * lgamma(3 / self.exponent))

    def tail(self, x: np.ndarray) -> np.ndarray:
        """The probability of a magnitude above |x|."""
        return special.gammaincc(1 / self.exponent, np.abs(x / self.scale) ** self.exponent)

    def masses(self, edges: np.ndarray) -> np.ndarray:
        """The probability between each two rising `edges`. Point samples of the density would misweigh its cusp."""
        # Kept apart, so that far tails are not lost in rounding beside 1.
        return (np.diff(np.sign(edges)) - np.diff(np.sign(edges) * self.tail(edges))) / 2

    def quantiles(self, fractions: np.ndarray) -> np.ndarray:
        """The values below which these fractions, strictly between 0 and 1, of the distribution lie."""
        magnitude = special.gammaincinv(1 / self.exponent, np.abs(2 * fractions - 1)) ** (1 / self.exponent)
        return self.scale * np.sign(fractions - 0.5) * magnitude


def fit_generalized_gaussian(values: np.ndarray) -> GeneralizedGaussian:
    """The distribution with the same mean square and mean magnitude as these finite, zero-centred `values`."""
    magnitudes = np.abs(values, dtype=np.float64)
    if not (deviation := sqrt(np.mean(magnitudes**2))):
        return GeneralizedGaussian(0.0, 2.0)

    def ratio(exponent: float) -> float:
        return exp(lgamma(2 / exponent) - (lgamma(1 / exponent) + lgamma(3 / exponent)) / 2)

    measured = np.clip(magnitudes.mean() / deviation, ratio(EXPONENTS[0]), ratio(EXPONENTS[1]))
    exponent = scipy.optimize.brentq(lambda p: ratio(p) - measured, *EXPONENTS)
    return GeneralizedGaussian.with_deviation(deviation, exponent)
