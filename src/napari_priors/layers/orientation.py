"""Local orientation of one plane of a layer, as layers that lie on it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np
from napari.layers import Image, Vectors

from napari_priors.engine.values import float_type
from napari_priors.engine.version import __version__
from napari_priors.engine.work import Progress
from napari_priors.layers.geometry import placement
from napari_priors.layers.planes import Plane, complete, corner, plane_record, read_plane
from napari_priors.layers.provenance import RECORD
from napari_priors.layers.results import result_layer
from napari_priors.statistics import orientation, reconstruction
from napari_priors.statistics.plane import Scale


def orientation_lines(layer: Image, plane: Plane = (), *, scale: Scale = 1) -> Vectors:
    """Lines normal to the gradient, as long as it is strong, for one plane, such as `plane=(12,)` of a stack."""
    plane = complete(layer, plane)
    lines = orientation.orientation_lines(read_plane(layer, plane), scale)
    longest = np.quantile(np.hypot(*lines[:, 1].T), 0.99) if len(lines) else 1
    record = {"operation": "orientation lines", "scale": scale, "plane": plane_record(plane)}
    return Vectors(
        lines,
        name=f"{layer.name} orientation",
        vector_style="line",
        edge_width=longest / 8,
        edge_color="orange",
        opacity=1,
        metadata={RECORD: record | {"source": layer.name, "version": __version__}},
        **placement(layer, 2, corner(plane)),
    )


def randomize_gradients(
    layer: Image,
    plane: Plane = (),
    *,
    part: Literal["orientation", "magnitude"] = "orientation",
    scales: int | None = None,
    rng: int = 0,
) -> Image:
    """One plane, in grey, with its gradients' orientations or magnitudes shuffled within each scale."""
    plane = complete(layer, plane)
    image = reconstruction.randomize_gradients(read_plane(layer, plane), part, scales=scales, rng=rng)
    record = {"operation": "randomize gradients", "part": part, "scales": scales, "seed": rng}
    return _grey_layer(layer, plane, f"random {part}", record, image)


def reconstruct_from_orientation(
    layer: Image,
    plane: Plane = (),
    *,
    show: Callable[[Callable[[], Image]], object] | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Image:
    """One plane, in grey, rebuilt from its gradients' angles; `options` are those of the function in `statistics`.

    After each round, `show` is given a function that makes a layer of the image so far.
    """
    plane = complete(layer, plane)
    values = read_plane(layer, plane)
    record = {"operation": "reconstruct from orientation", "options": options}
    as_layer = partial(_grey_layer, layer, plane, "from orientation", record)
    each_round = None if show is None else lambda image: show(partial(as_layer, image))
    return as_layer(reconstruction.reconstruct_from_orientation(values, show=each_round, progress=progress, **options))


def _grey_layer(layer: Image, plane: Plane, suffix: str, record: dict[str, Any], image: np.ndarray) -> Image:
    data, record = image.astype(float_type(layer.dtype)), record | {"plane": plane_record(plane)}
    return result_layer(layer, data, suffix, record, origin=corner(plane), rgb=False)
