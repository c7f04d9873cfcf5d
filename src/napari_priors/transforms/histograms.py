"""Giving values another histogram, or colours another distribution, while moving them as little as possible."""

import numpy as np

from napari_priors.engine.cache import cached_arrays
from napari_priors.engine.work import Work

# The fractions at which a histogram is kept as quantiles. They crowd towards the tails, where bands are sparse.
LEVELS = (1 - np.cos(np.pi * (np.arange(257) + 0.5) / 257)) / 2


@cached_arrays
def even_levels(count: int) -> np.ndarray:
    """The fraction of `count` sorted values that lies below each."""
    return (np.arange(count) + 0.5) / count


def quantiles(values: np.ndarray) -> np.ndarray:
    """The histogram of `values`, as its quantiles at `LEVELS`."""
    return np.interp(LEVELS, even_levels(values.size), np.sort(values, axis=None))


def spread(ordered: np.ndarray, count: int, levels: np.ndarray | None = None) -> np.ndarray:
    """`count` sorted values with the histogram of `ordered`: quantiles at `levels`, or by default a sorted sample."""
    return np.interp(even_levels(count), even_levels(len(ordered)) if levels is None else levels, ordered)


def by_rank(values: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """The sorted values `ordered`, arranged so that they rank as `values` do."""
    arranged = np.empty(values.size, values.dtype)
    arranged[np.argsort(values, axis=None)] = ordered
    return arranged.reshape(values.shape)


def match_colours(
    image: np.ndarray, colours: np.ndarray, rng: np.random.Generator, work: Work, rounds: int
) -> np.ndarray:
    """`image` (channels, ...) with the joint distribution of `colours` (channels, count).

    Each round matches histograms along random orthogonal directions (Pitié, Kokaram and Dahyot 2005). One channel
    needs one round.
    """
    pixels = image.reshape(len(image), -1)
    for _ in range(rounds if len(image) > 1 else 1):
        turn = np.linalg.qr(rng.standard_normal((len(image), len(image)))).Q.astype(image.dtype)
        pairs = zip(turn @ pixels, np.sort(turn @ colours), strict=True)
        pixels = turn.T @ np.array(work.map(lambda pair: by_rank(pair[0], spread(pair[1], pair[0].size)), pairs))
    return pixels.reshape(image.shape)
