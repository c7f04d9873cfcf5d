"""Filling costs what is marked: 500 specks on 24 megapixels, against scratches and specks on 384 x 384 pixels."""

from statistics import median
from timeit import repeat

import numpy as np
import skimage.data
from scipy import ndimage
from skimage.draw import bezier_curve, disk

import napari_priors as priors


def specks(shape: tuple[int, int], count: int, rng: np.random.Generator) -> np.ndarray:
    mask = np.zeros(shape, bool)
    for centre in rng.random((count, 2)) * shape:
        mask[disk(centre, rng.uniform(2, 6), shape=shape)] = True
    return mask


def scratches(shape: tuple[int, int], count: int, rng: np.random.Generator) -> np.ndarray:
    """Curves 3 to 7 pixels wide."""
    mask = np.zeros(shape, bool)
    for _ in range(count):
        clear = np.ones(shape, bool)
        clear[bezier_curve(*rng.integers(0, shape, (3, 2)).ravel(), weight=1, shape=shape)] = False
        mask |= ndimage.distance_transform_edt(clear) <= rng.uniform(1, 3)
    return mask


def seconds(image: np.ndarray, mask: np.ndarray) -> float:
    """The median of five runs, after one that compiles."""
    return median(repeat(lambda: priors.inpaint(image, mask), number=1, repeat=6)[1:])


if __name__ == "__main__":
    rng, photograph = np.random.default_rng(0), skimage.data.astronaut()
    scan = np.pad(photograph, [(0, 4000 - 512), (0, 6000 - 512), (0, 0)], "symmetric")
    small = seconds(photograph[:384, :384], scratches((384, 384), 5, rng) | specks((384, 384), 30, rng))
    large = seconds(scan, specks((4000, 6000), 500, rng))
    print(f"5 scratches and 30 specks, 384 x 384: {small:.3f} s")
    print(f"500 specks, 4000 x 6000: {large:.3f} s, {large / small:.1f} times as long")
