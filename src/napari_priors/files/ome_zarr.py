"""OME-Zarr 0.4 and 0.5, and plain Zarr arrays."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from zarr.codecs import BloscCodec

from napari_priors.engine.axes import as_image, resolve_axes
from napari_priors.engine.tiles import Index
from napari_priors.engine.values import cast, float_type
from napari_priors.files.blocks import Blocks, arranged
from napari_priors.files.image import KEY, ImageFile, ramp
from napari_priors.files.lazy import Chunks, LazyArray, grid
from napari_priors.files.units import SYMBOLS

AXIS_TYPES = {"T": "time", "C": "channel", "S": "channel", "Z": "space", "Y": "space", "X": "space"}
CHUNK_SIDE = 512
COARSEST_SIDE = 1024


def open_zarr(path: Path, number: int | None = None) -> ImageFile:
    """The finest level of the image, or of the one of that `number` in a converted multi-image file."""
    node = zarr.open(path, mode="r")
    if isinstance(node, zarr.Array):
        names = getattr(node.metadata, "dimension_names", None) or node.attrs.get("_ARRAY_DIMENSIONS")
        axes = _letters(names, node.shape)
        return ImageFile(_cached(node, axes), axes)
    attributes: dict[str, Any] = node.attrs.asdict()
    ome = attributes.get("ome", attributes)
    if "bioformats2raw.layout" in ome and "plate" not in ome:
        if number is None and "1" in node:
            raise ValueError("it holds several images; choose one with --series")
        return open_zarr(path / str(number or 0))
    if "multiscales" not in ome:
        kind = next((f"an OME-Zarr {kind}" for kind in ("plate", "well") if kind in ome), "a Zarr group with no image")
        raise ValueError(f"it is {kind}; give the folder of an image inside it")
    multiscale = ome["multiscales"][0]
    finest = multiscale["datasets"][0]
    array: Any = node[finest["path"]]
    described = [axis if isinstance(axis, dict) else {"name": axis} for axis in multiscale.get("axes", "tczyx")]
    axes = _letters(described, array.shape)
    scale, shift = np.ones(len(axes)), np.zeros(len(axes))
    for step in finest.get("coordinateTransformations", []) + multiscale.get("coordinateTransformations", []):
        scale, shift = scale * step.get("scale", 1), shift * step.get("scale", 1) + step.get("translation", 0)
    units = {axis: each.get("unit", "") for axis, each in zip(axes, described, strict=True)}
    channels = ome.get("omero", {}).get("channels", [])
    windows = [channel.get("window", {}) for channel in channels]
    names = tuple(channel.get("label", "") for channel in channels)
    image = ImageFile(
        _cached(array, axes),
        axes,
        spacing={axis: step for axis, step in zip(axes, scale, strict=True) if units[axis] or step != 1},
        origin=dict(zip(axes, shift, strict=True)),
        units=units,
        channel_names=names if any(names) else (),
        lookup_tables=tuple(ramp(bytes.fromhex(each["color"].lstrip("#"))[:3]) for each in channels if "color" in each),
        display_ranges=tuple((each["start"], each["end"]) for each in windows if {"start", "end"} <= each.keys()),
        extras={"zarr": {"format": node.metadata.zarr_format, "name": multiscale.get("name")}},
    )
    if "Z" in axes and image.spacing.keys() & {"Y", "X"}:
        image = replace(image, spacing={"Z": 1, **image.spacing})
    return image.with_summary(attributes.get(KEY, {}))


def _letters(axes: Any, shape: Index) -> str:
    """Axes by their type or name; where those do not show the rows and columns, by their position."""
    described = [axis if isinstance(axis, dict) else {"name": axis} for axis in axes or []]
    names = [{"time": "T", "channel": "C"}.get(axis.get("type", ""), str(axis["name"]).upper()) for axis in described]
    letters = "".join(name if name in AXIS_TYPES and names.count(name) == 1 else "Q" for name in names)
    if "Y" in letters and "X" in letters:
        return letters
    return letters[:-2] + "YX" if described and described[-1].get("type") == "space" else resolve_axes(shape, None)


def _cached(array: zarr.Array, axes: str) -> LazyArray:
    as_image(array)
    # Small chunks are fetched several at a time.
    sides = [CHUNK_SIDE if axis in "YX" else 1 for axis in axes]
    chunk = tuple(
        min(size * max(side // size, 1), length)
        for size, side, length in zip(array.chunks, sides, array.shape, strict=True)
    )

    def decode(index: Index) -> np.ndarray:
        return np.asarray(
            array[tuple(slice(at * size, (at + 1) * size) for at, size in zip(index, chunk, strict=True))]
        )

    return LazyArray(array.shape, array.dtype, Chunks(array.dtype, chunk, decode))


def write_zarr(path: Path, image: ImageFile, blocks: Blocks) -> None:
    """A pyramid in the source's version of OME-Zarr, or else in 0.4, which more programs read."""
    if sum(axis in "QCS" for axis in image.axes) > 1:
        raise ValueError(f"OME-Zarr cannot hold the axes {image.axes}; write a TIFF, or say which are T and Z")
    image, blocks = arranged(image, blocks, "TQCSZYX")
    kept = image.extras.get("zarr", {})
    group = zarr.create_group(path, zarr_format=kept.get("format", 2))
    levels = [_create_level(group, 0, image.data.shape, image)]
    for region, values in blocks:
        levels[0][region] = values
    while max(levels[-1].shape[-2:]) > COARSEST_SIDE:
        *planes, rows, columns = levels[-1].shape
        levels.append(_create_level(group, len(levels), (*planes, (rows + 1) // 2, (columns + 1) // 2), image))
        _halve(levels[-2], levels[-1])
    multiscale = _multiscale(image, len(levels)) | {"name": kept.get("name") or path.name.split(".")[0]}
    display = _display(image)
    if group.metadata.zarr_format == 2:
        attributes = {"multiscales": [multiscale | {"version": "0.4"}], **display}
    else:
        attributes = {"ome": {"version": "0.5", "multiscales": [multiscale], **display}}
    group.update_attributes(attributes | {KEY: image.summary()})


def _create_level(group: zarr.Group, level: int, shape: Index, image: ImageFile) -> zarr.Array:
    layout: dict[str, Any]
    if group.metadata.zarr_format == 2:
        compressor = {"id": "blosc", "cname": "lz4", "shuffle": 1}
        layout = {"chunk_key_encoding": {"name": "v2", "separator": "/"}, "compressors": compressor}
    else:
        codec = BloscCodec(cname="lz4", shuffle="shuffle", typesize=image.data.dtype.itemsize)
        layout = {"dimension_names": _names(image), "compressors": codec}
    chunks = (1,) * (len(shape) - 2) + tuple(min(length, CHUNK_SIDE) for length in shape[-2:])
    return group.create_array(str(level), shape=shape, dtype=image.data.dtype, chunks=chunks, fill_value=0, **layout)


def _halve(fine: zarr.Array, coarse: zarr.Array) -> None:
    for *planes, rows, columns in grid(coarse.shape, (*coarse.chunks[:-1], 4 * CHUNK_SIDE)):
        region = (*planes, slice(2 * rows.start, 2 * rows.stop), slice(2 * columns.start, 2 * columns.stop))
        values = np.asarray(fine[region], float_type(fine.dtype))
        values = np.pad(values, [(0, 0)] * len(planes) + [(0, size % 2) for size in values.shape[-2:]], "edge") / 4
        with np.errstate(invalid="ignore"):  # Infinities of both signs.
            values = values[..., ::2, :] + values[..., 1::2, :]
            coarse[(*planes, rows, columns)] = cast(values[..., ::2] + values[..., 1::2], coarse.dtype)


def _names(image: ImageFile) -> list[str]:
    return list(image.axes.replace("S", "C").lower())


def _multiscale(image: ImageFile, levels: int) -> dict[str, Any]:
    axes = []
    for axis, name in zip(image.axes, _names(image), strict=True):
        unit = image.units.get(axis)
        described = {"name": name, "type": AXIS_TYPES.get(axis), "unit": unit if unit in SYMBOLS else None}
        axes.append({key: value for key, value in described.items() if value})
    steps = np.array([image.spacing.get(axis, 1.0) for axis in image.axes])
    origin = np.array([image.origin.get(axis, 0.0) for axis in image.axes])
    datasets = []
    for level in range(levels):
        scale = steps * [2**level if axis in "YX" else 1 for axis in image.axes]
        centred = {"type": "translation", "translation": (origin + (scale - steps) / 2).tolist()}
        datasets.append(
            {"path": str(level), "coordinateTransformations": [{"type": "scale", "scale": scale.tolist()}, centred]}
        )
    return {"axes": axes, "datasets": datasets, "type": "mean"}


def _display(image: ImageFile) -> dict[str, Any]:
    """The channels' names, colours and display ranges, under OMERO's key."""
    dtype = image.data.dtype
    low, high = (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)) if dtype.kind in "iu" else (0, 1)
    colours = [bytes(table[:, -1].tolist()).hex().upper() for table in image.lookup_tables]
    names, count = image.channel_names, image.length("C") * image.length("S")
    if image.length("S") == 3:
        names, colours = ("red", "green", "blue"), ["FF0000", "00FF00", "0000FF"]
    if ("S" in image.axes and count != 3) or not (names or colours or image.display_ranges):
        return {}
    ranges = image.display_ranges if len(image.display_ranges) == count else [(low, high)] * count
    channels = [
        {"label": name, "color": colour, "active": True}
        | {"window": {"start": start, "end": end, "min": min(low, start), "max": max(high, end)}}
        for name, colour, (start, end) in zip(names or [""] * count, colours or ["FFFFFF"] * count, ranges, strict=True)
    ]
    return {"omero": {"channels": channels}}
