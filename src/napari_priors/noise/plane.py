"""The noise of one grey plane, or of the three colours of a photograph, and the way to unit variance and back."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from napari_priors.networks.bands import expected_band_powers
from napari_priors.noise.components import WHITE, Component, rescaled, spectrum_of
from napari_priors.noise.curve import VarianceCurve
from napari_priors.noise.local_means import spread
from napari_priors.noise.spectrum import Spectrum

OPPONENT = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])
# Anscombe adds 3/8. Less keeps the variance nearer 1 around one photon, where it matters most.
DARK_PHOTONS = 0.2


def decorrelated(colours: np.ndarray) -> np.ndarray:
    """Red, green and blue along the first axis as luminance and two colour differences; grey as it is."""
    return np.tensordot(OPPONENT.astype(colours.dtype), colours, 1) if len(colours) == 3 else colours


def as_colours(channels: np.ndarray) -> np.ndarray:
    """The inverse of `decorrelated`."""
    return np.tensordot(OPPONENT.T.astype(channels.dtype), channels, 1) if len(channels) == 3 else channels


class Evidence(NamedTuple):
    """What a fit rests on: the variance at some levels, and each channel's power in each band."""

    levels: np.ndarray
    variances: np.ndarray
    band_powers: np.ndarray


@dataclass(frozen=True, eq=False)
class PlaneNoise:
    """Variance against intensity, times a spatial spectrum for each decorrelated channel.

    `components` has an entry per channel (grey, or luminance and two of colour), and none if there is no noise.
    `sigmas` has the root mean square of each colour's noise. An `adaptive` model was found blind, on a sample: its
    level is measured again on every tile, and gives way wherever the noise is clearly stronger or weaker.
    `stripe_angle` notes stripes that were seen beside the noise, in degrees anticlockwise from the rows.
    """

    curve: VarianceCurve
    components: tuple[tuple[Component, ...], ...]
    sigmas: tuple[float, ...]
    adaptive: bool = False
    evidence: Evidence | None = None
    stripe_angle: float | None = None

    @classmethod
    def white(cls, *sigmas: float) -> PlaneNoise:
        """Of one grey plane, or independent in a photograph's three colours."""
        variances = np.square(sigmas)
        if not variances.any():
            return cls(VarianceCurve.line(0, 1), (), sigmas)
        shares = (OPPONENT**2 @ variances if len(sigmas) == 3 else variances) / variances.mean()
        return cls(VarianceCurve.line(0, variances.mean()), tuple(rescaled(WHITE, share) for share in shares), sigmas)

    @property
    def count(self) -> int:
        return len(self.sigmas)

    @property
    def unit(self) -> float:
        """The user's units per stabilised unit, at a typical intensity."""
        return float(np.sqrt(np.mean(np.square(self.sigmas)))) or 1.0

    @cached_property
    def spectra(self) -> tuple[Spectrum, ...]:
        return tuple(map(spectrum_of, self.components))

    @cached_property
    def band_powers(self) -> np.ndarray:
        """Of each channel, where the curve is 1."""
        return np.array([expected_band_powers(spectrum.autocovariance) for spectrum in self.spectra])

    @cached_property
    def _stabiliser(self) -> VarianceCurve:
        """The curve with a part of a photon added, which keeps the transform finite in the dark."""
        curve = self.curve
        return VarianceCurve(curve.levels, curve.variances + DARK_PHOTONS * max(curve.slopes[0], 0) ** 2, curve.gain)

    def around(self, level: float) -> PlaneNoise:
        """The same noise. If it is uniform, `level` is stabilised to 0, so that an offset costs float32 nothing."""
        if not self.curve.is_constant:
            return self
        return replace(self, curve=VarianceCurve.line(level, self.curve.variances[0]))

    def stabilise(self, values: np.ndarray) -> np.ndarray:
        """Finite `values`, (count, ..., rows, columns), as float32 channels whose noise has `spectra`."""
        return decorrelated(self._stabiliser.stabilise(values)).astype(np.float32)

    def step(self, values: np.ndarray) -> np.ndarray:
        """The user's units per stabilised unit, at each of `values`."""
        return np.sqrt(self._stabiliser(values))

    def restore(self, denoised: np.ndarray, noisy: np.ndarray) -> np.ndarray:
        """The inverse of `stabilise` for `denoised`, in float64, with the local means of stabilised `noisy`.

        Averaging under a curved transform loses intensity. How much depends on the law of the noise, so it is measured.
        """
        values = self._invert(denoised)
        if self.curve.is_constant:
            return values
        lost = self._invert(noisy) - values
        variance = self.curve(values) + 1e-6 * self.unit**2
        # The loss is the same at every level but the darkest, where there is little to lose.
        even = variance / (variance + self.curve.slopes[0] ** 2)
        even *= lost.sum(axis=(-2, -1), keepdims=True) / even.sum(axis=(-2, -1), keepdims=True)
        # What remains goes to the noisiest pixels nearby, so that bright objects cast no halo.
        return values + even + spread(lost - even, variance)

    def _invert(self, channels: np.ndarray) -> np.ndarray:
        return self._stabiliser.invert(as_colours(channels))
