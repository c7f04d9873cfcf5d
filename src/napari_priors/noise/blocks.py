"""Small blocks of an image as cosine coefficients: what the noise is measured on."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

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
    # Those with few pixels missing.
    complete: np.ndarray
    # Those that show the noise: complete, not padding or saturated, and free of hot pixels.
    usable: np.ndarray
    # How many blocks share each pixel, and so count as one.
    overlap: float
    # Whether most blocks that are not blank lie beside a blank one, as clean objects on a plain ground do.
    islands: bool
    # Whether neighbouring pixels are often equal, as in text and drawings, or among a few photons.
    repetitive: bool
    # Whether single photons stand out as pulses of random height, as on a dimly lit EMCCD or photomultiplier.
    pulses: bool

    def difference(self, other: Blocks) -> Blocks:
        """What is left of two frames of one scene when the scene is taken away: noise as strong as either's."""
        change = (self.coefficients - other.coefficients) / np.float32(np.sqrt(2))
        usable = self.usable & other.usable & change.any(axis=(2, 3))
        return replace(self, levels=(self.levels + other.levels) / 2, coefficients=change, usable=usable)


def cosine_basis(side: int) -> np.ndarray:
    """The orthonormal DCT, one frequency per row."""
    return fft.dct(np.eye(side), axis=0, norm="ortho")


def cut_blocks(windows: np.ndarray, side: int) -> Blocks:
    """The blocks of `windows`, (colours, windows, rows, columns), which run from 0 to 1 with NaN for missing."""
    if min(windows.shape[2:]) < side:
        windows = np.full((len(windows), 1, side, side), np.nan)
    # An odd step does not lock onto the 8 x 8 grid of JPEG.
    step = int(np.clip(side * np.sqrt(windows[0].size / LEAST_PIXELS), 2, side)) - 1 | 1
    view = sliding_window_view(windows.astype(np.float32), (side, side), axis=(2, 3))[:, :, ::step, ::step]
    pixels = view.copy().reshape(*view.shape[:4], -1)
    missing, later = np.isnan(pixels), pixels[..., side:]
    present, saturated = 1 - _share(missing), _share(pixels == 1) > 0.03
    repeated = _share((later == pixels[..., :-side]) & (later == pixels[..., side - 1 : -1]))

    pixels[missing] = 0
    levels = np.einsum("...i->...", pixels) / side**2 / np.maximum(present, 1e-9)
    pixels -= levels[..., None]
    pixels[missing] = 0
    pixels /= np.sqrt(np.maximum(present, 0.5))[..., None]
    energy = np.einsum("...i,...i", pixels, pixels)
    basis = cosine_basis(side).astype(np.float32)
    coefficients = basis @ (pixels.reshape(-1, side) @ basis.T).reshape(view.shape)

    complete = present >= 1 - MOST_MISSING
    constant = complete & ((repeated == 1) | (energy <= 1e-11 * levels**2))
    varied = complete & ~constant
    beside = partial(_beside, reach=side // step)
    plateau = varied & ((repeated > 0.25) | beside(constant))
    if plateau.any():
        # Rounding makes plateaus of noise that is about one count strong.
        steps = np.abs(np.diff(windows))
        count = steps.min(where=steps > 0, initial=1)
        plateau &= (energy > 2.1 * (side * count) ** 2) | (count > 0.06)
    usable = varied & (~plateau | _sparse_counts(coefficients, plateau))
    if usable.sum() < varied.sum() / 2:
        usable = _undrawn(usable & (repeated < 0.02), varied, levels, energy)
    if (saturated & usable).sum() < usable.sum() / 2:
        usable &= ~saturated
    islands = repetitive = pulses = False
    if usable.any():
        quiet, busy = np.quantile(energy[usable], [0.3, 0.75])
        peaks = np.square(pixels.max(axis=-1))
        spiked = usable & (peaks > 0.4 * energy) & (energy > 4.1 * quiet)
        # Hot pixels are rare, or outshine all else. Other spikes are single photons, amplified.
        hot = spiked.any() and np.median(energy[spiked]) > 20 * np.quantile(energy[usable & ~spiked], 0.95)
        pulses = not hot and spiked.sum() > 0.01 * usable.sum() and np.mean((peaks > 0.3 * energy)[usable]) > 0.2
        usable &= pulses | ~spiked
        blank = complete & (energy < 1e-3 * busy)
        islands = beside(blank)[complete & ~blank].mean() > 0.5
        repetitive = np.median(repeated[varied]) > 0.1
    levels, coefficients, complete, usable = (
        array.reshape(len(array), -1, *array.shape[4:])
        for array in (levels.astype(float), coefficients, complete, usable)
    )
    return Blocks(levels, coefficients, complete, usable, (side / step) ** 2, *map(bool, (islands, repetitive, pulses)))


def _share(flags: np.ndarray) -> np.ndarray:
    counts = flags.sum(axis=-1, dtype=np.uint16) if flags.any() else np.zeros(flags.shape[:-1])
    return counts.astype(np.float32) / flags.shape[-1]


def _beside(flags: np.ndarray, reach: int) -> np.ndarray:
    return ndimage.maximum_filter(flags, 2 * reach + 1, axes=(2, 3)) if flags.any() else flags


def _undrawn(rough: np.ndarray, varied: np.ndarray, levels: np.ndarray, energy: np.ndarray) -> np.ndarray:
    """In an image of plateaus: its `rough` blocks if they are noise, and none if it is text or a drawing."""
    if rough.sum() <= 0.05 * varied.sum():
        return rough & False
    # Clipping can silence noise at the ends of the range, but not in the middle.
    silent = varied & (np.abs(levels - 0.5) < 0.4) & (energy < 0.05 * np.median(energy[rough]))
    return rough & (silent.sum() < 0.1 * rough.sum())


def _sparse_counts(coefficients: np.ndarray, plateau: np.ndarray) -> np.ndarray:
    """Which blocks with many equal pixels hold scattered photons, and not the edge of a padding or a drawing."""
    waves = np.cos(np.pi * np.arange(coefficients.shape[-1]) / coefficients.shape[-1])
    energy = coefficients[plateau] ** 2
    down, across = (energy.sum(axis=axis) @ waves / energy.sum(axis=(1, 2)) for axis in (2, 1))
    scattered = np.zeros_like(plateau)
    # A scanner may smear photons along its rows, but not from one row to the next.
    if (down < 0.27).sum() > 0.7 * len(down):
        scattered[plateau] = down + across < 0.83
    return scattered
