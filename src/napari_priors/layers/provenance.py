"""How a layer was made, kept in its metadata."""

from __future__ import annotations

from typing import Any

from napari.layers import Layer

RECORD = "napari-priors"
MODEL = "napari-priors-model"
SOURCE_FILE = "napari-priors-source-file"


def record_of(layer: Layer) -> dict[str, Any]:
    """How we made a layer, as JSON-able values; empty for any other layer."""
    return layer.metadata.get(RECORD, {})


def model_of(layer: Layer) -> Any:
    """The noise model or image model that a layer carries, or None."""
    return layer.metadata.get(MODEL)


def carried(value: Any) -> Any:
    """The model that `value` carries if it is a layer; otherwise `value` itself."""
    if not isinstance(value, Layer):
        return value
    if model_of(value) is None:
        raise ValueError(f"the layer {value.name!r} carries no model; a denoised layer or an opened .prior file does")
    return model_of(value)


def source_path(layer: Layer) -> str | None:
    """The file that a layer, or the layer that it was made from, was read from."""
    return layer.source.path or layer.metadata.get(SOURCE_FILE)
