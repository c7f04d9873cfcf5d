"""Denoising one tile: from the user's axes and units to a denoiser's and back."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from napari_priors.api.denoising import volumes
from napari_priors.api.denoising.batching import Batch, Batching
from napari_priors.api.denoising.hot_pixels import remove_hot_pixels
from napari_priors.api.denoising.stabilised import denoise_stabilised
from napari_priors.api.denoising.stacking import Stacking
from napari_priors.api.denoising.table import Denoiser
from napari_priors.engine.missing import continued, is_missing_or_padding, with_nan
from napari_priors.engine.tiles import Region
from napari_priors.engine.values import float_type
from napari_priors.engine.work import Work
from napari_priors.models.learned.movies import Movie, Place
from napari_priors.noise.local import LocalNoise, local_noise
from napari_priors.noise.local_means import at_least
from napari_priors.noise.model import NoiseModel
from napari_priors.noise.plane import PlaneNoise, as_colours
from napari_priors.noise.simulation import simulated

# Denoisers work in float32, which cannot hold the noise of a value this many times that noise from the typical one.
LARGEST_RATIO = 1e7
# Of the way to the input's extremes, so that rounding while tiles are blended cannot carry a value past them.
FARTHEST = 1 - 1e-6


@dataclass(frozen=True)
class Correction:
    """Called on a tile, gives what must be added to it. It holds no pixels, so it is cheap to send to a cluster."""

    denoiser: Denoiser
    options: dict[str, Any]
    noise: NoiseModel
    shape: tuple[int, ...]
    axes: str
    stacking: Stacking
    strength: float
    hot_pixels: bool

    @property
    def stages(self) -> tuple[str, ...]:
        """What runs, if that is more than the method's name says."""
        if self._is_movie:
            return "merged frames", "movie network", "patch groups"
        return volumes.STAGES if self._is_volume else self.denoiser.stages

    @property
    def _is_volume(self) -> bool:
        return self.denoiser.learned and self.stacking.together is None

    @property
    def _is_movie(self) -> bool:
        return self.denoiser.learned and self.stacking.reach > 0 and not self._is_volume

    def __call__(self, values: np.ndarray, region: Region, block: Region, work: Work) -> np.ndarray:
        correction = np.zeros(values.shape, float_type(values.dtype))
        if not (self.strength or self.hot_pixels):
            return correction
        batching = Batching(self.noise, self.shape, self.axes, self.stacking)
        source, target = batching.by_sample(values), batching.by_sample(correction)

        def correct(job: tuple[Batch, Movie | None], part: Work) -> None:
            batch, movie = job
            place = batch.samples, batch.row, batch.planes
            target[place] = self._correct(source[place].astype(np.float64, order="C"), batch, movie, part)

        jobs: list[tuple[Batch, Movie | None]] = []
        for batches in batching.groups(source.shape[2], region, block):
            movie = self._movie(source[batches[0].samples], batches[0].model) if self._is_movie else None
            jobs += [(batch, movie) for batch in batches]
        work.map_parts(correct, jobs)
        return correction

    def _movie(self, source: np.ndarray, model: PlaneNoise) -> Movie:
        """The planes that help one another."""
        return Movie(partial(self._neighbour, source, model), source.shape[1:3], self.stacking.reach, model)

    def _neighbour(self, source: np.ndarray, model: PlaneNoise, place: Place) -> np.ndarray:
        """A plane as it may help others: NaN wherever it has no data, or no noise."""
        values = source[:, *place, None].astype(np.float64, order="C")
        skipped = is_missing_or_padding(values)
        if not skipped.all():
            typical = _typical(values, skipped)
            skipped |= self._is_absurd(values, typical, model)
            if self.hot_pixels and model.spectra:
                values = _without_hot_pixels(np.where(skipped, typical, values), model.around(typical))
        values[:, skipped.any(axis=0)] = np.nan
        return values[:, 0]

    def _is_absurd(self, values: np.ndarray, typical: float, model: PlaneNoise) -> np.ndarray | bool:
        return bool(model.spectra) and np.abs(values - typical) > LARGEST_RATIO * model.unit * (self.strength or 1)

    def _correct(self, values: np.ndarray, batch: Batch, movie: Movie | None, work: Work) -> np.ndarray | float:
        skipped = is_missing_or_padding(values)
        if skipped.all():
            return 0.0
        typical = _typical(values, skipped)
        recorded = with_nan(values)
        recorded[self._is_absurd(recorded, typical, batch.model)] = np.nan
        padding = np.all(skipped & ~np.isnan(recorded), axis=0)
        skipped |= np.isnan(recorded)
        noise = local_noise(batch.model.around(typical), recorded, padding, work)
        if not noise.model.spectra:
            return 0.0
        if skipped.any():
            values = np.stack(list(map(continued, values, skipped)))
        result = _without_hot_pixels(values, noise.model) if self.hot_pixels else values
        if self.strength:
            result = self._denoise(result, noise, np.all(skipped, axis=0), batch, movie, work)
        return np.where(skipped, 0, _within_range(result, values, self.stacking.together is None) - values)

    def _denoise(
        self, values: np.ndarray, noise: LocalNoise, empty: np.ndarray, batch: Batch, movie: Movie | None, work: Work
    ) -> np.ndarray:
        """Denoise finite `values`, which have no noise of their own where they are `empty`."""
        if empty.any():
            channels = [simulated(spectrum, empty.shape, seed) for seed, spectrum in enumerate(noise.model.spectra)]
            values = values + as_colours(np.stack(channels)) * noise.sigmas(values) * empty
        noise = replace(noise, gains=noise.gains * self.strength)
        if movie:
            return movie.denoise((batch.row, batch.planes[0]), values, noise, work)
        if self._is_volume:
            return volumes.denoise_volume(values, noise, self.stacking.plane_distance, work)
        if self.denoiser.learned:
            return self.denoiser.function(values, noise, work, **self.options)
        return denoise_stabilised(self._classical, values, noise, work)

    def _classical(self, tile: np.ndarray, noise: PlaneNoise, unit: float, work: Work) -> np.ndarray:
        keywords = dict(self.options)
        if self.denoiser.prior:
            keywords["unit"] = unit
        if self.denoiser.stacks:
            keywords["plane_distance"] = self.stacking.plane_distance
        return self.denoiser.function(tile if self.stacking.reach else tile[:, 0], noise.spectra, work, **keywords)


def _typical(values: np.ndarray, skipped: np.ndarray) -> float:
    return float(np.median(values[~skipped][:: values.size // 2000 + 1]))


def _without_hot_pixels(values: np.ndarray, model: PlaneNoise) -> np.ndarray:
    tile = model.stabilise(values)
    mended = remove_hot_pixels(tile, model.spectra)
    return np.where((mended == tile).all(axis=0), values, model.restore(mended, mended))


def _within_range(result: np.ndarray, values: np.ndarray, is_solid: bool) -> np.ndarray:
    """`result` held to the range of each sample of `values`, with its local means: in each plane, or in a solid."""
    within = (1, 2, 3) if is_solid else (2, 3)
    lowest, highest = (extreme(values, axis=within, keepdims=True) for extreme in (np.min, np.max))
    result = -at_least(-at_least(result, lowest), -highest)
    return np.clip(result, values + FARTHEST * (lowest - values), values + FARTHEST * (highest - values))
