"""Results in the user's numeric type."""

import numpy as np
from numpy.typing import DTypeLike


def float_type(dtype: DTypeLike) -> np.dtype:
    """The type of a computed result: float64 for float64 input, otherwise float32."""
    dtype = np.dtype(dtype)
    return np.dtype(np.float64 if dtype.kind == "f" and dtype.itemsize >= 8 else np.float32)


def cast(values: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    """`values` as `dtype`, rounded and clipped to its range, never wrapped."""
    dtype = np.dtype(dtype)
    if dtype.kind == "f" or values.dtype == dtype:
        return values.astype(dtype, copy=False)
    if np.isnan(values).any():
        raise ValueError(f"the result holds NaN, which {dtype} cannot store; ask for a floating-point type")
    if dtype.kind == "b":
        return values >= 0.5
    limits = np.iinfo(dtype.name)
    # The largest 64-bit integers round up as floats, and would wrap.
    top = limits.max if dtype.itemsize < 8 else np.nextafter(float(limits.max), 0)
    return np.clip(np.rint(values, dtype=np.float64), limits.min, top).astype(dtype)
