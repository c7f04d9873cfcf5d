"""Units of length and time, under the names that pint and OME-Zarr share."""

from __future__ import annotations

METRES = {
    "picometer": 1e-12,
    "angstrom": 1e-10,
    "nanometer": 1e-9,
    "micrometer": 1e-6,
    "millimeter": 1e-3,
    "centimeter": 1e-2,
    "inch": 0.0254,
    "meter": 1.0,
    "kilometer": 1e3,
}
# As OME-XML spells them; ImageJ reads these too.
SYMBOLS = dict(zip(METRES, ["pm", "Å", "nm", "µm", "mm", "cm", "in", "m", "km"], strict=True)) | {
    "nanosecond": "ns",
    "microsecond": "µs",
    "millisecond": "ms",
    "second": "s",
    "minute": "min",
    "hour": "h",
    "day": "d",
}
_ALIASES = {"um": "micrometer", "micron": "micrometer", "sec": "second", "msec": "millisecond", "hr": "hour"}
_NAMES = {
    spelling.casefold(): name
    for word, name in [*_ALIASES.items(), *((name, name) for name in SYMBOLS)]
    for spelling in (word, word + "s", SYMBOLS[name])
}


def unit_name(text: object) -> str:
    """The name of a unit as a file spells it: "" for pixels or none, and the text itself if it is unknown."""
    text = str(text or "").strip()
    return "" if text.lower() in ("pixel", "pixels", "px") else _NAMES.get(text.casefold(), text)
