"""Reads the bounded, fixed part of an image on which its noise is measured."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from math import prod

import numpy as np

from napari_priors.engine.axes import Array, colour_count
from napari_priors.engine.work import Work

MOST_PIXELS = 1 << 20
MOST_PLANES = 8
WINDOW = 256

Place = dict[int, int]
Window = tuple[slice, slice]


def spread_out(count: int, most: int) -> list[int]:
    """Up to `most` indices below `count`, from the middle on, in steps that share no rhythm with interleaved data."""
    if count <= most:
        return list(range(count))
    golden = (0.5 + np.arange(4 * most) * (np.sqrt(5) - 1) / 2) % 1
    return list(dict.fromkeys((golden * count).astype(int).tolist()))[:most]


@dataclass(frozen=True, eq=False)
class Sampler:
    """`frames` is the axis along which one scene repeats. `flat` is a mask over rows and columns."""

    image: Array
    axes: str
    work: Work
    frames: int | None = None
    flat: np.ndarray | None = None

    def lengths(self, letters: str) -> dict[int, int]:
        """The length of each axis that has one of these letters."""
        return {axis: self.image.shape[axis] for axis, letter in enumerate(self.axes) if letter in letters}

    def read(self, planes: Sequence[int], channel: int) -> dict[str, np.ndarray]:
        """The arguments of `estimate_plane` for these `Q` planes, given by flat index, of one channel."""
        unrelated, related = self.lengths("Q"), self.lengths("TZ")
        if self.frames is not None:
            unrelated.pop(self.frames, None)
            related[self.frames] = self.image.shape[self.frames] - 1
        depth = prod(related.values())
        places = [
            dict.fromkeys(self.lengths("C"), channel)
            | _place(planes[index // depth], unrelated)
            | _place(index % depth, related)
            for index in spread_out(len(planes) * depth, MOST_PLANES)
        ]
        parts = self._parts(places)
        sample = {"windows": np.stack([self._window(place, window) for place, window in parts], axis=1)}
        if (axis := self.frames) is not None:
            later = [self._window(place | {axis: place[axis] + 1}, window) for place, window in parts]
            sample["repeats"] = np.stack(later, axis=1)
        if self.flat is not None:
            sample["flat"] = np.stack([self.flat[window] for _, window in parts])
        return sample

    def _parts(self, places: list[Place]) -> list[tuple[Place, Window]]:
        rows, columns = (self.image.shape[self.axes.index(letter)] for letter in "YX")
        if rows * columns * min(len(places), 4) <= MOST_PIXELS:
            return [(place, (slice(None), slice(None))) for place in places[: MOST_PIXELS // (rows * columns)]]
        tops, lefts = ([*range(0, side - WINDOW, WINDOW), max(side - WINDOW, 0)] for side in (rows, columns))
        count = MOST_PIXELS // WINDOW**2
        if self.flat is None:
            corners = [divmod(index, len(lefts)) for index in spread_out(len(tops) * len(lefts), count)]
        else:
            corners = list(product(range(len(tops)), range(len(lefts))))
        windows = [(slice(tops[y], tops[y] + WINDOW), slice(lefts[x], lefts[x] + WINDOW)) for y, x in corners]
        if self.flat is not None:
            marked = np.array([np.count_nonzero(self.flat[window]) for window in windows])
            windows = [windows[index] for index in np.argsort(-marked, kind="stable")[:count]]
        count = min(count, len(places) * len(windows))
        return [
            (places[(turn + turn // len(windows)) % len(places)], windows[turn % len(windows)]) for turn in range(count)
        ]

    def _window(self, place: Place, window: Window) -> np.ndarray:
        """As (colours, rows, columns) in float64, with NaN for whatever is not finite."""
        self.work.check()
        spans = dict(zip("YX", window, strict=True), S=slice(colour_count(self.image.shape, self.axes)))
        key = tuple(place[axis] if axis in place else spans[letter] for axis, letter in enumerate(self.axes))
        kept = [letter for letter in self.axes if letter in spans]
        values = np.asarray(self.image[key]).transpose([kept.index(letter) for letter in "SYX" if letter in kept])
        values = np.array(values, np.float64, order="C", ndmin=3)
        values[np.isinf(values)] = np.nan
        return values


def _place(index: int, lengths: dict[int, int]) -> Place:
    return dict(zip(lengths, map(int, np.unravel_index(index, tuple(lengths.values()))), strict=True))
