"""Between power on the grid of `rfft2` and the autocorrelation at a few central lags, without a full transform."""

import numpy as np
from scipy import fft

from napari_priors.engine.cache import cached_arrays
from napari_priors.transforms.filters import Shape


@cached_arrays
def _waves(side: int, reach: int) -> np.ndarray:
    """Cosines and sines, as (2, lags, frequencies)."""
    turns = 2 * np.pi * np.outer(np.arange(-reach, reach + 1), fft.fftfreq(side))
    return np.array([np.cos(turns), np.sin(turns)], np.float32)


@cached_arrays
def _copies(columns: int) -> np.ndarray:
    """How many columns of the whole spectrum each column of the half stands for."""
    return np.where(2 * np.arange(columns // 2 + 1) % columns, 2, 1).astype(np.float32)


def mean_power(power: np.ndarray, shape: Shape) -> np.ndarray:
    """The mean over the whole spectrum of an image of this shape, given its half."""
    return (power @ _copies(shape[1])).sum(axis=-1) / (shape[0] * shape[1])


def autocorrelation(power: np.ndarray, shape: Shape, reach: int) -> np.ndarray:
    """Lags from -reach to reach on each axis, given the squared `rfft2(image, norm="forward")`."""
    rows, columns = _waves(shape[0], reach), _waves(shape[1], reach)[..., : power.shape[-1]] * _copies(shape[1])
    return rows[0] @ power @ columns[0].T - rows[1] @ power @ columns[1].T


def response(kernel: np.ndarray, shape: Shape) -> np.ndarray:
    """The frequency response of the even part of a small centred kernel."""
    reach = kernel.shape[-1] // 2
    rows, columns = _waves(shape[0], reach), _waves(shape[1], reach)[..., : shape[1] // 2 + 1]
    kernel = kernel.astype(np.float32)
    return rows.reshape(-1, shape[0]).T @ np.concatenate([kernel @ columns[0], -kernel @ columns[1]], axis=-2)


@cached_arrays
def lags_within(side: int) -> np.ndarray:
    """For each two pixels of a square patch, the flat index of their lag in an autocorrelation of reach side - 1."""
    rows, columns = np.indices((side, side)).reshape(2, -1)
    return (rows[:, None] - rows + side - 1) * (2 * side - 1) + columns[:, None] - columns + side - 1
