"""Denoising by the network alone, in the image's own units, told the noise at every pixel."""

from __future__ import annotations

import numpy as np

from napari_priors.engine.work import Work
from napari_priors.networks.architectures import denoiser
from napari_priors.networks.bands import SHARES
from napari_priors.networks.inference import PretrainedLayers, as_images, batches
from napari_priors.noise.local import LocalNoise
from napari_priors.noise.local_means import spread
from napari_priors.noise.plane import as_colours, decorrelated

# The network's correction is made to sum to zero over cells of this many pixels a side.
MEAN_CELL = 48


def denoise(values: np.ndarray, noise: LocalNoise, work: Work) -> np.ndarray:
    """Estimate the mean of each pixel, given its surroundings, under the prior that the network has learnt."""
    sigmas = noise.sigmas(values)
    return values + balanced(correction(values, sigmas, noise.model.band_powers, work), sigmas)


def correction(values: np.ndarray, sigmas: np.ndarray, band_powers: np.ndarray, work: Work) -> np.ndarray:
    """What the network adds to `values`, (colours, planes, rows, columns), whose noise has these `sigmas`."""
    colours, _, rows, columns = values.shape
    variance = np.mean(band_powers @ SHARES)
    powers = (band_powers / variance).astype(np.float32)

    def run(batch: slice, part: Work) -> np.ndarray:
        planes = values[:, batch]
        # The network is blind to offset and scale; taking them out only spares float32.
        unit = sigmas[:, batch].mean(axis=(0, 2, 3), keepdims=True, dtype=float)
        images = as_images(decorrelated((planes - planes.mean(axis=(2, 3), keepdims=True)) / unit))
        hints = as_images(sigmas[:, batch] * (np.sqrt(variance) / unit))
        layers = PretrainedLayers("grey" if colours == 1 else "colour", part)
        output = denoiser(layers, images, hints, np.broadcast_to(powers, (len(images), *powers.shape)))
        return unit * as_colours(np.moveaxis(output[:, :rows, :columns], -1, 0))

    return np.concatenate(work.map_parts(run, batches(*values.shape[1:])), axis=1)


def balanced(correction: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
    """`correction`, adding no light to any neighbourhood. The noisiest pixels make up the difference."""
    return correction - spread(correction, np.square(sigmas / sigmas.max()) + 1e-12, MEAN_CELL)
