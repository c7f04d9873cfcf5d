"""Pixels that hold no measurement: NaN, infinity, padding and blank planes.

A denoiser sees a plausible noisy continuation in their place, so they neither spread nor skew its prior.
"""

from __future__ import annotations

import numpy as np
from scipy import fft, ndimage

from napari_priors.noise.spectrum import Spectrum

BLOCK = 8


def find_gaps(planes: np.ndarray) -> np.ndarray:
    """A mask over an array whose last two axes are rows and columns."""
    gaps = ~np.isfinite(planes)
    for index in np.ndindex(planes.shape[:-2]):
        gaps[index] |= _padding(planes[index])
    return gaps


def _padding(plane: np.ndarray) -> np.ndarray | bool:
    """Constant regions that end abruptly. Empty stretches among sparse photon counts do not, and are data."""
    if (plane == plane.flat[0]).all():
        return True
    rows, columns = (side // BLOCK * BLOCK for side in plane.shape)
    diagonal = np.array([plane[step:rows:BLOCK, step:columns:BLOCK] for step in range(BLOCK)])
    if not (diagonal == diagonal[0]).all(axis=0).any():
        return False
    plane = np.where(np.isfinite(plane), plane, np.inf)
    inside = ndimage.minimum_filter(plane, 2 * BLOCK - 1) == ndimage.maximum_filter(plane, 2 * BLOCK - 1)
    labels, count = ndimage.label(inside)
    regions = ndimage.maximum_filter(labels, 2 * BLOCK - 1)
    levels = np.zeros(count + 1)
    levels[labels[inside]] = plane[inside]
    rims = np.where(regions == 0, ndimage.maximum_filter(regions, 9), 0)
    alike = np.bincount(rims.ravel(), (plane == levels[rims]).ravel(), count + 1)
    abrupt = alike <= 0.2 * np.bincount(rims.ravel(), minlength=count + 1)
    return abrupt[regions] & (regions > 0)


def continued(values: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """One channel's (planes, rows, columns), its gaps filled smoothly from the nearest data, in its plane if any."""
    if gaps.all():
        return np.zeros_like(values)
    if not gaps.any():
        return values
    apart = (sum(values.shape), 1, 1)
    nearest = ndimage.distance_transform_edt(gaps, apart, return_distances=False, return_indices=True)
    return np.where(gaps, ndimage.gaussian_filter(values[tuple(nearest)], (0, 2, 2)), values)


def simulated(spectrum: Spectrum, shape: tuple[int, ...], seed: int) -> np.ndarray:
    """Noise with this spectrum in every plane."""
    white = np.random.default_rng(seed).standard_normal(shape, np.float32)
    return fft.irfft2(fft.rfft2(white) * np.sqrt(spectrum.power(shape[-2:])).astype(np.float32), shape[-2:])
