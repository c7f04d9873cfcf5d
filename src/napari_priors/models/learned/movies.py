"""Denoising a frame with the help of the other frames of its movie, and of the planes above and below it.

What a frame becomes depends only on the frames within reach of it, so any part of a movie can be made by itself.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from napari_priors.engine.work import Work
from napari_priors.models.learned.auto import refined
from napari_priors.models.learned.denoise import balanced
from napari_priors.models.learned.drift import LEAST_SIDE, Landmarks
from napari_priors.models.learned.neighbours import Chance, Mean, Neighbour, merged, ring_means
from napari_priors.models.learned.views import ACROSS, View, view
from napari_priors.networks.architectures import Beside, denoiser
from napari_priors.networks.bands import SHARES
from napari_priors.networks.inference import PretrainedLayers, as_images
from napari_priors.noise.local import LocalNoise
from napari_priors.noise.plane import PlaneNoise, as_colours

# Planes whose difference has less than this share of the power of independent noise are copies, or interpolated.
INDEPENDENT = 0.55
MOST_STRIDE = 8
SAMPLE = np.s_[:, ::4, ::4]  # The pixels on which that is measured.
# Below this many photons a pixel, single photons would pass for change.
FEWEST_PHOTONS = 0.03

# A depth, and a time.
Place = tuple[int, int]


class _Plane(NamedTuple):
    """(colours, rows, columns) as float32 in units of the noise, less an offset that would cost precision."""

    values: np.ndarray
    offset: float
    landmarks: Landmarks | None

    def seen_from(self, other: _Plane) -> Neighbour:
        shift = other.landmarks.shift_to(self.landmarks) if self.landmarks and other.landmarks else (0, 0)
        return Neighbour(self.values, shift, self.offset - other.offset)


class Movie:
    """Planes at `shape` places. `read` gives one as float64 (colours, rows, columns), NaN where it has no data."""

    def __init__(self, read: Callable[[Place], np.ndarray], shape: Place, reach: int, model: PlaneNoise) -> None:
        self._shape, self._reach, self._unit = shape, reach, model.unit
        self._overall = LocalNoise(model, np.ones((1, 1, 1)))
        self._plane = cache(lambda place: _prepared(read(place), model.unit))
        self._merged_beside: dict[Place, np.ndarray] = {}

    def denoise(self, first: Place, values: np.ndarray, noise: LocalNoise, work: Work) -> np.ndarray:
        """Denoise the finite `values`, (colours, planes, rows, columns), of the planes from `first` on."""
        places = [(first[0], first[1] + number) for number in range(values.shape[1])]
        offsets = np.array([self._plane(place).offset for place in places])[:, None, None]
        planes = (values / self._unit - offsets).astype(np.float32)
        seen = [
            self._seen(place, planes[:, number], noise.of_planes(np.s_[number : number + 1]))
            for number, place in enumerate(places)
        ]
        means, views = zip(*seen, strict=True)
        estimating, refining = work.split(1, 1)
        estimate = self._unit * (offsets + as_colours(_estimate(views, noise.model.band_powers, estimating)))
        averaged = self._unit * (offsets + np.stack([mean.values for mean in means], axis=1))
        noise_left = LocalNoise(noise.model, noise.gains / np.sqrt([mean.counts for mean in means]))
        estimate = refined(estimate, averaged, noise_left, refining)
        return values + balanced(estimate - values, noise.sigmas(estimate))

    def _seen(self, place: Place, plane: np.ndarray, noise: LocalNoise) -> tuple[Mean, View]:
        rings = self._rings(place)
        mean = merged(plane, rings, self._chance(place, noise))
        across = [self._beside(place, distance, mean.counts) for distance in ACROSS]
        return mean, view(plane, mean, rings, across, self._sigmas(mean.values, place, noise))

    def _sigmas(self, level: np.ndarray, place: Place, noise: LocalNoise) -> np.ndarray:
        in_users_units = (level[:, None].astype(float) + self._plane(place).offset) * self._unit
        return (noise.sigmas(in_users_units)[:, 0] / self._unit).astype(np.float32)

    def _chance(self, place: Place, noise: LocalNoise) -> Chance:
        least = FEWEST_PHOTONS * (noise.model.curve.gain / self._unit) ** 2
        autocovariances = [spectrum.autocovariance for spectrum in noise.model.spectra]
        return Chance(lambda level: np.square(self._sigmas(level, place, noise)) + least, autocovariances)

    def _rings(self, place: Place) -> list[Mean | None]:
        own, (row, index) = self._plane(place), place
        distances = range(-min(self._reach, index), min(self._reach + 1, self._shape[1] - index))
        others = {distance: self._plane((row, index + distance)) for distance in distances if distance}
        stride = self._stride(place, others)
        neighbours = {
            distance // stride: other.seen_from(own)
            for distance, other in others.items()
            if stride and distance % stride == 0
        }
        return ring_means(neighbours)

    def _stride(self, place: Place, others: dict[int, _Plane]) -> int:
        """How many planes apart the noise is independent; 0 if it never is."""
        if not self._overall.model.spectra:
            return 1
        power = cache(lambda distance: self._difference_power(place, others[distance]))

        # If the noise is weaker than it is said to be, even the farthest planes differ less.
        independent = INDEPENDENT * min(max(map(power, (min(others), max(others)))), 1) if others else 0
        for stride in range(1, MOST_STRIDE + 1):
            if all(power(distance) > independent for distance in (-stride, stride) if distance in others):
                return stride
        return 0

    def _beside(self, place: Place, distance: int, counts: np.ndarray) -> Mean | None:
        """The merged plane at this distance in depth. It is taken to be worth as many `counts`."""
        beside = (place[0] + distance, place[1])
        if not (0 <= beside[0] < self._shape[0] and self._overall.model.spectra):
            return None
        own, other = self._plane(place), self._plane(beside)
        if self._difference_power(place, other) < INDEPENDENT:
            return None
        if beside not in self._merged_beside:
            mean = merged(np.nan_to_num(other.values), self._rings(beside), self._chance(beside, self._overall))
            self._merged_beside[beside] = mean.values
        values = self._merged_beside[beside] + np.float32(other.offset - own.offset)
        return Mean(values, counts * ~np.isnan(other.values[0]))

    def _difference_power(self, place: Place, other: _Plane) -> float:
        """The power of the difference, over that of independent noise. 1 if the planes share no pixel."""
        own = self._plane(place).values[SAMPLE]
        differences = other.values[SAMPLE] - own
        known = ~np.isnan(differences)
        if not known.any():
            return 1.0
        variances = np.square(self._sigmas(np.nan_to_num(own), place, self._overall))
        return float(differences[known].var() / (2 * variances[known].mean()))


def _prepared(values: np.ndarray, unit: float) -> _Plane:
    sample = values.ravel()[:: values.size // 500 + 1]
    sample = sample[~np.isnan(sample)]
    offset = float(np.median(sample)) / unit if len(sample) else 0.0
    plane = (values / unit - offset).astype(np.float32)
    landmarks = Landmarks(plane.sum(axis=0)) if min(plane.shape[1:]) >= LEAST_SIDE else None
    return _Plane(plane, offset, landmarks)


def _estimate(views: Sequence[View], band_powers: np.ndarray, work: Work) -> np.ndarray:
    """The network's estimate, (channels, planes, rows, columns). It takes each decorrelated channel as a grey plane."""
    means, sigmas, differences, present = (np.array(part) for part in zip(*views, strict=True))
    rows, columns = means.shape[2:]
    # The movie network never saw a frame with no other to draw on, as among copies.
    alone = ~present.any(axis=1)

    def channel(index: int, part: Work) -> np.ndarray:
        variance = band_powers[index] @ SHARES
        powers = np.tile((band_powers[index] / variance).astype(np.float32), (len(views), 1, 1))
        images, hints = as_images(means[None, :, index]), as_images(sigmas[None, :, 0] * np.sqrt(variance))
        correction = np.empty_like(images)
        if alone.any():
            correction[alone] = denoiser(PretrainedLayers("grey", part), images[alone], hints[alone], powers[alone])
        if (rest := ~alone).any():
            beside = Beside(as_images(differences[rest, index].swapaxes(0, 1)), present[rest])
            correction[rest] = denoiser(
                PretrainedLayers("movie", part), images[rest], hints[rest], powers[rest], beside
            )
        return means[:, index] + correction[:, :rows, :columns, 0]

    return np.array(work.map_parts(channel, range(len(band_powers))))
