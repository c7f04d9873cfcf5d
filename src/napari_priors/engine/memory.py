"""Refuses a request that cannot fit in memory before it starts."""

import psutil

SMALL_BYTES = 64 << 20


def require_memory(size: float, what: str, way_out: str) -> None:
    """Raise ValueError if `size` more bytes are not to be had."""
    if size > SMALL_BYTES and size > (free := psutil.virtual_memory().available):
        raise ValueError(f"{what} needs {size / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB is free; {way_out}")
