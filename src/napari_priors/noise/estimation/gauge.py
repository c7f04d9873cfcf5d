"""Reads the noise in each 8 x 8 cell of some planes, with the gauge network."""

from __future__ import annotations

from itertools import chain, product
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from napari_priors.engine.work import Work
from napari_priors.networks.architectures import LEAST_LOG_ERROR, SIDE_MULTIPLE, Reading, noise_gauge
from napari_priors.networks.bands import BANDS, SHARES, cell_powers, cells_of
from napari_priors.networks.inference import PretrainedLayers, batches
from napari_priors.networks.inputs import in_unit_steps
from napari_priors.networks.moments import CELL
from napari_priors.noise.plane import decorrelated

# The gauge pools its evidence over windows of about the size that it was trained on.
WINDOW = 128
# A gauge that expects to be this far off suspects texture, and is then at times much further off: its error is doubled.
DOUBT = 0.15
# In sigmas: the contrast at which a cell counts half.
MOST_CONTRAST = 10
# A pixel that tops the rest of its cell by this many times their range is hot, and would blind the gauge.
HOT = 8
# The bands of about half the highest frequency.
MIDDLE_BANDS = [2, 6, 8, 9, 10]


class Cells(NamedTuple):
    """The gauge's readings. The first four are (colours, planes, rows / 8, columns / 8)."""

    levels: np.ndarray
    log_sigmas: np.ndarray
    fine_powers: np.ndarray  # The power in the finest band, over the variance that was read.
    middle_powers: np.ndarray  # The same for the bands of about half that frequency.
    precisions: np.ndarray  # One over the squared error that is expected of `log_sigmas`, for all colours.
    doubts: np.ndarray  # The factor by which the suspicion of texture has lowered `precisions`.
    shares: np.ndarray  # How much of each cell holds data.
    band_powers: np.ndarray  # For all cells together: (channels, bands).


def read_cells(values: np.ndarray, padding: np.ndarray, work: Work) -> Cells:
    """`values` is (colours, planes, rows, columns), with NaN where missing. Cells that touch `padding` do not count."""
    colours, planes, rows, columns = values.shape
    missing = np.isnan(values).any(axis=0)
    if (absent := missing | padding).any():
        values = np.stack([_mirrored_in(values[:, plane], where) for plane, where in enumerate(absent)], axis=1)
    down, across = _windows(rows), _windows(columns)
    margins = [(0, 0), (0, down[-1].stop - rows), (0, across[-1].stop - columns)]
    values = np.pad(values, [(0, 0), *margins], "reflect")
    _hide_hot_pixels(cells_of(values))
    shares = _cell_means(np.pad(~missing, margins)) * (_cell_means(np.pad(padding, margins)) == 0)
    places = [
        place
        for place in product(range(planes), down, across)
        if shares[_in_cells(*place)].any() and np.ptp(values[:, *place], axis=(1, 2)).any()
    ]

    def read(batch: slice) -> list[tuple[np.ndarray, ...]]:
        return list(zip(*_read(np.stack([values[:, *place] for place in places[batch]], axis=1)), strict=True))

    readings = chain.from_iterable(work.map(read, batches(len(places), down[0].stop, across[0].stop)))
    log_sigmas = np.zeros((colours, *shares.shape))
    precisions, doubts = np.zeros(shares.shape), np.ones(shares.shape)
    log_band_powers = np.zeros((colours, BANDS))
    total_weight = 0.0
    for place, (found, log_errors, spectrum) in zip(places, readings, strict=True):
        cells = _in_cells(*place)
        log_sigmas[:, *cells] = np.moveaxis(found, -1, 0)
        errors = np.exp(log_errors[..., 0]) + LEAST_LOG_ERROR
        doubts[cells] = (1 + errors / DOUBT) ** 2
        precisions[cells] = (shares[cells] / errors) ** 2 / doubts[cells]
        # The spectrum matters most where the noise is strong, and is known best where its level is.
        weight = np.sum(precisions[cells] * np.exp(log_sigmas[:, *cells]))
        log_band_powers += weight * spectrum
        total_weight += weight
    levels = _cell_means(values)
    centred = (cells_of(values) - levels[..., None, None]) * (np.exp(-log_sigmas) * (precisions > 0))[..., None, None]
    # A cell with a blazing pixel or edge in it has no one level that its noise belongs to.
    precisions /= 1 + np.square(centred).mean(axis=(0, -2, -1)) / MOST_CONTRAST**2
    band_powers = np.exp(log_band_powers / (total_weight or 1))
    band_powers /= np.mean(band_powers @ SHARES)
    powers = cell_powers(centred)
    whole = np.s_[..., : -(-rows // CELL), : -(-columns // CELL)]
    return Cells(
        levels[whole],
        log_sigmas[whole],
        powers[..., -1][whole],
        powers[..., MIDDLE_BANDS].mean(axis=-1)[whole],
        precisions[whole],
        doubts[whole],
        shares[whole],
        band_powers,
    )


def _windows(side: int) -> list[slice]:
    """Equal windows that start on cells and cover an axis, overlapping a little if they must."""
    count = -(-side // (WINDOW + SIDE_MULTIPLE)) if side % WINDOW else side // WINDOW
    size = -(-side // (count * SIDE_MULTIPLE)) * SIDE_MULTIPLE
    starts = CELL * np.linspace(0, max(-(-(side - size) // CELL), 0), count).round().astype(int)
    return [slice(start, start + size) for start in starts.tolist()]


def _in_cells(plane: int, *window: slice) -> tuple[int | slice, ...]:
    return plane, *(slice(part.start // CELL, part.stop // CELL) for part in window)


def _read(windows: np.ndarray) -> Reading:
    """The gauge's reading of (colours, windows, rows, columns), in their units and for their colours only."""
    colours = len(windows)
    centred = windows - windows.mean(axis=(2, 3), keepdims=True)
    spans = np.abs(centred).max(axis=(0, 2, 3), keepdims=True)
    images = np.zeros((*windows.shape[1:], 3), np.float32)
    images[..., :colours] = np.moveaxis(decorrelated((centred / spans).astype(np.float32)), 0, -1)
    images, units = in_unit_steps(images)
    reading = noise_gauge(PretrainedLayers("gauge", Work()), images)
    log_sigmas = reading.log_sigmas + np.log(units) + np.log(spans).reshape(units.shape)
    log_sigmas = log_sigmas if colours == 3 else log_sigmas.mean(axis=3, keepdims=True)
    return Reading(log_sigmas, reading.log_errors, reading.log_band_powers[:, :colours])


def _cell_means(planes: np.ndarray) -> np.ndarray:
    return np.einsum("...ij->...", cells_of(planes), dtype=float) / CELL**2


def _hide_hot_pixels(cells: np.ndarray) -> None:
    """Sets up to two in each of (..., 8, 8) to the pixel beside it."""
    ordered = np.sort(cells.reshape(*cells.shape[:-2], 1, CELL**2))
    lowest, rest = ordered[..., [0]], ordered[..., [-3]]
    np.copyto(cells, cells[..., np.arange(CELL) ^ 1], where=(cells - rest > HOT * (rest - lowest)) & (rest > lowest))


def _mirrored_in(plane: np.ndarray, absent: np.ndarray) -> np.ndarray:
    """Each absent pixel from as far beyond the nearest data, so that the noise goes on as it was."""
    if absent.all() or not absent.any():
        return np.where(absent, 0, plane)
    nearest = ndimage.distance_transform_edt(absent, return_distances=False, return_indices=True)
    beyond = (2 * nearest - np.indices(absent.shape)).clip(0, np.array(absent.shape)[:, None, None] - 1)
    return plane[:, *nearest[:, *beyond]]
