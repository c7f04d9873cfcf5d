"""A noisy image with its truth, and the steps that any instrument or its software may apply to both."""

from __future__ import annotations

import io
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PIL import Image

from training.draws import Dice, blur, resized

LEAST_IN_BIN = 40
JPEG_PAIRS = 4


class Exposure(NamedTuple):
    """`truth` is the mean of all the images that the instrument could have given in place of `noisy`."""

    noisy: np.ndarray
    truth: np.ndarray

    @property
    def noise(self) -> np.ndarray:
        return self.noisy - self.truth

    def with_noise(self, noise: np.ndarray) -> Exposure:
        return Exposure(self.truth + noise, self.truth)

    def linear(self, step: Callable[[np.ndarray], np.ndarray]) -> Exposure:
        return Exposure(step(self.noisy), step(self.truth))

    def curved(self, step: Callable[[np.ndarray], np.ndarray]) -> Exposure:
        """After a clip or a gamma, which shifts the mean by an amount that is measured at each level."""
        noisy, truth = step(self.noisy), step(self.truth)
        for before, plane, shift in zip(self.truth, truth, noisy - truth, strict=True):
            plane += np.interp(before, *mean_by_level(before, shift))
        return Exposure(noisy, truth)


def mean_by_level(levels: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Knots of the mean of `values` against `levels`, in ranges that cover the common levels and the rare."""
    levels, values = levels.ravel(), values.ravel()
    ordered = np.sort(levels[::7])
    common = ordered[(len(ordered) * np.array([0.06, 0.2, 0.4, 0.6, 0.8, 0.94])).astype(int)]
    bins = np.zeros(len(levels), np.uint8)
    for edge in (*common, *np.linspace(ordered[0], ordered[-1], 6, dtype=np.float32)[1:-1]):
        bins += levels > edge
    bins = bins.astype(np.intp)
    counts = np.bincount(bins)
    full = counts >= LEAST_IN_BIN
    return np.bincount(bins, levels)[full] / counts[full], np.bincount(bins, values)[full] / counts[full]


def enlarged(exposure: Exposure, dice: Dice, most: float) -> Exposure:
    """As after zooming, registering or deskewing; sometimes along one axis only."""
    side = exposure.truth.shape[-1]
    width = side / dice.scale(1.02, most)
    height = width if dice.chance(0.7) else side
    kernels = Image.Resampling
    kernel = dice.pick({kernels.BILINEAR: 4, kernels.BICUBIC: 3, kernels.LANCZOS: 3, kernels.NEAREST: 1})
    return exposure.linear(lambda image: resized(image, side, (0, 0, width, height), kernel))


def sharpened(exposure: Exposure, dice: Dice) -> Exposure:
    amount, width = dice.scale(0.2, 1.8), dice.uniform(0.6, 1.6)
    return exposure.linear(lambda image: image + amount * (image - blur(image, width)))


def compressed(exposure: Exposure, dice: Dice) -> Exposure:
    """Saved as JPEG from 0..1, with its blocks anywhere.

    The truth loses the detail that such a file loses on average, or a network would learn to invent that detail.
    """
    quality = round(100 - (dice.scale(1.5, 15) if dice.chance(0.5) else dice.uniform(10, 35)))
    subsampling = int(dice.integers(3))

    def saved(image: np.ndarray) -> np.ndarray:
        top, left = dice.integers(16, size=2)
        pixels = (255 * image).round().clip(0, 255).astype(np.uint8).transpose(1, 2, 0)
        pixels = np.pad(pixels, ((top, 0), (left, 0), (0, 0)), "edge")
        file = io.BytesIO()
        Image.fromarray(pixels.squeeze()).save(file, "JPEG", quality=quality, subsampling=subsampling)
        return np.atleast_3d(Image.open(file)).transpose(2, 0, 1)[:, top:, left:].astype(np.float32) / 255

    # Noise carries faint detail through the quantiser. It is as strong a few pixels on, and cancels in pairs.
    others = (np.roll(exposure.noise, dice.integers(2, 6, 2), (1, 2)) for _ in range(JPEG_PAIRS))
    retakes = [(exposure.truth + sign * noise).clip(0, 1) for noise in others for sign in (1, -1)]
    loss = np.mean([saved(retake) - retake for retake in retakes], axis=0)
    return Exposure(saved(exposure.noisy), exposure.truth + loss)


def rounded(exposure: Exposure, step: float) -> Exposure:
    return Exposure((exposure.noisy / step).round() * step, exposure.truth)
