"""The steerable pyramid's masks, on the grid of `rfft2`. Frequencies are in cycles per pixel."""

from __future__ import annotations

from math import factorial, sqrt

import numpy as np
from numpy.typing import DTypeLike
from scipy import fft

from napari_priors.engine.cache import cached_arrays

Shape = tuple[int, ...]


def level_shapes(shape: Shape, count: int) -> list[Shape]:
    """`shape` and its halvings, rounded up."""
    return [tuple(-(-side // 2**level) for side in shape) for level in range(count)]


def frequencies(shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """Row and column frequencies, which broadcast to the half spectrum."""
    return fft.fftfreq(shape[0])[:, None], fft.rfftfreq(shape[1])[None, :]


@cached_arrays
def radial_split(shape: Shape, edge: float, dtype: DTypeLike = np.float32) -> np.ndarray:
    """High- and low-pass masks whose squares sum to 1, crossing over in the octave below `edge`."""
    turn = np.pi / 2 * np.log2(np.clip(np.hypot(*frequencies(shape)) * (2 / edge), 1, 2))
    return np.stack([np.sin(turn), np.sin(np.pi / 2 - turn)]).astype(dtype)


def angular_masks(shape: Shape, orientations: int) -> np.ndarray:
    """Real masks whose squares sum to 1. A real band also needs the factor (-i) ** (orientations - 1)."""
    order = orientations - 1
    gain = 2**order * factorial(order) / sqrt(orientations * factorial(2 * order))
    rows, columns = frequencies(shape)
    radius = np.maximum(np.hypot(rows, columns), 1e-30)
    masks = np.full((orientations, *radius.shape), gain)
    for index, mask in enumerate(masks):
        angle = np.pi * index / orientations
        cosine = (columns * np.cos(angle) + rows * np.sin(angle)) / radius
        for _ in range(order):  # A general power is far slower.
            mask *= cosine
    return masks


@cached_arrays
def band_masks(shape: Shape, orientations: int, dtype: DTypeLike = np.float32) -> np.ndarray:
    """The oriented masks of one level, for a spectrum from which the finer levels have been removed."""
    return (angular_masks(shape, orientations) * radial_split(shape, 0.25, dtype)[0]).astype(dtype)


@cached_arrays
def oriented_masks(shape: Shape, orientations: int) -> np.ndarray:
    """Angular masks that give real bands at every frequency."""
    masks = (angular_masks(shape, orientations) * (-1j) ** (orientations - 1)).astype(np.complex64)
    # A Nyquist frequency is its own mirror image, and so has no direction.
    if shape[0] % 2 == 0:
        masks[:, shape[0] // 2] = orientations**-0.5
    if shape[1] % 2 == 0:
        masks[:, :, -1] = orientations**-0.5
    return masks


@cached_arrays
def ring(shape: Shape, octave: int) -> np.ndarray:
    """The radial mask of a scale, on the grid of the scale `octave` steps finer. Octave -1 is the high-pass."""
    high = radial_split(shape, 0.25 / 2.0**octave)[0]
    return high if octave < 0 else high * radial_split(shape, 0.5 / 2.0**octave)[1]


def analytic_mask(shape: Shape, angle: float) -> np.ndarray:
    """On the grid of `fft2`: doubles the half plane that faces `angle`, and removes the other."""
    facing = fft.fftfreq(shape[1])[None, :] * np.cos(angle) + fft.fftfreq(shape[0])[:, None] * np.sin(angle)
    return 1 + np.sign(facing)


def crop_spectrum(spectrum: np.ndarray, shape: Shape) -> np.ndarray:
    """The lowest frequencies of a half spectrum, as those of a smaller image of `shape`."""
    rows, columns = shape[0], shape[1] // 2 + 1
    negative = spectrum[..., spectrum.shape[-2] - rows // 2 :, :columns]
    return np.concatenate([spectrum[..., : (rows + 1) // 2, :columns], negative], axis=-2)


def pad_spectrum(spectrum: np.ndarray, small: Shape, shape: Shape) -> np.ndarray:
    """The half spectrum of an image of shape `small`, with zeros added to make that of one of `shape`."""
    padded = np.zeros((*spectrum.shape[:-2], shape[0], shape[1] // 2 + 1), spectrum.dtype)
    positive, columns = (small[0] + 1) // 2, spectrum.shape[-1]
    padded[..., :positive, :columns] = spectrum[..., :positive, :]
    padded[..., shape[0] - small[0] // 2 :, :columns] = spectrum[..., positive:, :]
    return padded
