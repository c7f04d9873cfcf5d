"""The OME-XML of an OME-TIFF."""

from __future__ import annotations

import re
from dataclasses import replace
from math import prod
from typing import Any
from xml.etree import ElementTree

import tifffile

from napari_priors.files.image import ImageFile, join_notes, ramp, split_notes
from napari_priors.files.units import METRES, SYMBOLS

STEP_KEYS = {"X": "PhysicalSizeX", "Y": "PhysicalSizeY", "Z": "PhysicalSizeZ", "T": "TimeIncrement"}
TYPES = ("int8", "int16", "int32", "uint8", "uint16", "uint32", "float32", "float64")
NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def with_ome(image: ImageFile, xml: str, name: str) -> ImageFile:
    """`image` with what the XML says about the image of that name, or else about its first."""
    elements = ElementTree.fromstring(xml).findall("{*}Image")
    element = next((each for each in elements if each.get("Name") == name), elements[0])
    pixels = element.findall("{*}Pixels")[0]
    channels = [dict(channel.attrib) for channel in pixels.findall("{*}Channel")]
    names = [channel.pop("Name", "") for channel in channels]
    colours = [(int(channel.pop("Color")) % 2**32).to_bytes(4)[:3] for channel in channels if "Color" in channel]
    kept = {
        "Name": element.get("Name"),
        "AcquisitionDate": element.findtext("{*}AcquisitionDate"),
        "Channel": channels,
        "Plane": [dict(plane.attrib) for plane in pixels.findall("{*}Plane")],
    }
    return replace(
        image,
        spacing={axis: float(pixels.get(key, 0)) for axis, key in STEP_KEYS.items()},
        units={axis: pixels.get(f"{key}Unit", "s" if axis == "T" else "µm") for axis, key in STEP_KEYS.items()},
        channel_names=tuple(names) if any(names) else (),
        lookup_tables=tuple(map(ramp, colours)),
        extras={**image.extras, "ome": kept},
        **split_notes(element.findtext("{*}Description")),
    )


def ome_order(image: ImageFile) -> str:
    """The order in which OME-TIFF needs the axes: the image's own, but for the last."""
    return "".join(axis for axis in image.axes if axis not in "YXS") + "YXS"


def ome_obstacle(image: ImageFile) -> str | None:
    """Why OME-TIFF cannot hold the image, if it cannot."""
    if image.data.dtype.name not in TYPES:
        return f"OME-TIFF cannot hold {image.data.dtype.name}; write a plain .tif, or choose another dtype"
    if image.axes.count("Q") > 1 or len(ome_order(image)) > 6:
        return f"OME-TIFF cannot hold the axes {image.axes}; write a plain .tif, or say which are T, Z and C"
    return None


def ome_arguments(image: ImageFile) -> dict[str, Any]:
    """What `TiffWriter.write` needs to store the metadata of an image whose axes are in `ome_order`."""
    kept = image.extras.get("ome", {})
    metadata = {key: kept.get(key) for key in ("Name", "AcquisitionDate") if kept.get(key)}
    for axis, key in STEP_KEYS.items():
        unit = image.units.get(axis)
        if unit in SYMBOLS and (unit in METRES) != (axis == "T"):
            metadata |= {key: image.spacing[axis], f"{key}Unit": SYMBOLS[unit]}
        elif axis in image.spacing and axis != "T":
            metadata |= {key: image.spacing[axis], f"{key}Unit": "pixel"}
    metadata |= {"Description": join_notes(image) or None, "Channel": _channels(image), "Plane": _planes(image)}
    planes = prod(image.data.shape[: image.axes.index("Y")])
    stored = (planes, 1, 1, image.length("Y"), image.length("X"), image.length("S"))
    xml = tifffile.OmeXml(Creator="napari-priors")
    xml.addimage(image.data.dtype, image.data.shape, stored, axes=image.axes, **metadata)
    return {"description": NOT_IN_XML.sub(" ", xml.tostring(declaration=True)).encode()}


def _channels(image: ImageFile) -> list[dict[str, Any]]:
    kept = image.extras.get("ome", {}).get("Channel", [])
    channels = (
        [dict(each) for each in kept] if len(kept) == image.length("C") else [{} for _ in range(image.length("C"))]
    )
    for channel, name in zip(channels, image.channel_names, strict=False):
        channel["Name"] = name
    for channel, table in zip(channels, image.lookup_tables, strict=False):
        channel["Color"] = int.from_bytes(bytes([*table[:, -1], 255]), signed=True)
    return channels


def _planes(image: ImageFile) -> list[dict[str, Any]]:
    """Each plane's time, exposure and stage position, in the order of writing, if the source gave them for all."""
    planes = image.extras.get("ome", {}).get("Plane", [])
    axes = image.axes[: image.axes.index("Y")]
    if "Q" in axes or len(planes) != prod(map(image.length, axes)):
        return []
    return sorted(planes, key=lambda plane: [int(plane.get(f"The{axis}", 0)) for axis in axes])
