"""The shape of each cell's histograms. Noise is nearly Gaussian and texture is not, but too subtly to learn fast."""

from __future__ import annotations

import numpy as np

from napari_priors.engine.jit import fast_kernel

# The noise gauge answers for each cell of this many pixels a side.
CELL = 8
RESPONSES = 9
_REACH = 2


def cell_statistics(planes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each cell of (images, rows, columns): contrasts, which scale with the image, and shapes, which do not.

    The shapes are the skew and two measures of kurtosis of some filters' responses, and the cell's relative brightness.
    """
    count, rows, columns = planes.shape
    levels = planes.reshape(count, rows // CELL, CELL, columns).sum(axis=2).reshape(count, rows // CELL, -1, CELL)
    levels = levels.sum(axis=3) / CELL**2
    padded = np.pad(planes, ((0, 0), (_REACH, _REACH), (_REACH, _REACH)), "reflect")
    first, second, third, fourth = _moments(padded, levels)
    spread = np.sqrt(second + 1e-6)
    skew = third / spread**3
    kurtosis = np.log(fourth / spread**4 + 1) - np.log(4)
    sparseness = np.sqrt(2 / np.pi) - first / spread

    around = np.pad(levels, ((0, 0), (1, 1), (1, 1)), "reflect")
    bends = [np.diff(around[:, :, 1:-1], 2, axis=1), np.diff(around[:, 1:-1], 2, axis=2)]
    contrasts = np.concatenate([spread, np.hypot(*bends)[..., None]], axis=3)
    brightness = levels - levels.mean(axis=(1, 2), keepdims=True)
    brightness /= brightness.std(axis=(1, 2), keepdims=True) + 1
    shapes = np.concatenate([2 * skew.clip(-3, 3), 4 * kurtosis, 12 * sparseness, brightness[..., None]], axis=3)
    return contrasts.astype(np.float32), shapes.astype(np.float32)


def window_statistics(contrasts: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """For each image, what `cell_statistics` shows too faintly in one cell: (images, 1, 1, statistics).

    These are the mean shapes, how much each contrast varies, and how it goes with brightness.
    """
    logarithms = np.log(contrasts + 1e-3)
    logarithms -= logarithms.mean(axis=(1, 2), keepdims=True)
    shapes, brightness = shapes[..., :-1], shapes[..., -1:]
    terms = np.concatenate([shapes, 4 * np.square(logarithms), 2 * logarithms * brightness], axis=3)
    return np.arcsinh(4 * terms.mean(axis=(1, 2), keepdims=True))


@fast_kernel
def _moments(padded: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The mean magnitude, square, cube and fourth power of each response, in each cell."""
    count, rows, columns = levels.shape
    moments = np.zeros((4, count, rows, columns, RESPONSES))
    responses = np.empty((RESPONSES, CELL * CELL), np.float32)
    for image in range(count):
        plane = padded[image]
        for row in range(rows):
            for column in range(columns):
                for pixel in range(CELL * CELL):
                    y = CELL * row + pixel // CELL + _REACH
                    x = CELL * column + pixel % CELL + _REACH
                    centre = plane[y, x]
                    near = plane[y - 1, x] + plane[y + 1, x] + plane[y, x - 1] + plane[y, x + 1]
                    far = plane[y - 2, x] + plane[y + 2, x] + plane[y, x - 2] + plane[y, x + 2]
                    responses[0, pixel] = centre - levels[image, row, column]
                    responses[1, pixel] = centre - near / 4
                    responses[2, pixel] = (centre + near) / 5 - far / 4
                    responses[3, pixel] = centre - plane[y, x + 1]
                    responses[4, pixel] = centre - plane[y + 1, x]
                    responses[5, pixel] = centre - plane[y + 1, x + 1]
                    responses[6, pixel] = centre - plane[y + 1, x - 1]
                    responses[7, pixel] = plane[y, x - 2] - plane[y, x + 2]
                    responses[8, pixel] = plane[y - 2, x] - plane[y + 2, x]
                for response in range(RESPONSES):
                    first = second = third = fourth = 0.0
                    for pixel in range(CELL * CELL):
                        value = np.float64(responses[response, pixel])
                        first += abs(value)
                        second += value**2
                        third += value**3
                        fourth += value**4
                    for order, total in enumerate((first, second, third, fourth)):
                        moments[order, image, row, column, response] = total / CELL**2
    return moments
