"""Estimates of one coefficient under a generalized Gaussian prior, and that prior's fit to noisy coefficients.

Everything here is in units of the noise's standard deviation.
"""

from __future__ import annotations

from itertools import product

import numpy as np
from scipy import special

from napari_priors.engine.cache import cached_arrays
from napari_priors.models.wavelet_marginal.generalized_gaussian import GeneralizedGaussian

STEP = 0.125
# Beyond this magnitude noise is a small disturbance, and the posterior's mean and mode agree.
LARGE = 16
_KNOTS = np.arange(0, LARGE + STEP, STEP)
_CLEAN = np.arange(-LARGE - 6, LARGE + 6 + STEP, STEP)
_CLEAN_EDGES = np.append(_CLEAN - STEP / 2, _CLEAN[-1] + STEP / 2)
_LIKELIHOODS = np.exp(-0.5 * (_KNOTS[:, None] - _CLEAN) ** 2)
# The logarithms of the deviations and exponents that a fit chooses among.
_CANDIDATES = np.array(list(product(np.linspace(np.log(0.03), np.log(300), 64), np.log(np.geomspace(0.3, 2, 12)))))


def posterior_mean(noisy: np.ndarray, prior: GeneralizedGaussian) -> np.ndarray:
    """The least-squares estimate of each noisy coefficient."""
    if not prior.scale:
        return np.zeros_like(noisy)
    masses = prior.masses(_CLEAN_EDGES)
    far = np.geomspace(LARGE + 1, 1e9, 100)
    means = np.append(_LIKELIHOODS @ (masses * _CLEAN) / (_LIKELIHOODS @ masses), posterior_mode(far, prior))
    knots = np.append(_KNOTS, far)
    return noisy - np.sign(noisy) * np.interp(np.abs(noisy), knots, knots - means).astype(noisy.dtype)


def posterior_mode(noisy: np.ndarray, prior: GeneralizedGaussian) -> np.ndarray:
    """The MAP estimate of each noisy coefficient. For exponents up to 1 it is zero below a threshold."""
    if not prior.scale:
        return np.zeros_like(noisy)
    # The mode x solves y = x + pull(x), so a table of x gives y directly.
    exponent, weight = prior.exponent, prior.scale**-prior.exponent
    least = (2 * weight * (1 - exponent)) ** (1 / (2 - exponent)) if exponent < 1 else 1e-9
    modes = np.geomspace(least, least + 1e9, 800)
    pulls = weight * exponent * modes ** (exponent - 1)
    magnitudes = np.abs(noisy)
    shrunk = magnitudes - np.interp(magnitudes, modes + pulls, pulls, left=np.inf).astype(noisy.dtype)
    return np.sign(noisy) * np.maximum(shrunk, 0)


def fit_to_noisy(noisy: np.ndarray) -> GeneralizedGaussian:
    """The prior under which the histogram of these coefficients is likely. It is steadier than their fourth moment."""
    bins = (np.minimum(np.abs(noisy.ravel()), LARGE) / STEP).astype(np.intp)
    scores = _log_histograms() @ np.bincount(bins, minlength=len(_KNOTS))
    # A softened maximum, so that a small change of the data cannot make the choice jump.
    weights = special.softmax(scores / max(4, noisy.size / 2000))
    return GeneralizedGaussian.with_deviation(*np.exp(weights @ _CANDIDATES))


@cached_arrays
def _log_histograms() -> np.ndarray:
    """For each candidate, how noisy magnitudes fall into the bins that start at `_KNOTS`."""
    edges = np.concatenate([[-np.inf], _CLEAN_EDGES[1:-1], [np.inf]])
    masses = np.array([GeneralizedGaussian.with_deviation(*each).masses(edges) for each in np.exp(_CANDIDATES)])
    above = special.ndtr(_CLEAN[:, None] - _KNOTS) + special.ndtr(-_CLEAN[:, None] - _KNOTS)
    return np.log(np.maximum(masses @ -np.diff(above, append=0), 1e-30))
