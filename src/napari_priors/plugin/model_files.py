"""napari's reader and writer of `.prior` files. napari imports this module often, so the rest is imported on use."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari_priors as priors
from napari_priors.layers.provenance import MODEL

SUFFIX = ".prior"

LayerData = tuple[Any, dict[str, Any], str]


def get_reader(path: str | list[str]) -> Callable[[str | list[str]], list[LayerData]] | None:
    return _read if all(each.suffix.lower() == SUFFIX for each in _paths(path)) else None


def _paths(path: str | list[str]) -> list[Path]:
    return list(map(Path, path if isinstance(path, list) else [path]))


def _read(path: str | list[str]) -> list[LayerData]:
    from napari_priors.layers.models import model_layer_data

    shown = {each: model_layer_data(priors.load(each)) for each in _paths(path)}
    return [(data, settings | {"name": each.stem}, "image") for each, (data, settings) in shown.items()]


def write(path: str, layer_data: list[LayerData]) -> list[str]:
    """Save the model that the selected Image layer carries."""
    # napari would swallow a ValueError, and say that no plugin can write the file.
    models = [model for _, settings, _ in layer_data if (model := settings.get("metadata", {}).get(MODEL)) is not None]
    if len(models) != 1:
        raise RuntimeError("a .prior file holds a model: select one synthesized or denoised layer, or an opened model")
    try:
        models[0].save(path)
    except ValueError as error:
        raise RuntimeError(str(error)) from error
    return [path]
