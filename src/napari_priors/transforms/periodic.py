"""The periodic component of an image (Moisan 2011)."""

import numpy as np
from scipy import fft

from napari_priors.transforms.filters import frequencies


def periodic_component(image: np.ndarray) -> np.ndarray:
    """`image` less the smooth image that accounts for the jumps between its opposite borders (the last two axes)."""
    shape = image.shape[-2:]
    jumps = np.zeros_like(image)
    for view, source in ((jumps, image), (jumps.swapaxes(-1, -2), image.swapaxes(-1, -2))):
        jump = source[..., -1, :] - source[..., 0, :]
        view[..., 0, :] += jump
        view[..., -1, :] -= jump
    rows, columns = frequencies(shape)
    laplacian = 2 * np.cos(2 * np.pi * rows) + 2 * np.cos(2 * np.pi * columns) - 4
    laplacian[0, 0] = np.inf
    return image - fft.irfft2(fft.rfft2(jumps) / laplacian.astype(image.dtype), shape)
