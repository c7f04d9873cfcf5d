"""The noise of one tile: its model, and how much stronger or weaker it is at each pixel."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from napari_priors.engine.work import Work
from napari_priors.networks.architectures import LEVEL_BLUR
from napari_priors.networks.moments import CELL
from napari_priors.noise.estimation.gain_map import log_gains
from napari_priors.noise.estimation.gauge import read_cells
from napari_priors.noise.estimation.plane import from_cells
from napari_priors.noise.local_means import enlarging
from napari_priors.noise.plane import PlaneNoise

# Where the noise varies with place, only what is finer than this many pixels is rescaled to even it out.
SHADING = 8


@dataclass(frozen=True, eq=False)
class LocalNoise:
    """`gains` multiplies the model's sigma, and broadcasts to (planes, rows, columns)."""

    model: PlaneNoise
    gains: np.ndarray

    def sigmas(self, values: np.ndarray) -> np.ndarray:
        """The noise's standard deviation at each of `values`, (colours, planes, rows, columns)."""
        curve = self.model.curve
        if curve.is_constant:
            return np.broadcast_to(np.sqrt(curve.variances[0]) * self.gains, values.shape)
        variances = curve(ndimage.gaussian_filter(values, LEVEL_BLUR, truncate=3, axes=(2, 3)))
        # Where no photon fell, one still might have.
        return np.sqrt(variances + 2e-3 * min(variances.mean(), self.model.unit**2)) * self.gains

    def of_planes(self, planes: slice) -> LocalNoise:
        return self if len(self.gains) == 1 else LocalNoise(self.model, self.gains[planes])

    @property
    def strength(self) -> float:
        """The typical gain."""
        return float(np.exp(np.log(self.gains).mean()))

    def evened(self, values: np.ndarray) -> np.ndarray:
        """`values` with their detail rescaled, so that its noise has the typical gain everywhere."""
        if not np.ptp(self.gains):
            return values
        shading = ndimage.gaussian_filter(values, SHADING, truncate=2.5, axes=(2, 3))
        return shading + (values - shading) * (self.strength / self.gains)

    def linearised(self, estimate: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A clean `estimate` as decorrelated channels in units of the noise, and the size of that unit at each pixel.

        Noise divided by that unit has variance 1 and mean 0, even at a fraction of a photon, where no transform of the
        noisy values could give it either.
        """
        model = self.model
        return model.stabilise(self.evened(estimate)) / np.float32(self.strength), model.step(estimate) * self.gains


def local_noise(model: PlaneNoise, values: np.ndarray, padding: np.ndarray, work: Work) -> LocalNoise:
    """The noise in the `values` of a tile, which are NaN where missing. Only an adaptive model looks at them."""
    if not model.adaptive:
        return LocalNoise(model, np.ones((1, 1, 1)))
    cells = read_cells(values, padding, work)
    if not model.components:  # The sample held no data, but this tile does.
        model = from_cells(cells, float(np.nanmin(values)))
    down, across = (enlarging(side, CELL) for side in padding.shape[1:])
    return LocalNoise(model, np.exp(down @ log_gains(cells, model.curve, cautious=True) @ across.T))
