"""BLS-GSM denoising (Portilla, Strela, Wainwright and Simoncelli 2003)."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Annotated, Literal

import numpy as np
from scipy import fft

from napari_priors.engine.options import Option
from napari_priors.engine.work import Work
from napari_priors.models.gsm.estimator import Multipliers, estimate_band, jeffreys, log_normal, whitening
from napari_priors.models.gsm.neighbourhoods import (
    measured_covariance,
    oriented_masks,
    ring,
    stationary_covariances,
)
from napari_priors.noise.spectrum import Spectrum
from napari_priors.transforms.filters import crop_spectrum, level_shapes, pad_spectrum

MOST_SCALES = 5
MIRRORED_PIXELS = 12

# Given a band's scale, orientation, coefficients, parent and noise covariance: the covariance of u, and the prior on z.
BandPrior = Callable[[int, int, np.ndarray, np.ndarray, np.ndarray], tuple[np.ndarray, Multipliers]]


def denoise(
    tile: np.ndarray,
    noise: Sequence[Spectrum],
    work: Work,
    *,
    orientations: Annotated[
        int, Option("How many directions of edges are told apart. More is slower and slightly better.", 2, 16)
    ] = 8,
    multiplier: Annotated[
        Literal["jeffreys", "log-normal"],
        Option("What is assumed about local contrast: nothing (jeffreys), or a spread fitted to the image."),
    ] = "jeffreys",
) -> np.ndarray:
    """Estimate each pyramid coefficient from its neighbours, whose joint size tells an edge from noise."""

    def fitted(
        scale: int, orientation: int, band: np.ndarray, parent: np.ndarray, noise: np.ndarray
    ) -> tuple[np.ndarray, Multipliers]:
        signal = measured_covariance(band, parent) - noise
        return signal, jeffreys() if multiplier == "jeffreys" else log_normal(_log_width(band, noise[0, 0]))

    def channel(index: int, part: Work) -> np.ndarray:
        return _denoise_plane(tile[index], noise[index], part, orientations, fitted)

    return np.stack(work.map_parts(channel, range(len(tile))))


def _log_width(band: np.ndarray, noise_variance: float) -> float:
    """The spread of ln z, from the signal's kurtosis, which is 3 exp(width ** 2)."""
    squares = np.square(band, dtype=np.float64)
    second = squares.mean()
    fourth = np.square(squares).mean() - 6 * noise_variance * second + 3 * noise_variance**2
    variance = max(second - noise_variance, 1e-3 * noise_variance, 1e-30)
    return float(np.sqrt(np.log(np.clip(fourth / (3 * variance**2), 1.3, 100))))


def _denoise_plane(plane: np.ndarray, noise: Spectrum, work: Work, orientations: int, prior: BandPrior) -> np.ndarray:
    margin = MIRRORED_PIXELS
    shape = tuple(fft.next_fast_len(side + 2 * margin, real=True) for side in plane.shape)
    padding = [(margin, padded - side - margin) for padded, side in zip(shape, plane.shape, strict=True)]
    mean = plane.mean()
    spectrum = fft.rfft2(np.pad(plane - mean, padding, "symmetric"), norm="ortho")
    scales = min(min(shape).bit_length() - 3, MOST_SCALES)
    shapes = level_shapes(shape, scales)
    spectra = [crop_spectrum(spectrum, size) for size in shapes]
    covariances = {scale: stationary_covariances(noise.power_at, scale, orientations) for scale in range(-1, scales)}
    whitenings = {scale: whitening(covariance) for scale, covariance in covariances.items()}
    masks = [oriented_masks(size, orientations) for size in shapes]

    def removed(orientation: int, part: Work) -> np.ndarray:
        """The spectrum of the noise found in one orientation's bands."""
        found = np.zeros((1, 1), np.complex64)
        for level in reversed(range(scales)):
            size, mask = shapes[level], masks[level][orientation]
            oriented, here = spectra[level] * mask, np.zeros_like(mask)
            parent = fft.irfft2(oriented * ring(size, 1), size, norm="ortho", overwrite_x=True)
            for octave in (0, -1) if level == 0 else (0,):
                scale = level + octave
                band = fft.irfft2(oriented * ring(size, octave), size, norm="ortho", overwrite_x=True)
                signal, multipliers = prior(scale, orientation, band, parent, covariances[scale][orientation])
                estimate = estimate_band(band, parent, signal, whitenings[scale][orientation], multipliers)
                here += fft.rfft2(band - estimate, norm="ortho") * ring(size, octave)
                parent = band
                part.check()
            here *= mask.conj()
            found = here + pad_spectrum(found, shapes[level + 1], size) if level + 1 < scales else here
        return found

    found = sum(work.map_parts(removed, range(orientations)))
    crop = tuple(slice(margin, margin + side) for side in plane.shape)
    return plane - fft.irfft2(found, shape, norm="ortho")[crop]
