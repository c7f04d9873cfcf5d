"""Cuts a tile into the parts that a denoiser takes in one call: some planes, in colours that share their noise."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from napari_priors.api.denoising.stacking import Stacking
from napari_priors.engine.axes import colour_count
from napari_priors.engine.tiles import Region, relative
from napari_priors.noise.model import Colours, NoiseModel
from napari_priors.noise.plane import PlaneNoise


class Batch(NamedTuple):
    samples: slice
    row: int  # Along the stack's second axis.
    planes: list[int]
    model: PlaneNoise


@dataclass(frozen=True)
class Batching:
    noise: NoiseModel
    shape: tuple[int, ...]
    axes: str
    stacking: Stacking

    def by_sample(self, tile: np.ndarray) -> np.ndarray:
        """A view as (samples, planes across, planes along, rows, columns); a tile's other axes have length 1."""
        samples = self.axes.index("S") if "S" in self.axes else None
        kept = [samples, self.stacking.across, self.stacking.along, self.axes.index("Y"), self.axes.index("X")]
        order = [axis for axis in kept if axis is not None]
        shape = [1 if axis is None else tile.shape[axis] for axis in kept]
        return np.moveaxis(tile, order, range(len(order))).reshape(shape)

    def groups(self, depth: int, region: Region, block: Region) -> Iterator[list[Batch]]:
        """The batches that share each noise model, in a tile that is `depth` planes deep.

        They hold the block's planes, in runs that do not depend on how many the block holds.
        """
        along, together = self.stacking.along, self.stacking.together
        own = [range(part.start, part.stop) for part in relative(block, region)]
        rows, planes = (range(1) if axis is None else own[axis] for axis in (self.stacking.across, along))
        if together is None:
            yield from _by_colours(self._noises(region, 0), [(0, range(depth))])
            return
        runs: dict[Colours, list[tuple[int, Sequence[int]]]] = defaultdict(list)
        for row, start in product(rows, planes[::together]):
            alike = defaultdict(list)
            for plane in range(start, min(start + together, planes.stop)):
                alike[self._noises(region, plane)].append(plane)
            for noises, members in alike.items():
                runs[noises].append((row, members))
        for noises, each in runs.items():
            yield from _by_colours(noises, each)

    def _noises(self, region: Region, plane: int) -> Colours:
        """The noise of this one of a tile's planes."""
        starts = [part.start + plane * (axis == self.stacking.along) for axis, part in enumerate(region)]
        number = 0
        for letter, start, length in zip(self.axes, starts, self.shape, strict=True):
            number = number * length + start if letter == "Q" else number
        channel = starts[self.axes.index("C")] if "C" in self.axes else 0
        return self.noise.select(number, channel, colour_count(self.shape, self.axes))


def _by_colours(noises: Colours, runs: Sequence[tuple[int, Sequence[int]]]) -> Iterator[list[Batch]]:
    first = 0
    for model in noises:
        samples = slice(first, first := first + model.count)
        if model.spectra or model.adaptive:
            yield [Batch(samples, row, list(planes), model) for row, planes in runs]
