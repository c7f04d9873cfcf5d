"""napari's reader and writer of `.pyramid` files."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from napari_priors.layers.pyramid import DECOMPOSITION
from napari_priors.layers.pyramid_format import load_pyramid, save_pyramid

SUFFIX = ".pyramid"


def get_reader(path: str | list[str]) -> Callable[[str | list[str]], list[Any]] | None:
    return _read if all(Path(each).suffix.lower() == SUFFIX for each in _listed(path)) else None


def _listed(path: str | list[str]) -> list[str]:
    return path if isinstance(path, list) else [path]


def _read(path: str | list[str]) -> list[Any]:
    return [part for each in _listed(path) for part in load_pyramid(each).layer_data()]


def write(path: str, layer_data: list[tuple[Any, dict[str, Any], str]]) -> list[str]:
    """Save the decomposition that a layer carries."""
    # napari would swallow a ValueError, and say that no plugin can write the file.
    carried = {attributes.get("metadata", {}).get(DECOMPOSITION) for _, attributes, _ in layer_data}
    if len(carried) != 1 or None in carried:
        raise RuntimeError("to save a pyramid, select layers of one decomposition, made with the Pyramid dock")
    try:
        save_pyramid(carried.pop(), path)
    except ValueError as error:
        raise RuntimeError(str(error)) from error
    return [path]
