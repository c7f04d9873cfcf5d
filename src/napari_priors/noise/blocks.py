"""Small blocks of an image as cosine coefficients: what the noise is measured on."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage

MOST_MISSING = 0.15
# Small images overlap their blocks until there are this many pixels in them.
LEAST_PIXELS = 100_000


@dataclass(frozen=True, eq=False)
class Blocks:
    """`levels` are block means, (colours, blocks); `coefficients` add two axes of frequency, with the mean removed."""

    levels: np.ndarray
    coefficients: np.ndarray
    # Those that show the noise: not missing, padding, saturated or drawn, and free of hot pixels.
    usable: np.ndarray
    # Those with few pixels missing.
    complete: np.ndarray
    # How many blocks share each pixel, and so count as one.
    overlap: float

    def difference(self, other: Blocks) -> Blocks:
        """What is left of two frames of one scene when the scene is taken away: noise as strong as either's."""
        change = (self.coefficients - other.coefficients) / np.float32(np.sqrt(2))
        usable = self.usable & other.usable & change.any(axis=(2, 3))
        return Blocks((self.levels + other.levels) / 2, change, usable, self.complete, self.overlap)


def cosine_basis(side: int) -> np.ndarray:
    """The orthonormal DCT, one frequency per row."""
    return fft.dct(np.eye(side), axis=0, norm="ortho")


def cut_blocks(windows: np.ndarray, side: int) -> Blocks:
    """The blocks of `windows`, (colours, windows, rows, columns), in which NaN is missing."""
    if min(windows.shape[2:]) < side:
        windows = np.full((len(windows), 1, side, side), np.nan)
    # An odd step does not lock onto the 8 x 8 grid of JPEG.
    step = int(np.clip(side * np.sqrt(windows[0].size / LEAST_PIXELS), 2, side)) - 1 | 1
    view = sliding_window_view(windows, (side, side), axis=(2, 3))[:, :, ::step, ::step]
    grid = view.shape[:4]
    pixels = view.reshape(*grid, side * side).copy()
    missing = np.isnan(pixels)
    present = 1 - _share(missing)
    repeated = _share(
        (pixels[..., side:] == pixels[..., :-side])[..., 1:] & (pixels[..., 1:] == pixels[..., :-1])[..., side:]
    )
    saturated = _share(pixels == np.fmax.reduce(windows, axis=None)) > 0.03

    pixels[missing] = 0
    levels = pixels.mean(axis=-1) / np.maximum(present, 1e-9)
    pixels -= levels[..., None]
    pixels[missing] = 0
    pixels = pixels.astype(np.float32) / np.sqrt(np.maximum(present, 0.5, dtype=np.float32))[..., None]
    basis = cosine_basis(side).astype(np.float32)
    coefficients = basis @ (pixels.reshape(-1, side) @ basis.T).reshape(*grid, side, side)
    energy = np.einsum("...i,...i", pixels, pixels)

    constant = (repeated == 1) | (energy == 0)
    complete = present >= 1 - MOST_MISSING
    usable = complete & ~constant
    plateau = (repeated > 0.25) | ndimage.maximum_filter(constant & (present > 0), (1, 1, 3, 3))
    usable &= ~plateau | _sparse_counts(coefficients, plateau & usable)
    if (saturated & usable).sum() < usable.sum() / 2:
        usable &= ~saturated
    if usable.any():
        one_spike = np.abs(pixels).max(axis=-1) ** 2 > 0.4 * energy
        usable &= ~(one_spike & (energy > 4.1 * np.quantile(energy[usable], 0.3)))
    colours = len(windows)
    return Blocks(
        levels.reshape(colours, -1),
        coefficients.reshape(colours, -1, side, side),
        usable.reshape(colours, -1),
        complete.reshape(colours, -1),
        max(side / step, 1) ** 2,
    )


def _share(flags: np.ndarray) -> np.ndarray:
    return np.count_nonzero(flags, axis=-1) / flags.shape[-1] if flags.any() else np.zeros(flags.shape[:-1])


def _sparse_counts(coefficients: np.ndarray, plateau: np.ndarray) -> np.ndarray:
    """Which blocks with many equal pixels hold scattered photons, and not the edge of a padding or a drawing."""
    waves = np.cos(np.pi * np.arange(coefficients.shape[-1]) / coefficients.shape[-1])
    energy = coefficients[plateau] ** 2
    correlation = (energy * (waves[:, None] + waves) / 2).sum(axis=(1, 2)) / energy.sum(axis=(1, 2))
    scattered = np.zeros_like(plateau)
    if (correlation < 0.31).sum() > 0.7 * len(correlation):
        scattered[plateau] = correlation < 0.41
    return scattered
