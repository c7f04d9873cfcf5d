"""Cuts an exemplar to where its opposite edges agree.

A weave that is cut in mid-period has a light row along one edge and a dark one along the other. Made periodic as it
is, it gets a slope of light that it never had, and its samples come out blotchy.
"""

from __future__ import annotations

import numpy as np

from napari_priors.transforms.periodic import periodic_component

MOST_TRIMMED = 1 / 8  # Of a side, at each end.
MOST_LINES = 128
LEEWAY = 0.1  # Of a pattern's like steps, that at the edge may be the largest by chance.
WORTHWHILE = 0.5  # The squared jump between the edges must fall to this share.


def made_periodic(image: np.ndarray) -> np.ndarray:
    """A (channels, rows, columns) image that wraps around: trimmed if that helps, and with any jumps left removed."""
    image = trimmed_to_wrap(image)
    if _rows_wrap(image) and _rows_wrap(image.swapaxes(1, 2)):
        return image
    return periodic_component(image)


def trimmed_to_wrap(image: np.ndarray) -> np.ndarray:
    """A part of a (channels, rows, columns) image, which is the whole unless that wraps around much worse."""
    return _rows_trimmed(_rows_trimmed(image).swapaxes(1, 2)).swapaxes(1, 2)


def _rows_wrap(image: np.ndarray) -> bool:
    """Whether the jump from the last row to the first is hardly larger than some between two rows inside."""
    jumps = np.square(image - np.roll(image, 1, axis=1), dtype=float).sum(axis=(0, 2))
    return bool(jumps[0] <= (1 + LEEWAY) * jumps[1:].max(initial=0))


def _rows_trimmed(image: np.ndarray) -> np.ndarray:
    height = image.shape[1]
    count = min(int(MOST_TRIMMED * height), MOST_LINES)
    if count == 0 or _rows_wrap(image):
        return image
    first, last = (
        each.swapaxes(0, 1).reshape(count, -1).astype(float) for each in (image[:, :count], image[:, -count:])
    )
    jumps = np.add.outer(np.vecdot(first, first), np.vecdot(last, last)) - 2 * first @ last.T
    if jumps.min() >= WORTHWHILE * jumps[0, -1]:
        return image
    top, bottom = np.unravel_index(jumps.argmin(), jumps.shape)
    return image[:, top : height - count + bottom]  # The row that repeats the first is left out.
