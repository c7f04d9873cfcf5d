"""The non-local means weights of one pixel, as a layer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from napari.layers import Image

from napari_priors.api.noise import estimate_noise
from napari_priors.engine.work import Progress
from napari_priors.layers.planes import bounded, complete, corner, read_plane
from napari_priors.layers.results import result_layer
from napari_priors.noise.model import NoiseModel
from napari_priors.statistics import weights

MOST_PIXELS = 1024**2


def nl_means_weights(
    layer: Image, pixel: Sequence[int], noise: float | None = None, *, progress: Progress | None = None, **options: Any
) -> Image:
    """The weights with which "nl-means" and its `options` would average the surroundings of `pixel` in its plane.

    `pixel` has an index on every axis. `noise` is a sigma, or None to measure the noise around the pixel.
    """
    *leading, row, column = pixel = [int(index) for index in pixel]
    plane = complete(layer, tuple(leading))
    if not (0 <= row < plane[-2].stop and 0 <= column < plane[-1].stop):
        raise ValueError(f"pixel {tuple(pixel)} lies outside the image")
    window = bounded(plane, (row, column), MOST_PIXELS)
    values, (top, left) = read_plane(layer, window), corner(window)[-2:]
    model = estimate_noise(values, progress=progress) if noise is None else noise
    shares = weights.nl_means_weights(values, (row - top, column - left), model, **options)
    record: dict[str, Any] = {"operation": "nl-means weights", "pixel": pixel, "options": options}
    record["sigma"] = float(np.mean(model.sigma if isinstance(model, NoiseModel) else model))
    origin = [*leading, row - len(shares) // 2, column - len(shares) // 2]
    look: dict[str, Any] = {"colormap": "magma", "contrast_limits": (0, shares.max()), "gamma": 1, "opacity": 0.85}
    return result_layer(layer, shares, "weights", record, origin=origin, rgb=False, blending="translucent", **look)
