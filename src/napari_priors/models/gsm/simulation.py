"""An image whose bands follow given Gaussian scale mixtures.

The bands of an image are not free of one another, so they are changed, put together and changed again.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage, special

from napari_priors.engine.work import Work
from napari_priors.models.gsm.neighbourhoods import CENTRE
from napari_priors.transforms.filters import (
    Shape,
    crop_spectrum,
    level_shapes,
    oriented_masks,
    pad_spectrum,
    radial_split,
    ring,
)
from napari_priors.transforms.histograms import LEVELS, by_rank, spread
from napari_priors.transforms.lags import autocorrelation, lags_within, response

WIDEST_MULTIPLIER = 4.0
SHAPING_ROUNDS = 8
FIELD_SMOOTHING = 1.2  # In coefficients: z changes little within a neighbourhood.
TINY = 1e-12


@dataclass(frozen=True)
class Band:
    """A band of an image of this shape. Scale -1 is the high-pass; with no orientation it is the low-pass."""

    shape: Shape
    scale: int
    orientation: int | None = None
    orientations: int = 1

    @property
    def size(self) -> Shape:
        return level_shapes(self.shape, max(self.scale, 0) + 1)[-1]

    def mask(self, parent: bool = False) -> np.ndarray:
        if self.orientation is None:
            return radial_split(self.size, 0.5)[1]
        return oriented_masks(self.size, self.orientations)[self.orientation] * ring(
            self.size, min(self.scale, 0) + parent
        )

    def of(self, spectrum: np.ndarray, parent: bool = False) -> np.ndarray:
        """The coefficients, or their parents, given the image's `rfft2(norm="ortho")`."""
        return fft.irfft2(crop_spectrum(spectrum, self.size) * self.mask(parent), self.size, norm="ortho")


# Each band with the covariance of its 3 x 3 blocks, per component; the finest first.
Bands = Sequence[tuple[Band, np.ndarray]]


def measured_width(band: np.ndarray) -> float:
    """That of ln z, from E|x| ** 2 / E[x ** 2] = 2 / pi * exp(-width ** 2 / 4): steadier than the kurtosis."""
    if not (magnitude := np.abs(band).mean(dtype=float)):
        return 0.0
    excess = np.log(2 / np.pi * np.square(band, dtype=float).mean() / magnitude**2)
    return float(min(2 * np.sqrt(max(excess, 0)), WIDEST_MULTIPLIER))


def root_multiplier(normal: np.ndarray, width: float) -> np.ndarray:
    """The square root of a log-normal z of mean 1, from a standard normal variable."""
    return np.exp(width / 2 * normal - width**2 / 4)


def mixture_quantiles(width: float) -> np.ndarray:
    """Those of sqrt(z) * u at `LEVELS`, for u of variance 1."""
    normal = np.linspace(-6, 6, 49)
    weights, values = special.softmax(-(normal**2) / 2), np.geomspace(1e-6, 1e3, 200)
    tail = special.ndtr(-values[:, None] / root_multiplier(normal, width)) @ weights
    return np.sign(LEVELS - 0.5) * np.interp(np.minimum(LEVELS, 1 - LEVELS), tail[::-1], values[::-1])


def hidden_fields(shape: Shape, correlations: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Smooth standard normal fields for ln z, the high-pass's first, each correlated with its parent's."""
    sizes = [shape, *level_shapes(shape, len(correlations) - 1)]
    fields: list[np.ndarray] = []
    for size, correlation in zip(reversed(sizes), reversed(correlations.tolist()), strict=True):
        field = _standard(ndimage.gaussian_filter(rng.standard_normal(size, np.float32), FIELD_SMOOTHING, mode="wrap"))
        if fields:
            parent = fft.irfft2(pad_spectrum(fft.rfft2(fields[-1]), fields[-1].shape, size), size)
            field = correlation * _standard(parent) + (1 - correlation**2) ** 0.5 * field
        fields.append(field)
    return fields[::-1]


def _standard(field: np.ndarray) -> np.ndarray:
    return (field - field.mean()) / (field.std() + TINY)


def gaussian_image(bands: Bands, rng: np.random.Generator, work: Work) -> np.ndarray:
    """White noise, filtered until its bands have the given covariances."""
    shape, count = bands[0][0].shape, len(bands[0][1])
    spectrum = fft.rfft2(rng.standard_normal((count, *shape), np.float32), norm="ortho")
    spectrum[:, 0, 0] = 0

    def shaped(index: int) -> np.ndarray:
        return _reshaped(spectrum, *bands[index])

    for done in range(SHAPING_ROUNDS):
        spectrum = _joined(bands, shaped, work)
        work.report((done + 1) / SHAPING_ROUNDS)
    return fft.irfft2(spectrum, shape, norm="ortho")


def modulated(
    image: np.ndarray, bands: Bands, widths: Sequence[float], fields: list[np.ndarray] | None, work: Work
) -> np.ndarray:
    """`image` with its bands multiplied by the `fields`' sqrt(z), if given, and matched to their mixtures."""
    spectrum = fft.rfft2(image, norm="ortho")

    def matched(index: int) -> np.ndarray:
        (band, covariance), width = bands[index], float(widths[index])
        reshaped = _reshaped(spectrum, band, covariance)
        if band.orientation is None:
            return reshaped
        coefficients = fft.irfft2(reshaped, band.size, norm="ortho")
        if fields is not None:
            coefficients *= root_multiplier(fields[band.scale + 1], width)
        ordered = spread(mixture_quantiles(width), coefficients[0].size, LEVELS)
        for plane, variance in zip(coefficients, covariance[:, CENTRE, CENTRE], strict=True):
            plane[:] = by_rank(plane, ordered * np.sqrt(max(variance, 0)))
        return fft.rfft2(coefficients, norm="ortho")

    return fft.irfft2(_joined(bands, matched, work), image.shape[1:], norm="ortho")


def _reshaped(spectrum: np.ndarray, band: Band, covariance: np.ndarray) -> np.ndarray:
    """A band's spectrum, scaled by the ratio of the smooth spectra that its wanted and present covariances imply."""
    own = crop_spectrum(spectrum, band.size) * band.mask()
    lags = lags_within(3).ravel()
    wanted = np.array([np.bincount(lags, matrix.ravel()) for matrix in covariance]).reshape(-1, 5, 5)
    present = autocorrelation(np.abs(own) ** 2, band.size, 2) / own.real.dtype.type(np.prod(band.size))
    present *= np.bincount(lags).reshape(5, 5)
    floor = TINY + 1e-4 * present[:, 2:3, 2:3]
    return own * np.sqrt(np.maximum(response(wanted, band.size), 0) / (np.abs(response(present, band.size)) + floor))


def _joined(bands: Bands, spectrum_of: Callable[[int], np.ndarray], work: Work) -> np.ndarray:
    """The image's spectrum from each band's, taken one scale at a time so that few are in memory."""
    size: Shape = 1, 1
    total = np.zeros((len(bands[0][1]), *size), np.complex64)
    for scale in range(bands[-1][0].scale, -2, -1):
        level = [index for index, (band, _) in enumerate(bands) if band.scale == scale]
        here = np.sum(work.map(lambda index: spectrum_of(index) * bands[index][0].mask().conj(), level), axis=0)
        total = here + pad_spectrum(total, size, bands[level[0]][0].size)
        size = bands[level[0]][0].size
    return total
