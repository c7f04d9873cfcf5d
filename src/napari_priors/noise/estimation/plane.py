"""The noise of one grey channel or one photograph, from a sample of it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import ndimage

from napari_priors.engine.missing import is_missing_or_padding
from napari_priors.engine.work import Work
from napari_priors.networks.bands import SHARES, band_powers, cells_of
from napari_priors.networks.moments import CELL
from napari_priors.noise.curve import VarianceCurve
from napari_priors.noise.estimation.curve_fit import MODEL_ERROR, Points, counted_points, fit_curve, gauged_points
from napari_priors.noise.estimation.gain_map import flat_curve, improbability, log_gains
from napari_priors.noise.estimation.gauge import Cells, read_cells
from napari_priors.noise.estimation.spectrum_fit import fit_components
from napari_priors.noise.plane import Evidence, PlaneNoise, decorrelated

# The gauge's usual relative error in the power of a band.
BAND_ERROR = 0.1
# What is broader than this many pixels in a flat region is uneven light, and no noise.
SHADING = 12


def estimate_plane(
    work: Work, windows: np.ndarray, repeats: np.ndarray | None = None, flat: np.ndarray | None = None
) -> PlaneNoise:
    """The noise in `windows`, (1 or 3 colours, windows, rows, columns), in which NaN is missing.

    `repeats` is another exposure of the same windows. `flat` marks their pixels that hold nothing but noise.
    """
    absent = without_noise(windows) if repeats is None else without_noise(windows) | without_noise(repeats)
    if flat is not None and not cells_of(_boxed(flat, flat & ~absent)).all(axis=(-2, -1)).any():
        raise ValueError("the flat region is too small, or constant: mark 16 x 16 noisy pixels or more")
    if absent.all():
        return no_noise(len(windows), adaptive=repeats is None)
    darkest = float(np.min(windows, where=~absent, initial=np.inf))
    if repeats is not None:
        return _from_repeats(windows, repeats, absent if flat is None else absent | ~flat, darkest)
    blind = from_cells(read_cells(windows, absent & np.isfinite(windows).all(axis=0), work), darkest)
    return blind if flat is None else _from_flat(blind, _boxed(flat, windows), _boxed(flat, flat & ~absent))


def no_noise(colours: int, adaptive: bool) -> PlaneNoise:
    return replace(PlaneNoise.white(*[0.0] * colours), adaptive=adaptive)


def without_noise(values: np.ndarray) -> np.ndarray:
    """The pixels of (colours, planes, rows, columns) that are missing in any colour, or padding in all."""
    return is_missing_or_padding(values).all(axis=0) | ~np.isfinite(values).all(axis=0)


def from_cells(cells: Cells, darkest: float) -> PlaneNoise:
    """A curve times a gain that varies with place, each fitted in turn to what the other leaves."""
    seen = cells.precisions > 0
    if not seen.any():
        return no_noise(len(cells.levels), adaptive=True)
    precisions = np.tile(cells.precisions[seen], len(cells.levels))
    levels = cells.levels[:, seen]
    powers = cells.band_powers / np.mean(cells.band_powers @ SHARES)
    components = fit_components(powers, BAND_ERROR)
    is_white = all(each.is_white for channel in components for each in channel)
    powers_seen = np.array([cells.fine_powers, cells.middle_powers])[:, :, seen].reshape(2, -1) if is_white else None

    def fit(log_sigmas: np.ndarray) -> tuple[Points, VarianceCurve]:
        points = gauged_points(levels.ravel(), log_sigmas[:, seen].ravel(), precisions, powers_seen)
        return points, fit_curve(points, darkest)

    def refit(start: VarianceCurve) -> tuple[Points, VarianceCurve, np.ndarray]:
        gains = log_gains(cells, start)
        return *fit(cells.log_sigmas - gains), gains

    # A quiet tile that happens to be dark can pass for a curve, so both explanations are followed up.
    explanations = [refit(fit(cells.log_sigmas)[1]), refit(flat_curve(cells))]
    points, curve, gains = min(explanations, key=lambda each: improbability(cells, *each[1:]))

    variances = curve(cells.levels) * np.exp(2 * gains)
    excess = 2 * cells.log_sigmas[:, seen] - np.log(variances[:, seen] + 1e-3 * variances[:, seen].mean())
    colour_excess = np.average(excess - excess.mean(axis=0), 1, cells.precisions[seen])
    sigmas = np.sqrt(np.average(variances, (1, 2, 3), cells.shares) * np.exp(colour_excess))
    evidence = Evidence(points.levels, points.variances, powers)
    return PlaneNoise(curve, components, tuple(sigmas.tolist()), True, evidence)


def _from_repeats(windows: np.ndarray, repeats: np.ndarray, absent: np.ndarray, darkest: float) -> PlaneNoise:
    noise = np.where(absent, 0, windows - repeats) / np.sqrt(2)
    # A lamp may flicker between frames.
    noise -= noise.sum(axis=(2, 3), keepdims=True) / np.maximum(np.sum(~absent, axis=(1, 2), keepdims=True), 1)
    levels, cells = _whole_cells((windows + repeats) / 2, noise, ~absent)
    if not cells.size:
        raise ValueError("the frames are too small or too broken to compare: they need 8 x 8 pixels of data in common")
    if not cells.any():
        return no_noise(len(windows), adaptive=False)
    points = counted_points(levels.ravel(), np.square(cells).mean(axis=(2, 3)).ravel())
    return _calibrated(fit_curve(points, darkest), points, levels, cells)


def _from_flat(blind: PlaneNoise, windows: np.ndarray, marked: np.ndarray) -> PlaneNoise:
    """The region sets the level and the spectrum; the rest of the image gives the curve's shape."""
    values = np.where(marked, windows - np.mean(windows, where=marked), 0)
    sums, counts = (ndimage.gaussian_filter(each, SHADING, axes=(-2, -1)) for each in (values, marked.astype(float)))
    levels, cells = _whole_cells(windows, values - sums / (counts + 1e-9), marked)
    factor = np.square(cells).mean() / blind.curve(levels).mean()
    points = counted_points(levels.ravel(), np.square(cells).mean(axis=(2, 3)).ravel())
    calibrated = _calibrated(blind.curve.scaled(factor), points, levels, cells)
    if blind.curve.is_constant:
        return calibrated
    return replace(calibrated, sigmas=tuple(float(sigma * np.sqrt(factor)) for sigma in blind.sigmas))


def _whole_cells(values: np.ndarray, noise: np.ndarray, usable: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The levels, (colours, cells), and the noise, (colours, cells, 8, 8), of the cells that are usable throughout."""
    whole = cells_of(usable).all(axis=(-2, -1))
    return cells_of(values)[:, whole].mean(axis=(2, 3)), cells_of(noise)[:, whole]


def _calibrated(curve: VarianceCurve, points: Points, levels: np.ndarray, cells: np.ndarray) -> PlaneNoise:
    variances = curve(levels)
    powers = band_powers(decorrelated(cells / np.sqrt(variances + 0.1 * variances.mean())[..., None, None]))
    powers /= np.mean(powers @ SHARES)
    errors = np.hypot(np.sqrt(2 / (levels.shape[1] * CELL**2 * SHARES)), MODEL_ERROR)
    sigmas = np.sqrt(np.square(cells).mean(axis=(1, 2, 3)))
    evidence = Evidence(points.levels, points.variances, powers)
    return PlaneNoise(curve, fit_components(powers, errors), tuple(sigmas.tolist()), False, evidence)


def _boxed(flat: np.ndarray, array: np.ndarray) -> np.ndarray:
    """The part of `array` in the bounding box of `flat`, so that cells start at the region's corner."""
    return array[..., *ndimage.find_objects(flat.view(np.uint8))[0]]
