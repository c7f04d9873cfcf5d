"""Small exemplars for the tests of the image models."""

import numpy as np
from scipy import ndimage
from skimage import data

import napari_priors as priors

KINDS = ["pixel", "gaussian", "wavelet-marginal", "gsm", "wavelet-joint", "patch"]
# Enough to run every line, where quality is not what is tested.
QUICK = {
    "wavelet-marginal": {"iterations": 2, "orientations": 3},
    "gsm": {"iterations": 2, "orientations": 2},
    "wavelet-joint": {"iterations": 3, "orientations": 2},
    "patch": {"method": "quilting"},
}


def gravel(rows=48, columns=None):
    return data.gravel()[: 2 * rows : 2, : 2 * (columns or rows) : 2].copy()


def three_inks(side=64):
    """Blobs of red, green and blue: a mixture of them, or grey, is a false colour."""
    fields = ndimage.gaussian_filter(np.random.default_rng(0).standard_normal((3, side, side)), 2, axes=(1, 2))
    return np.array([[220, 30, 30], [30, 220, 30], [30, 30, 220]], np.uint8)[fields.argmax(axis=0)]


def tinted(side=48):
    grey = gravel(side).astype(float)
    return np.dstack([grey, 0.5 * grey + 0.3 * grey.T, 200 - 0.6 * grey]).astype(np.uint8)


def quick_fit(image, kind, **options):
    return priors.fit(image, kind, **QUICK.get(kind, {}) | options)


def quick_sample(image, kind, shape=None, **options):
    return priors.synthesize(image, kind, shape, **QUICK.get(kind, {}) | options)
