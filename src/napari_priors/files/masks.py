"""What a mask file, or an image's own transparency, marks."""

from __future__ import annotations

from typing import Any

import numpy as np

from napari_priors.api.holes.overlay import as_dask
from napari_priors.engine.axes import colour_count
from napari_priors.files.image import ImageFile

WHITE = 255


def marked_in(mask: ImageFile, image: ImageFile, invert: bool) -> Any:
    """A lazy boolean array for `image`: what is not black or, inverted, what is not white.

    Of strokes on a transparent ground it is the strokes, whatever their colour.
    """
    if mask.orientation != image.orientation:
        raise ValueError(f"{mask.sources[0]} and the image have different orientation tags; save both upright")
    values, alpha = _colours_and_alpha(mask)
    if alpha is not None and alpha.min() != alpha.max():
        return alpha < alpha.max() if invert else alpha > 0
    if mask.sources[0].suffix.lower() in (".jpg", ".jpeg"):  # Compression scatters faint values everywhere.
        return (values > WHITE // 2) != invert
    if invert and values.max() == WHITE:
        return values < WHITE
    return (values != 0) != invert


def not_opaque(image: ImageFile) -> Any:
    """A lazy boolean array of the pixels that are at all transparent; None without alpha."""
    _, alpha = _colours_and_alpha(image)
    if alpha is None:
        return None
    return alpha < (
        np.iinfo(alpha.dtype).max if alpha.dtype.kind == "u" and alpha.dtype.itemsize <= 2 else alpha.max().compute()
    )


def _colours_and_alpha(image: ImageFile) -> tuple[Any, Any]:
    """Each pixel's brightest colour, and its alpha or None."""
    values: Any = as_dask(image.data, image.axes)
    if "S" not in image.axes:
        return values, None
    samples, colours = np.moveaxis(values, image.axes.index("S"), 0), colour_count(values.shape, image.axes)
    return samples[:colours].max(axis=0), samples[colours] if len(samples) > colours else None
