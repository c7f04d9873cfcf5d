"""The networks, each stated once. The library runs them on numba kernels, and the trainer on PyTorch.

Images and features are (images, rows, columns, channels). No layer has a bias, so scaling an image scales its features,
as in Mohan, Kadkhodaie, Simoncelli and Fernandez-Granda (2020).
"""

from __future__ import annotations

from types import ModuleType
from typing import Any, NamedTuple, Protocol

import numpy as np

from napari_priors.networks.bands import BANDS, cell_powers, cells_of
from napari_priors.networks.inputs import beside_noise, halved, windows
from napari_priors.networks.moments import cell_statistics, window_statistics

# A NumPy array or a PyTorch tensor.
Tensor = Any

# The sides of an input are multiples of this.
SIDE_MULTIPLE = 32
# The denoiser's sigmas are those of the image after a Gaussian blur this many pixels wide.
LEVEL_BLUR = 1.5
# Added to the error that the gauge expects, since its labels were no surer.
LEAST_LOG_ERROR = 0.025


class Layers(Protocol):
    """What an architecture is built from. Each layer finds its weights by its name."""

    xp: ModuleType

    def given(self, array: np.ndarray) -> Tensor:
        """An input, as a tensor."""

    def dense(self, name: str, features: Tensor, outputs: int, add: Tensor | None = None) -> Tensor:
        """A matrix applied at every pixel, plus `add`."""

    def residual(self, name: str, features: Tensor) -> Tensor:
        """`features`, plus a 3 x 3 convolution of the positive part of another."""


class Level(NamedTuple):
    channels: int
    blocks_down: int
    blocks_up: int


# At a half, a quarter and an eighth of the image's size.
DENOISER_LEVELS = (Level(32, 2, 2), Level(64, 2, 2), Level(96, 3, 0))


class Beside(NamedTuple):
    """What the movie network is told of other planes."""

    differences: np.ndarray  # From the image, one to a channel.
    present: np.ndarray  # (images, neighbours): 1 for those that the stack has.


def denoiser(
    layers: Layers, images: np.ndarray, sigmas: np.ndarray, band_powers: np.ndarray, beside: Beside | None = None
) -> Tensor:
    """A U-Net that gives the correction to add to noisy `images`: grey, or luminance and two colour differences.

    `sigmas` is the noise's standard deviation at each pixel, for grey or for red, green and blue. `band_powers`,
    (images, channels, BANDS), is its spectrum, and is 1 throughout for white noise.
    """
    count, _, _, channels = images.shape
    amplitudes = np.sqrt(band_powers).reshape(count, 1, 1, -1)
    spectrum = layers.given(np.concatenate([amplitudes - 1, np.ones_like(amplitudes[..., :1])], axis=3))
    spectrum = layers.dense("spectrum", spectrum, 64)
    if beside:
        spectrum = layers.dense("present", layers.given(beside.present[:, None, None]), 64, add=spectrum)
    spectrum = spectrum.clip(min=0)

    skipped: list[Tensor] = []
    for depth, level in enumerate(DENOISER_LEVELS):
        sigmas = halved(sigmas)
        hint = layers.given(sigmas.mean(axis=3, keepdims=True)) * layers.dense(f"hint{depth}", spectrum, level.channels)
        seen = layers.given(beside_noise(windows(images), sigmas))
        features = layers.dense(f"stem{depth}", seen, level.channels, add=hint)
        if beside:
            differences = layers.given(_folded(beside.differences))
            features = layers.dense(f"beside{depth}", differences, level.channels, add=features)
            beside = beside._replace(differences=halved(beside.differences))
        if skipped:
            features = layers.dense(f"down{depth}", _folded(skipped[-1]), level.channels, add=features)
        skipped.append(_blocks(layers, f"encode{depth}", features, level.blocks_down))
        images = halved(images)

    features = skipped.pop()
    for depth in reversed(range(len(skipped))):
        level = DENOISER_LEVELS[depth]
        features = skipped[depth] + _unfolded(layers.dense(f"up{depth}", features, 4 * level.channels))
        features = _blocks(layers, f"decode{depth}", features, level.blocks_up)
    return _unfolded(layers.dense("head", features, 4 * channels))


GAUGE_TURNS = 3


class Reading(NamedTuple):
    """What the noise gauge makes of each image."""

    log_sigmas: Tensor  # For each cell, in red, green and blue.
    log_errors: Tensor  # For each cell, the logarithm of the expected absolute error of `log_sigmas`.
    log_band_powers: Tensor  # For each image, in luminance and two colour differences: (images, 3, BANDS).


def noise_gauge(layers: Layers, images: np.ndarray) -> Reading:
    """Measures noise in luminance and two colour differences, which are zero for grey, scaled to steps of about 1.

    The first half finds local contrasts. The second reasons on their logarithms, with evidence from the whole image.
    """
    xp = layers.xp
    filtered = layers.dense("stem0", layers.given(windows(images)), 32)
    fine = layers.residual("fine", filtered)
    coarse = layers.dense("stem1", layers.given(windows(halved(images))), 64)
    coarse = layers.residual("coarse", layers.dense("down1", _folded(fine), 64, add=coarse))
    plain_contrasts, shapes = cell_statistics(images[..., 0])
    contrasts = [_pooled(abs(fine), 4), _pooled(abs(coarse), 2), layers.given(plain_contrasts)]
    logarithms = xp.log(xp.concatenate(contrasts, axis=3) + 1e-3)
    level = logarithms.mean(axis=3, keepdims=True)
    powers = layers.given(_detail_powers(images)) * xp.exp(-2 * level)
    overall = layers.given(window_statistics(plain_contrasts, shapes))

    relative_level = level - level.mean(axis=(1, 2), keepdims=True)
    seen = [2 * (logarithms - level), layers.given(shapes), relative_level, xp.ones_like(level)]
    features = layers.dense("bands", _log_spectra(xp, powers) / 2, 64)
    features = layers.residual("local", layers.dense("cells", xp.concatenate(seen, axis=3), 64, add=features))
    for turn in range(GAUGE_TURNS):
        # Each turn picks cells to trust, measures their spectrum, and tells all cells what it has found.
        trust = layers.dense(f"head_trust{turn}", features, 1)
        trust = xp.exp((trust - trust.mean(axis=(1, 2), keepdims=True)).clip(-10, 10))
        measured = _log_spectra(xp, _weighted_mean(powers, trust))
        evidence = layers.dense(f"evidence{turn}", xp.concatenate([measured, overall], axis=3), 128).clip(min=0)
        context = layers.dense(f"gather{turn}", _weighted_mean(features.clip(min=0), trust), 64).clip(min=0)
        context = layers.dense(f"context{turn}", context, 64, add=layers.dense(f"verdict{turn}", evidence, 64))
        features = layers.residual(f"informed{turn}", features + context)

    log_errors = layers.dense("head_error", features, 1).clip(-8, 3) - 1
    summary = layers.dense("summary", _weighted_mean(features.clip(min=0), xp.exp(-log_errors)), 96).clip(min=0)
    spectra = layers.dense("head_measured", xp.concatenate([measured, evidence], axis=3), 3 * BANDS)
    spectra = layers.dense("head_spectrum", summary, 3 * BANDS, add=spectra)
    return Reading(level + layers.dense("head_sigma", features, 3), log_errors, spectra.reshape(-1, 3, BANDS))


def _detail_powers(images: np.ndarray) -> np.ndarray:
    """For each cell, the power in each channel and band, but for its mean."""
    powers = cell_powers(np.moveaxis(cells_of(np.moveaxis(images, 3, 1)), 1, 3))[..., 1:]
    return powers.reshape(*powers.shape[:3], -1)


def _log_spectra(xp: ModuleType, powers: Tensor) -> Tensor:
    """The shape and the height of each channel's spectrum. Both are 0 for no power, as in a grey image's colour."""
    logarithms = xp.log1p(300 * powers).reshape(*powers.shape[:3], 3, -1)
    heights = logarithms.mean(axis=4, keepdims=True)
    return xp.concatenate([logarithms - heights, heights / 3], axis=4).reshape(*powers.shape[:3], -1)


def _blocks(layers: Layers, name: str, features: Tensor, count: int) -> Tensor:
    for number in range(count):
        features = layers.residual(f"{name}.{number}", features)
    return features


def _folded(features: Tensor) -> Tensor:
    """Each 2 x 2 pixels as one, with four times the channels."""
    count, rows, columns, channels = features.shape
    pairs = features.reshape(count, rows // 2, 2, columns // 2, 2 * channels)
    return pairs.swapaxes(2, 3).reshape(count, rows // 2, columns // 2, 4 * channels)


def _unfolded(features: Tensor) -> Tensor:
    count, rows, columns, channels = features.shape
    pairs = features.reshape(count, rows, columns, 2, channels // 2)
    return pairs.swapaxes(2, 3).reshape(count, 2 * rows, 2 * columns, channels // 4)


def _pooled(features: Tensor, side: int) -> Tensor:
    count, rows, columns, channels = features.shape
    strips = features.reshape(count, rows // side, side, columns, channels).sum(axis=2)
    return strips.reshape(count, rows // side, columns // side, side, channels).sum(axis=3) / side**2


def _weighted_mean(features: Tensor, weights: Tensor) -> Tensor:
    return (features * (weights / weights.sum(axis=(1, 2), keepdims=True))).sum(axis=(1, 2), keepdims=True)
