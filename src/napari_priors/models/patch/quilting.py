"""Image quilting (Efros and Freeman 2001): blocks of the exemplar, joined along the seams where they differ least."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from napari_priors.engine.jit import fast_kernel
from napari_priors.engine.work import Work

OVERLAP_SHARE = 0.25
TRIED = 2048  # Blocks drawn at random and compared. An exemplar with no more is searched whole.
CLIMBED = 12  # The best of them are then slid to their nearest best place.
REUSE_PENALTY = 0.15


def quilt(
    exemplar: np.ndarray,
    usable: np.ndarray,
    shape: tuple[int, int],
    rng: np.random.Generator,
    work: Work,
    block: int,
    tolerance: float,
    tileable: bool,
    show: Callable[[np.ndarray], None],
) -> np.ndarray:
    """Each pixel's origin, as a flat index into the plane of the (channels, rows, columns) exemplar."""
    allowed, side = _whole_blocks(usable, min(block, max(min(shape) // 2, 1)) if tileable else block)
    values = np.moveaxis(exemplar, 0, -1).astype(np.float64)
    values = np.ascontiguousarray((values - values.min()) / (np.ptp(values) or 1), np.float32)
    pixels, width = values.reshape(usable.size, -1), usable.shape[1]
    places, within = np.flatnonzero(allowed), np.arange(side)[:, None] * width + np.arange(side)
    (tops, height), (lefts, length) = (_starts(size, side, tileable) for size in shape)
    origins = np.full((height, length), -1)
    # How often blocks around each corner were taken. Without a penalty, the blandest would be taken again and again.
    uses = np.zeros(usable.shape, np.float32)
    for done, top in enumerate(tops, 1):
        for left in lefts:
            at = np.ix_(np.arange(top, top + side) % height, np.arange(left, left + side) % length)
            old = origins[at]
            rims, target = _rims(old < 0), pixels[old]
            tried = places if len(places) <= TRIED else places[np.sort(rng.integers(len(places), size=TRIED))]
            onward = [old[corner] - within[corner] for corner in ((0, side // 2), (side // 2, 0)) if old[corner] >= 0]
            onward = [place for place in onward if 0 <= place < allowed.size and allowed.flat[place]]
            penalty = REUSE_PENALTY / (1 + done * len(lefts) * side**2 / len(places))
            place = _choose(values, target, rims, tried, onward, allowed, uses.ravel(), penalty, tolerance, rng)
            new = place + within
            origins[at] = np.where(_inside_seams(np.square(pixels[new] - target).sum(axis=2), rims), new, old)
            row, column = divmod(place, width)
            uses[
                max(row - side // 2, 0) : row + side // 2 + 1, max(column - side // 2, 0) : column + side // 2 + 1
            ] += 1
            work.check()
        work.report(done / len(tops))
        show(origins)
    return origins


def _whole_blocks(usable: np.ndarray, side: int) -> tuple[np.ndarray, int]:
    """The top left corners of the usable blocks, and their side: less than asked if there would be little choice."""
    side = min(side, *usable.shape)
    while True:
        corners = ndimage.minimum_filter(usable, side, mode="constant", origin=-(side // 2))
        if np.count_nonzero(corners) >= np.count_nonzero(usable) / 16:
            return corners, side
        side = side * 4 // 5


def _starts(size: int, side: int, tileable: bool) -> tuple[np.ndarray, int]:
    """Where blocks start along an axis, and the length that they cover."""
    overlap = int(side * OVERLAP_SHARE + 0.5)
    if tileable:
        count = -(-size // (side - overlap))
        return np.arange(count) * size // count, size
    starts = np.arange(0, max(size - overlap, 1), side - overlap)
    return starts, starts[-1] + side


def _rims(empty: np.ndarray) -> np.ndarray:
    """How far earlier blocks reach into this one from the top, bottom, left and right."""
    rows, columns = empty.any(axis=1), empty.any(axis=0)
    if not rows.any():
        return np.array([len(rows), 0, 0, 0])
    return np.array([rows.argmax(), rows[::-1].argmax(), columns.argmax(), columns[::-1].argmax()])


def _choose(
    values: np.ndarray,
    target: np.ndarray,
    rims: np.ndarray,
    tried: np.ndarray,
    onward: list[int],
    allowed: np.ndarray,
    uses: np.ndarray,
    penalty: float,
    tolerance: float,
    rng: np.random.Generator,
) -> int:
    """A block whose overlap error is within the tolerance of the least."""
    width = values.shape[1]
    around = np.array([-width - 1, -width, -width + 1, -1, 0, 1, width - 1, width, width + 1])

    def errors_of(places: np.ndarray) -> np.ndarray:
        return overlap_errors(values, target, rims, places) * (1 + penalty * uses[places])

    if not rims.any():
        return rng.choice(tried)
    errors = errors_of(tried)
    if len(tried) == TRIED:
        tried = tried[np.argpartition(errors, CLIMBED)[:CLIMBED]]
        for step in (2, 2, 1, 1):
            near = np.clip(tried[:, None] + step * around, 0, allowed.size - 1)
            near = np.where(allowed.flat[near], near, tried[:, None])
            tried = near[np.arange(CLIMBED), errors_of(near.ravel()).reshape(near.shape).argmin(axis=1)]
        errors = errors_of(tried)
    # A neighbour's own continuation fits perfectly. If it set the standard, the exemplar would be copied whole.
    fresh = ~np.isin(tried, (np.array(onward, int)[:, None] + around))
    limit = (1 + tolerance) * errors[fresh].min(initial=np.inf)
    tried = np.unique(np.concatenate([tried[errors <= limit], onward]).astype(np.int64))
    return rng.choice(tried[errors_of(tried) <= limit])


def _inside_seams(difference: np.ndarray, rims: np.ndarray) -> np.ndarray:
    """Which pixels the new block keeps: those within the cheapest path along each rim."""
    inside = np.ones(difference.shape, bool)
    for turns, rim in zip((1, 3, 0, 2), rims, strict=True):
        if rim:
            path = cheapest_path(np.rot90(difference, turns)[:, :rim].copy())
            np.rot90(inside, turns)[:, :rim] &= np.arange(rim) >= path[:, None]
    return inside


@fast_kernel
def overlap_errors(values: np.ndarray, target: np.ndarray, rims: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The summed squared difference over the rims, for the block at each place."""
    side, channels = target.shape[0], target.shape[2]
    flat, wanted, length = values.reshape(-1), target.reshape(-1), side * channels
    errors = np.empty(len(places), np.float32)
    for index in range(len(places)):
        error = np.float32(0)
        for row in range(side):
            ours, theirs = flat[(places[index] + row * values.shape[1]) * channels :], wanted[row * length :]
            whole = row < rims[0] or row >= side - rims[1]
            for i in range(length if whole else rims[2] * channels):
                error += (ours[i] - theirs[i]) ** 2
            for i in range(length if whole else length - rims[3] * channels, length):
                error += (ours[i] - theirs[i]) ** 2
        errors[index] = error
    return errors


@fast_kernel
def cheapest_path(cost: np.ndarray) -> np.ndarray:
    """For each row, the column of the connected path from top to bottom of least total cost. Overwrites `cost`."""
    rows, last = cost.shape[0], cost.shape[1] - 1
    for row in range(rows - 2, -1, -1):
        for x in range(last + 1):
            cost[row, x] += min(cost[row + 1, max(x - 1, 0)], cost[row + 1, x], cost[row + 1, min(x + 1, last)])
    path = np.empty(rows, np.int64)
    low, high = 0, last
    for row in range(rows):
        best = low
        for x in range(low + 1, high + 1):
            if cost[row, x] < cost[row, best]:
                best = x
        path[row] = best
        low, high = max(best - 1, 0), min(best + 1, last)
    return path
