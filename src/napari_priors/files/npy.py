"""NumPy's .npy files. What the format has no place for follows the pixels as JSON, which `numpy.load` ignores."""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np

from napari_priors.engine.axes import as_image, resolve_axes
from napari_priors.files.blocks import Blocks, byte_count, require_disk, write_raw
from napari_priors.files.image import KEY, ImageFile
from napari_priors.files.lazy import LazyArray, RawFile

MARK = f"\n{KEY} = ".encode()


def open_npy(path: Path) -> ImageFile:
    mapped = np.lib.format.open_memmap(path, "r")  # Only for the checked header: no pixel is touched.
    shape, in_c_order = as_image(mapped).shape, mapped.flags.c_contiguous
    raw = RawFile(path, mapped.offset, shape if in_c_order else shape[::-1], mapped.dtype)
    data = LazyArray(shape, raw.dtype, raw.read if in_c_order else lambda region: raw.read(region[::-1]).T)
    image = ImageFile(data, resolve_axes(shape, None))
    with path.open("rb") as file:
        file.seek(raw.end)
        return image.with_summary(json.load(file)) if file.read(len(MARK)) == MARK else image


def write_npy(path: Path, image: ImageFile, blocks: Blocks) -> None:
    require_disk(path, image)
    header = {"descr": image.data.dtype.newbyteorder("=").str, "fortran_order": False, "shape": image.data.shape}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        offset = file.tell()
        file.seek(offset + byte_count(image))
        file.write(MARK + json.dumps(image.summary()).encode())
    write_raw(path, offset, image, blocks)
