"""Powers in bands, as the fewest blurred white noises that explain them."""

from __future__ import annotations

from functools import cache

import numpy as np

from napari_priors.engine.least_squares import non_negative_fit
from napari_priors.networks.bands import SHARES, expected_band_powers
from napari_priors.noise.components import WIDEST, Channels, Component, correlation, rescaled

_ALONG_ONE_AXIS = (0.45, 0.8, 1.4, 2.5, WIDEST)
CANDIDATES = (
    Component(),
    *(Component(width, width) for width in (0.45, 0.6, 0.8, 1.1, 1.5, 2.2, 4.0)),
    *(Component(width, width, steep=True) for width in (0.5, 0.65, 0.85, 1.2)),
    *(Component(0.0, width) for width in _ALONG_ONE_AXIS),
    *(Component(height, 0.0) for height in _ALONG_ONE_AXIS),
    Component(0.6, 1.2),
    Component(1.2, 0.6),
)
# Beside white noise of variance 1, a band with less power than this is as good as empty.
FAINT = 0.03
# What each further component must take off the chi-squared.
COMPONENT_COST = 4


def fit_components(band_powers: np.ndarray, errors: np.ndarray | float) -> Channels:
    """For `band_powers`, (channels, bands), with these relative errors. The channels' mean variance is made 1."""
    variances = band_powers @ SHARES + 1e-6 * band_powers.max()
    fitted = (_fit(powers / variance, errors) for powers, variance in zip(band_powers, variances, strict=True))
    return tuple(map(rescaled, fitted, variances / variances.mean()))


def _fit(powers: np.ndarray, errors: np.ndarray | float) -> tuple[Component, ...]:
    """Adds the component that helps most, until none is worth its cost."""
    tolerances = errors * (powers + FAINT)
    basis = _candidate_powers() / tolerances[:, None]

    def solve(chosen: list[int]) -> tuple[np.ndarray, float]:
        mix, misfit = non_negative_fit(basis[:, chosen], powers / tolerances)
        # White noise is the simplest of all, and comes free.
        return mix, misfit + COMPONENT_COST * np.count_nonzero(chosen)

    chosen = [0]
    mix, cost = solve(chosen)
    while cost > COMPONENT_COST * len(chosen):
        best = min(
            ([*chosen, index] for index in range(len(CANDIDATES)) if index not in chosen), key=lambda c: solve(c)[1]
        )
        if solve(best)[1] >= cost:
            break
        chosen = best
        mix, cost = solve(chosen)
    shares = mix / mix.sum() if mix.any() else np.eye(len(mix))[0]
    return tuple(
        CANDIDATES[index]._replace(variance=share) for index, share in zip(chosen, shares, strict=True) if share > 1e-6
    )


@cache
def _candidate_powers() -> np.ndarray:
    return np.column_stack([expected_band_powers(correlation(*candidate[:3])) for candidate in CANDIDATES])
