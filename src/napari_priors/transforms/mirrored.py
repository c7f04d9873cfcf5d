"""A plane made fit for a circular pyramid: mirrored at its edges, to a size that the FFT is quick at."""

from __future__ import annotations

import numpy as np
from scipy import fft

from napari_priors.transforms.filters import level_shapes

MARGIN = 12
MOST_SCALES = 5


class Mirrored:
    """`spectrum` is that of the padded plane less its mean; `shapes` has the grid of each scale, finest first."""

    def __init__(self, plane: np.ndarray) -> None:
        widths = [(MARGIN, fft.next_fast_len(side + 2 * MARGIN, real=True) - side - MARGIN) for side in plane.shape]
        padded = np.pad(plane - plane.mean(), widths, "symmetric")
        self.spectrum = fft.rfft2(padded, norm="ortho")
        self.shapes = level_shapes(padded.shape, min(min(padded.shape).bit_length() - 3, MOST_SCALES))
        self._inside = tuple(slice(MARGIN, MARGIN + side) for side in plane.shape)

    def pixels(self, spectrum: np.ndarray) -> np.ndarray:
        """What a spectrum on the finest grid comes to on the plane's own pixels."""
        return fft.irfft2(spectrum, self.shapes[0], norm="ortho")[self._inside]
