"""A spectrum in brief: the power in 4 x 4 bands of the cosine transform of 8 x 8 cells. The networks speak in these."""

from __future__ import annotations

import numpy as np
from scipy import fft

from napari_priors.networks.moments import CELL

COSINES = fft.dct(np.eye(CELL), axis=0, norm="ortho")
# How many of a cell's frequencies each band holds along one axis, from the lowest up.
WIDTHS = np.array([1, 1, 2, 4])
BANDS = len(WIDTHS) ** 2
# Their middles, in cycles per pixel.
CENTRES = (np.cumsum(WIDTHS) - (WIDTHS + 1) / 2) / (2 * CELL)
# Each band's share of all frequencies.
SHARES = np.outer(WIDTHS, WIDTHS).ravel() / CELL**2

_AVERAGE = np.repeat(np.eye(len(WIDTHS)) / WIDTHS, WIDTHS, axis=1)
_TO_BANDS = np.kron(_AVERAGE, _AVERAGE).T
_TO_COSINES = np.kron(COSINES, COSINES).T


def cells_of(planes: np.ndarray) -> np.ndarray:
    """The whole cells of (..., rows, columns), as (..., rows / 8, columns / 8, 8, 8)."""
    rows, columns = (side // CELL for side in planes.shape[-2:])
    whole = planes[..., : rows * CELL, : columns * CELL]
    return whole.reshape(*planes.shape[:-2], rows, CELL, columns, CELL).swapaxes(-3, -2)


def cell_powers(cells: np.ndarray) -> np.ndarray:
    """The power in each band of each of (..., 8, 8), as (..., BANDS)."""
    cosines = cells.reshape(-1, CELL**2) @ _TO_COSINES.astype(cells.dtype)
    return (np.square(cosines) @ _TO_BANDS.astype(cells.dtype)).reshape(*cells.shape[:-2], BANDS)


def band_powers(cells: np.ndarray) -> np.ndarray:
    """The mean power in each band of pure noise, (channels, cells, 8, 8)."""
    return cell_powers(cells).mean(axis=1, dtype=float)


def expected_band_powers(autocovariance: np.ndarray) -> np.ndarray:
    """The power in each band of noise with this autocovariance, whose lag zero is at its centre."""
    lagged = np.pad(autocovariance, CELL)
    y, x = (side // 2 for side in lagged.shape)
    overlaps = np.array([np.correlate(wave, wave, "full") for wave in COSINES])
    return (overlaps @ lagged[y - CELL + 1 : y + CELL, x - CELL + 1 : x + CELL] @ overlaps.T).ravel() @ _TO_BANDS
