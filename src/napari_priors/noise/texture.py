"""Tells a texture that fills the image from blurred noise of the same spectrum, by the shape of its histogram."""

from __future__ import annotations

import numpy as np

from napari_priors.noise.blocks import Blocks, cosine_basis

# Above these variances of the block means, over that inside blocks, the image is a scene and not one texture.
EVEN, VERY_EVEN = 1.0, 0.25
MOST_BLOCKS = 2000


def is_texture(blocks: Blocks) -> bool:
    """Whether the image is even, and its flatter blocks have two tones, dark cracks or sharp edges, unlike noise."""
    usable = np.flatnonzero(blocks.usable.all(axis=0))
    stride = 1 + len(usable) // MOST_BLOCKS
    levels, coefficients = blocks.levels[:, usable[::stride]], blocks.coefficients[:, usable[::stride]]
    detail = coefficients.mean(axis=0)
    detail[:, :2, :2] = 0
    energy = np.mean(detail**2, axis=(1, 2))
    flatter = (energy > 0) & (energy <= np.quantile(energy, 0.75))
    if not flatter.any() or (contrast := levels.mean(axis=0).var() / energy[flatter].mean()) > EVEN:
        return False

    detail = detail[flatter] / np.sqrt(energy[flatter])[:, None, None]
    pixels = _pixels(detail)
    skew, kurtosis = np.mean(pixels**2 * pixels), _kurtosis(pixels)
    # Scaling each block by its own spread shortens its tails, the more so the fewer independent values it holds.
    power = np.mean(detail**2, axis=0)
    bias = 6 * np.sum(power**2) / np.sum(power) ** 2
    error = np.sqrt(72 * max(blocks.overlap / stride, 1) / pixels.size)
    # Clipping bends the histogram of noise in all the ways below.
    clipped = np.mean(np.abs(_pixels(coefficients) + levels[..., None, None] - 0.5) > 0.4999)
    slack = 0.05 + 4 * clipped
    # Any sum of photons and Gaussian noise has a skew of at least zero, and an excess kurtosis of at least its square.
    # A colour photograph's gamma encoding can turn the skew negative, and the kurtosis is then twice as large.
    if len(levels) == 1 and skew < -slack - 0.7 * error:
        return True
    if kurtosis + bias < skew**2 * (1 + (skew < 0)) - slack - error:
        return True
    edges = np.mean([_kurtosis(np.diff(pixels, axis=axis)) for axis in (1, 2)]) - kurtosis
    return bool(contrast < VERY_EVEN and edges > 0.3 + slack + error)


def _pixels(coefficients: np.ndarray) -> np.ndarray:
    basis = cosine_basis(coefficients.shape[-1]).astype(np.float32)
    return basis.T @ coefficients @ basis


def _kurtosis(blocks: np.ndarray) -> float:
    """The mean excess kurtosis within blocks whose mean is zero."""
    squares = blocks.astype(float) ** 2
    return float(np.mean(np.mean(squares**2, axis=(1, 2)) / (np.mean(squares, axis=(1, 2)) ** 2 + 1e-30)) - 3)
