"""What a layer's axes mean, and how far apart its voxels are."""

from __future__ import annotations

import numpy as np
from napari.layers import Image

from napari_priors.engine.axes import resolve_axes
from napari_priors.layers.geometry import finest, world_matrix
from napari_priors.layers.provenance import record_of

_LETTERS = {"time": "T", "frame": "T", "channel": "C", "depth": "Z", "slice": "Z", "row": "Y", "column": "X"}


def layer_axes(layer: Image) -> str:
    """One letter per axis of `finest(layer)`: from its record, else its axis labels, else its file, else Q."""
    shape = finest(layer).shape
    recorded = record_of(layer).get("axes")
    if isinstance(recorded, str) and len(recorded) == len(shape):
        return recorded
    return _labelled_axes(layer) or "YX".rjust(layer.ndim, "Q") + "S" * layer.rgb


def _labelled_axes(layer: Image) -> str | None:
    names = [label.strip().lower().removesuffix("s") for label in layer.axis_labels]
    letters = [name.upper() if name in tuple("tczyx") else _LETTERS.get(name, "Q") for name in names]
    if set(letters) == {"Q"}:
        return None
    if letters[-2:] == ["Q", "Q"] and not {"Y", "X"} & set(letters):
        letters[-2:] = "YX"
    try:
        return resolve_axes(finest(layer).shape, "".join(letters) + "S" * layer.rgb)
    except ValueError:
        return None


def layer_spacing(layer: Image, axes: str) -> dict[str, float] | None:
    """The voxel size along those of Z, Y and X that `axes` has, in the unit of X; None if nothing gives it."""
    unit = layer.units[min(axes.index("X"), layer.ndim - 1)]
    steps = np.linalg.norm(world_matrix(layer, [unit] * layer.ndim)[:-1, :-1], axis=0)
    spacing = {letter: float(step) for letter, step in zip(axes, steps, strict=False) if letter in "ZYX"}
    return None if np.allclose(list(spacing.values()), 1) else spacing
