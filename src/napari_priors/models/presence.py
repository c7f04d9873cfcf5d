"""Which pixels hold data, and which alpha shows them."""

from __future__ import annotations

import numpy as np

# Mapping software marks missing data with the end of a type's range, or with that number rounded.
FLOAT32_ENDS, FLOAT64_END = (3.399e38, 3.403e38), 1.79e308


def is_data(values: np.ndarray) -> np.ndarray:
    """False for NaN, infinity and no-data markers, beside which all other values would round to one."""
    if values.dtype.kind != "f":
        return np.ones(values.shape, bool)
    size, (low, high) = np.abs(values, dtype=np.float64), FLOAT32_ENDS
    return (size < low) | ((size > high) & (size < FLOAT64_END))


def opaque(alpha: np.ndarray) -> float:
    """Only 8- and 16-bit types say what opaque is; in others it is 1, or 255 or more if the data go so high."""
    if alpha.dtype.kind in "ui" and alpha.dtype.itemsize <= 2:
        return float(np.iinfo(alpha.dtype).max)
    return float(alpha[np.isfinite(alpha)].max(initial=1))
