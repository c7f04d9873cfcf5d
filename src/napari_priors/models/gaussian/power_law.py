"""The power law of natural images' spectra (Field 1987), and its fit to a clean or a noisy image."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy  # Its `optimize` is slow to import, and loads on first use.
from scipy import fft

from napari_priors.engine.cache import cached_arrays
from napari_priors.transforms.filters import Shape, frequencies

RINGS_PER_OCTAVE = 6
# Without noise, a ring counts for no more than this many frequencies, or the finest octave would decide alone.
RING_WEIGHT = 100


@dataclass(frozen=True)
class PowerLaw:
    """Power `amplitude / f ** (2 * alpha)` at f cycles per pixel, scaled so that white noise has its variance."""

    amplitude: float
    alpha: float

    def at(self, frequency: np.ndarray) -> np.ndarray:
        return self.amplitude * frequency ** (-2 * self.alpha)

    def power(self, shape: Shape) -> np.ndarray:
        """The power on the grid of `rfft2`, with none in the mean."""
        radius = np.hypot(*frequencies(shape))
        radius[0, 0] = 1
        power = self.at(radius)
        power[0, 0] = 0
        return power


@cached_arrays
def cosine_frequencies(shape: Shape) -> np.ndarray:
    """The radial frequency of each coefficient of `dctn`. The mean, which has none, gets the lowest."""
    rows, columns = (np.arange(side) / (2 * side) for side in shape)
    return np.maximum(np.hypot(rows[:, None], columns), 0.5 / max(shape)).astype(np.float32)


@cached_arrays
def _ring_of(shape: Shape) -> np.ndarray:
    """Each cosine's ring, counted outwards from 1. Ring 0 holds the mean alone."""
    octaves = np.log2(cosine_frequencies(shape).ravel() * (2.0 * max(shape)))
    rings = 1 + np.rint(RINGS_PER_OCTAVE * octaves).astype(np.intp)
    rings[0] = 0
    return rings


@cached_arrays
def _ring_sizes(shape: Shape) -> np.ndarray:
    return np.bincount(_ring_of(shape))[1:]


def ring_means(values: np.ndarray) -> np.ndarray:
    """Values on the grid of `dctn`, averaged over rings of equal ratio, from the lowest frequency up."""
    sizes = _ring_sizes(values.shape)
    return np.bincount(_ring_of(values.shape), values.ravel())[1:][sizes > 0] / sizes[sizes > 0]


@cached_arrays
def rings(shape: Shape) -> np.ndarray:
    """Two rows: the frequency of each ring of `ring_means`, and how many coefficients it holds."""
    sizes = _ring_sizes(shape)
    return np.stack([ring_means(cosine_frequencies(shape)), sizes[sizes > 0]])


def radial_power(plane: np.ndarray) -> np.ndarray:
    """The power in each of `rings`. Cosines mirror the image, so its borders add no power of their own."""
    return ring_means(fft.dctn(plane - plane.mean(dtype=np.float64), norm="ortho") ** 2)


def fit_power_law(plane: np.ndarray) -> PowerLaw:
    """The law that one finite grey plane follows, with about equal weight on each octave."""
    frequency, sizes = rings(plane.shape)
    return fit_rings(frequency, radial_power(plane), np.minimum(sizes, RING_WEIGHT))


def fit_rings(
    frequency: np.ndarray,
    power: np.ndarray,
    weight: np.ndarray,
    noise: np.ndarray | float = 0.0,
    alphas: tuple[float, float] = (-2.0, 4.0),
) -> PowerLaw:
    """The law that, added to `noise`, makes the measured `power` most likely (Whittle 1953), within `alphas`."""
    if not power.any():
        return PowerLaw(0.0, alphas[1] if alphas[0] == alphas[1] else 0.0)
    # Level and slope are nearly independent when frequency is measured from the rings' centre.
    centre = np.log(frequency).mean()
    lever = -2 * (np.log(frequency) - centre)
    unit = np.exp(np.log(np.maximum(power, 1e-12 * power.max())).mean())
    power = power / unit
    noise = noise / unit
    weight = weight / weight.mean()

    def cost(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        signal = np.exp(parameters[0] + parameters[1] * lever)
        total = signal + noise
        slope = weight * (1 - power / total) * signal / total
        return weight @ (np.log(total) + power / total), np.array([slope.sum(), slope @ lever])

    start = [0.0, np.clip(1.0, *alphas)]
    level, alpha = scipy.optimize.fmin_l_bfgs_b(cost, start, bounds=[(-40, 40), alphas], factr=1e3, pgtol=1e-7)[0]
    return PowerLaw(float(unit * np.exp(level + 2 * alpha * centre)), float(alpha))
