"""Local orientation: the two-band pyramid is a gradient at every scale (Hammond and Simoncelli)."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import Any, Literal

import numpy as np

from napari_priors.engine.options import look_up
from napari_priors.statistics.histograms import Histogram
from napari_priors.statistics.plane import as_plane, bands_on_grid

MOST_LINES = 20_000
MOST_PAIRS = 300_000
# In degrees, with a bin centred on 0.
_EDGES = np.linspace(-90, 90, 38)


def gradients(image: Any, scale: int = 0) -> np.ndarray:
    """The gradient at every 2 ** scale pixels, as across + 1j * down."""
    return _gradients(image, scale, [0])[0]


def _gradients(image: Any, scale: int, octaves: Sequence[int]) -> np.ndarray:
    """The gradients of `scale` and of coarser ones, all on its grid."""
    bands = bands_on_grid(as_plane(image), scale, 2, product(octaves, (0, 1)))
    # The pyramid's filters are negative derivatives.
    return -(bands[::2] + 1j * bands[1::2])


def orientation_lines(image: Any, scale: int = 1) -> np.ndarray:
    """Lines normal to the gradient, as (count, 2, 2): the start and the extent of each, in (row, column) pixels.

    Their length is proportional to its magnitude. On a large image each stands for a block, and is its strongest.
    """
    field = np.nan_to_num(gradients(image, scale))
    block = int(np.ceil(np.sqrt(field.size / MOST_LINES)))
    field = np.pad(field, [(0, -side % block) for side in field.shape])
    places = np.arange(field.size).reshape(len(field) // block, block, -1, block).swapaxes(1, 2).reshape(-1, block**2)
    places = places[np.arange(len(places)), np.abs(field.flat[places]).argmax(axis=1)]
    places = places[field.flat[places] != 0]
    chosen = field.flat[places]
    strong = np.quantile(np.abs(chosen), 0.99) if places.size else 1
    extents = np.column_stack([chosen.real, -chosen.imag]) * (2 * block / strong)
    centres = np.column_stack(np.unravel_index(places, field.shape))
    return np.stack([centres - extents / 2, extents], axis=1) * 2**scale


def orientation_across_position(
    image: Any, distances: Sequence[float], direction: Literal["along", "across"] = "along", scale: int = 0
) -> list[Histogram]:
    """How the orientation turns, in degrees, over each of these distances in pixels, along edges or across them."""
    turn = look_up({"along": 1j, "across": 1}, direction, "direction")
    field = gradients(image, scale)
    places = np.argwhere(np.abs(field) > 0)
    places = places[:: len(places) // MOST_PAIRS | 1]
    here = field[tuple(places.T)]
    heading = turn * here / np.abs(here) / 2**scale
    histograms = []
    for distance in distances:
        targets = np.rint(places + distance * np.column_stack([heading.imag, heading.real])).astype(int)
        inside = ((targets >= 0) & (targets < field.shape)).all(axis=1)
        histograms.append(_turns(here[inside], field[tuple(targets[inside].T)]))
    return histograms


def orientation_across_scale(image: Any, octaves: Sequence[int] = (1, 2, 3), scale: int = 0) -> list[Histogram]:
    """How the orientation turns, in degrees, between a scale and those that are `octaves` coarser."""
    fields = _gradients(image, scale, [0, *octaves]).reshape(1 + len(octaves), -1)
    own, *coarser = fields[:, :: fields.shape[1] // MOST_PAIRS | 1]
    return [_turns(own, each) for each in coarser]


def _turns(first: np.ndarray, second: np.ndarray) -> Histogram:
    """Each pair counts by the geometric mean of its magnitudes, since a weak gradient's angle is mostly noise."""
    products = np.nan_to_num(second * first.conj())
    if not products.any():
        raise ValueError("the image or marked region is flat, or too small for this measurement")
    angles = (np.angle(products, deg=True) + 90) % 180 - 90
    return Histogram(_EDGES, np.histogram(angles, _EDGES, weights=np.sqrt(np.abs(products)), density=True)[0])
