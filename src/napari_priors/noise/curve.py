"""The variance of noise against intensity, and the transform that makes it 1 everywhere."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True, eq=False)
class VarianceCurve:
    """A variance that is linear between knots, constant below the first, and rises by `gain` beyond the last."""

    levels: np.ndarray
    variances: np.ndarray
    gain: float = 0.0

    @classmethod
    def line(cls, level: float, variance: float, gain: float = 0.0) -> VarianceCurve:
        return cls(np.array([level], float), np.array([variance], float), gain)

    @property
    def is_constant(self) -> bool:
        return self.gain == 0 and len(self.levels) == 1

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return np.interp(values, self.levels, self.variances) + self.gain * np.maximum(values - self.levels[-1], 0)

    def scaled(self, factor: float) -> VarianceCurve:
        """The curve of `factor` times the variance."""
        return VarianceCurve(self.levels, self.variances * factor, self.gain * factor)

    @property
    def slopes(self) -> np.ndarray:
        """The rise of the variance after each knot."""
        return np.append(np.diff(self.variances) / np.diff(self.levels), self.gain)

    def stabilise(self, values: np.ndarray) -> np.ndarray:
        """The integral of 1 / sigma from the first knot: on a line, the generalized Anscombe transform."""
        level, sigma, slope, height = self._pieces_at(self.levels, values)
        rise = values - level
        if self.is_constant:
            return rise / sigma
        return height + 2 * rise / (sigma + np.sqrt(sigma**2 + slope * rise))

    def invert(self, stabilised: np.ndarray) -> np.ndarray:
        """The algebraic inverse of `stabilise`, in float64."""
        level, sigma, slope, height = self._pieces_at(self._pieces[3, 1:], stabilised)
        rise = stabilised - height
        return level + rise * (sigma + slope / 4 * rise)

    def _pieces_at(self, knots: np.ndarray, values: np.ndarray) -> np.ndarray:
        if self.is_constant:
            return self._pieces[:, 0]
        index = np.zeros(values.shape, np.uint8)
        for knot in knots:  # Faster than a binary search, for so few.
            index += values > knot
        return self._pieces.take(index, axis=1)

    @cached_property
    def _pieces(self) -> np.ndarray:
        """Rows of starting level, sigma there, slope of the variance, and stabilised value there."""
        sigmas, steps = np.sqrt(self.variances), np.diff(self.levels)
        heights = np.append(0, np.cumsum(2 * steps / (sigmas[1:] + sigmas[:-1])))
        return np.column_stack(
            [(self.levels[0], sigmas[0], 0, 0), np.stack([self.levels, sigmas, self.slopes, heights])]
        )
