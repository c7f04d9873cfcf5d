"""Small arrays and files for the tests of reading and writing."""

import numpy as np
import tifffile

TABLES = [np.outer(colour, np.arange(256)).astype(np.uint8) for colour in ((0, 1, 0), (1, 0, 1))]


def random_values(shape, dtype="uint16", seed=0):
    """Values over the type's whole range, so that a lost bit or a wrong byte order shows."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind in "fb":
        return rng.normal(size=shape).astype(dtype) if dtype.kind == "f" else rng.random(shape) < 0.5
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def noisy_steps(shape, seed=0):
    """Halves at 500 and 1500 under noise of sigma 50, and the clean image."""
    clean = np.broadcast_to(np.where(np.arange(shape[-1]) < shape[-1] // 2, 500, 1500), shape)
    return np.rint(clean + np.random.default_rng(seed).normal(0, 50, shape)).astype(np.uint16), clean


def write_hyperstack(path, values):
    """A two-channel ZCYX stack as Fiji saves it, with voxels of 0.5 x 0.2 x 0.1 micrometres."""
    metadata = {
        "axes": "ZCYX",
        "unit": "\\u00B5m",
        "spacing": 0.5,
        "mode": "composite",
        "xorigin": -30,
        "Labels": ["DAPI", "GFP <β>"] * len(values),
        "LUTs": TABLES,
        "Ranges": (0.0, 900.0, 10.0, 2000.0),
        "Info": "Objective = 63x",
    }
    tifffile.imwrite(path, values, imagej=True, byteorder=">", resolution=(10, 5), metadata=metadata)
