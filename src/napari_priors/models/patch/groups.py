"""Bayesian estimates over groups of similar patches: the step that nl-bayes and nl-iterated repeat.

A group is taken to be Gaussian. With its mean m, its covariance C and the noise's N, a patch y becomes
y - N inverse(C + N) (y - m), and overlapping estimates are averaged. Groups are found on the first channel, and
each channel is a Gaussian of its own.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from napari_priors.engine.lanes import LANES
from napari_priors.engine.work import Work
from napari_priors.models.patch.group_kernels import SPARE, Patch, Search, estimate_groups
from napari_priors.noise.spectrum import Spectrum

ROWS_PER_BAND = 64
ROWS_PER_STACK_BAND = 24


@dataclass(frozen=True)
class Step:
    """One pass over the image. Each starts from the last estimate and gives back part of what that removed."""

    feedback: float  # The share given back to the patches that are filtered.
    hint: float  # The share given back to the guide, on which groups are found and measured: it revives lost detail.
    level: float  # The share of the noise's variance taken to be left.
    side: int = 6
    depth: int = 1
    size: int = 64
    reach: int = 16
    plane_reach: int = 0
    enough: int = 2


def refine(
    estimate: np.ndarray, noisy: np.ndarray, noise: Sequence[Spectrum], steps: Sequence[Step], work: Work
) -> np.ndarray:
    """Improve an estimate of `noisy`. Both are float32 (channels, planes, rows, columns)."""
    for number, (step, part) in enumerate(zip(steps, work.split(*[1] * len(steps)), strict=True)):
        estimate = _Pass(estimate, noisy, noise, step, number).run(part)
    return estimate


class _Pass:
    """A step on one tile, worked in fixed bands of rows that are added up in a fixed order."""

    def __init__(
        self, estimate: np.ndarray, noisy: np.ndarray, noise: Sequence[Spectrum], step: Step, shift: int
    ) -> None:
        self.estimate, self.noisy, self.step = estimate, noisy, step
        _, planes, rows, columns = noisy.shape
        self.side, self.depth = min(step.side, rows, columns), min(step.depth, planes)
        self.origins = (planes - self.depth + 1, rows - self.side + 1, columns - self.side + 1)
        # A patch that starts anywhere in a reference's cell still covers what the next reference does not.
        self.stride = (self.side + 1) // 2
        self.places = [np.arange(self.origins[0])] + [
            np.unique(np.r_[0, shift % self.stride : count : self.stride, count - 1]) for count in self.origins[1:]
        ]
        # Correlated noise in the guide would match itself, and pass for detail.
        self.hints = np.array([step.hint / each.area for each in noise], np.float32)[:, None, None, None]
        self.taper = np.kaiser(self.side, 1).astype(np.float32)
        noises = [step.level * np.kron(np.eye(self.depth), each.patch_covariance(self.side)) for each in noise]
        self.noises = np.array([np.pad(each, (0, -len(each) % LANES)).ravel() for each in noises], np.float32)

    def run(self, work: Work) -> np.ndarray:
        height = ROWS_PER_BAND if self.noisy.shape[1] == 1 else ROWS_PER_STACK_BAND
        bands = np.array_split(self.places[1], -(-self.origins[1] // height))
        sums, weights = np.zeros(self.noisy.shape, np.float32), np.zeros(self.noisy.shape[1:], np.float32)
        for rows, band_sums, band_weights in work.map_parts(lambda band, _: self._band(band), bands):
            sums[:, :, rows] += band_sums
            weights[:, rows] += band_weights
        return np.divide(sums, weights, out=sums)

    def _band(self, reference_rows: np.ndarray) -> tuple[slice, np.ndarray, np.ndarray]:
        step = self.step
        top = max(reference_rows[0] - step.reach, 0)
        rows = slice(top, min(reference_rows[-1] + step.reach + 1, self.origins[1]) + self.side - 1)
        estimate = self.estimate[:, :, rows]
        removed, shape = self.noisy[:, :, rows] - estimate, estimate.shape
        guide, noisy = (_flat(estimate + share * removed) for share in (self.hints, np.float32(step.feedback)))
        sums, weights = np.zeros_like(guide), np.zeros(shape[1:], np.float32)
        references = self._references(reference_rows) - (0, top, 0, 0)
        estimate_groups(guide, noisy, references, *self._geometry(shape), sums, weights.ravel())
        for axis, taper in enumerate([np.ones(self.depth, np.float32), self.taper, self.taper]):
            if len(taper) > 1:
                weights = ndimage.convolve1d(weights, taper, axis, mode="constant", origin=-(len(taper) // 2))
        return rows, sums[:-SPARE].reshape(shape), weights

    def _references(self, rows: np.ndarray) -> np.ndarray:
        """Those whose cell reaches past an edge are never skipped, so the edges are covered."""
        places = np.stack(np.meshgrid(self.places[0], rows, self.places[2], indexing="ij"), axis=-1).reshape(-1, 3)
        margin = np.array([(self.depth - 1) // 2, self.stride // 2, self.stride // 2])
        inside = ((places >= margin) & (places < self.origins - margin)).all(axis=1)
        return np.column_stack([places, inside])

    def _geometry(self, shape: tuple[int, ...]) -> tuple[Search, Patch]:
        channels, planes, rows, columns = shape
        step, side, strides = self.step, self.side, (rows * columns, columns, 1)

        def offsets(*ranges: range) -> np.ndarray:
            return np.stack(np.meshgrid(*ranges, indexing="ij"), axis=-1).reshape(-1, 3) @ strides

        starts = np.arange(channels)[:, None] * planes * strides[0] + offsets(range(self.depth), range(side), range(1))
        # Every other pixel finds groups as good as all do.
        chequered = np.indices((self.depth, side, side)).sum(axis=0).ravel() % 2 == 0
        probes = offsets(range(self.depth), range(side), range(side))[chequered]
        across, through = range(-(self.stride // 2), (self.stride + 1) // 2), (self.depth - 1) // 2
        cell = offsets(range(-through, through + 1), across, across)
        origins, reach = (self.origins[0], rows - side + 1, self.origins[2]), (step.plane_reach, step.reach, step.reach)
        taper = np.pad(np.outer(self.taper, self.taper), [(0, 0), (0, LANES - side)]).ravel()
        search = Search(strides, origins, reach, probes, step.size, cell, step.enough)
        return search, Patch(side, starts, self.noises, np.tile(taper, self.depth))


def _flat(array: np.ndarray) -> np.ndarray:
    return np.concatenate([array.ravel(), np.zeros(SPARE, np.float32)])
