"""Any image as a dask array."""

from __future__ import annotations

from typing import TYPE_CHECKING

from napari_priors.engine.axes import Array, as_image

if TYPE_CHECKING:
    import dask.array

BLOCK_SIDE = 2048


def as_dask(image: Array, axes: str | None = None) -> dask.array.Array:
    """Without reading or hashing it. Given `axes`, it keeps its own chunks or is cut into blocks of single planes."""
    import dask.array as da  # dask is slow to import.

    image = as_image(image)
    if isinstance(image, da.Array):
        return image
    if axes is None:
        return da.from_array(image, name=False)
    blocks = tuple(BLOCK_SIDE if letter in "YXS" else 1 for letter in axes)
    return da.from_array(image, getattr(image, "chunks", None) or blocks, name=False)
