"""Statistics of filter responses, alone and in pairs: what the wavelet models know. NaN is left out."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from napari_priors.engine.options import look_up
from napari_priors.engine.seeds import Seed, checked_rng
from napari_priors.models.gsm.neighbourhoods import CENTRE, SIZE, stationary_covariances
from napari_priors.models.gsm.simulation import measured_width, root_multiplier
from napari_priors.models.wavelet_marginal.generalized_gaussian import GeneralizedGaussian, fit_generalized_gaussian
from napari_priors.models.wavelet_marginal.shrinkage import posterior_mean, posterior_mode
from napari_priors.noise.spectrum import Spectrum
from napari_priors.statistics.histograms import Histogram, JointHistogram, bin_edges, histogram_of, joint_histogram
from napari_priors.statistics.plane import as_plane, bands_on_grid, known

Neighbour = Literal["right", "below", "parent"]
_PLACES = dict(zip(get_args(Neighbour), (CENTRE + 1, CENTRE + 3, SIZE - 1), strict=True))


class Marginal(NamedTuple):
    """A histogram of coefficients, the law fitted to them, and their own kurtosis: 3 for a Gaussian."""

    histogram: Histogram
    law: GeneralizedGaussian
    kurtosis: float


def band(image: Any, scale: int = 0, orientation: int = 0, orientations: int = 4) -> np.ndarray:
    """One band of the steerable pyramid, with mirrored borders."""
    return bands_on_grid(as_plane(image), scale, orientations, [(0, orientation)])[0]


def derivative(image: Any, axis: int = 1) -> np.ndarray:
    """The differences between neighbouring pixels: down the rows for axis 0, across the columns for 1."""
    return np.diff(as_plane(image), axis=axis)


def marginal(coefficients: np.ndarray) -> Marginal:
    """The histogram of a band or derivative, and its generalized Gaussian."""
    (values,) = known(coefficients)
    law = fit_generalized_gaussian(values)
    kurtosis = float(np.mean(np.square(np.square(values / law.deviation)))) if law.scale else np.nan
    return Marginal(histogram_of(values, bin_edges(values, 100, 0.9995)), law, kurtosis)


def coefficient_pairs(
    image: Any, neighbour: Neighbour = "right", scale: int = 0, orientation: int = 0, orientations: int = 4
) -> np.ndarray:
    """Two rows: a band's coefficients, and the neighbour of each. The parent is the next coarser band there."""
    look_up(_PLACES, neighbour, "neighbour")
    own, parent = bands_on_grid(as_plane(image), scale, orientations, [(0, orientation), (1, orientation)])
    pairs = {"right": (own[:, :-1], own[:, 1:]), "below": (own[:-1], own[1:]), "parent": (own, parent)}
    return known(*pairs[neighbour])


def noise_covariance(
    neighbour: Neighbour = "right", scale: int = 0, orientation: int = 0, orientations: int = 4
) -> np.ndarray:
    """The covariance of `coefficient_pairs` for white noise of variance 1."""
    places = [CENTRE, look_up(_PLACES, neighbour, "neighbour")]
    return stationary_covariances(Spectrum.white().power_at, scale, orientations)[orientation][np.ix_(places, places)]


def bow_tie(pairs: np.ndarray) -> JointHistogram:
    """The histogram of coefficients (y) and their neighbours (x). Its `conditional()` shows the bow tie."""
    return joint_histogram(pairs[1], pairs[0], quantile=0.995)


@dataclass(frozen=True, eq=False)
class PairMixture:
    """A Gaussian scale mixture of pairs, sqrt(z) u: u has this covariance, and ln z this standard deviation."""

    covariance: np.ndarray
    width: float

    @classmethod
    def fit(cls, pairs: np.ndarray) -> PairMixture:
        return cls(pairs @ pairs.T / pairs.shape[1], measured_width(pairs[0]))

    def simulate(self, count: int, rng: Seed = 0) -> np.ndarray:
        """Two rows of `count` values."""
        generator = checked_rng(rng)
        gaussian = generator.multivariate_normal((0, 0), self.covariance, count, check_valid="ignore").T
        return gaussian * root_multiplier(generator.standard_normal(count), self.width)

    def estimate(self, noisy: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """The least-squares estimate of the first of each pair, given as (..., 2), under noise of this covariance."""
        normal = np.linspace(-5, 7, 73)
        signals = root_multiplier(normal, self.width)[:, None, None] ** 2 * self.covariance
        solved = np.einsum("zij,...j->...zi", np.linalg.inv(signals + noise), noisy)
        costs = np.einsum("...zi,...i->...z", solved, noisy) + np.linalg.slogdet(signals + noise)[1] + normal**2
        weights = np.exp((costs.min(axis=-1, keepdims=True) - costs) / 2)
        return np.einsum("...z,zi,...zi->...", weights, signals[:, 0], solved) / weights.sum(axis=-1)


def estimator_curves(noisy: np.ndarray, law: GeneralizedGaussian, sigma: float) -> dict[str, np.ndarray]:
    """The "least squares" and "MAP" estimates of coefficients that follow `law`, under noise of deviation `sigma`."""
    if not 0 < sigma < np.inf:
        raise ValueError(f"sigma must be a finite number above 0; got {sigma}")
    prior, observed = GeneralizedGaussian(law.scale / sigma, law.exponent), np.asarray(noisy, float) / sigma
    return {"least squares": sigma * posterior_mean(observed, prior), "MAP": sigma * posterior_mode(observed, prior)}
