"""What a user would pick instead. Images run from 0 to 255. Peers that are not installed are left out."""

from collections.abc import Callable
from importlib.util import find_spec

import numpy as np
from scipy import signal
from skimage import restoration

Image = np.ndarray


def _colour(image: Image) -> dict[str, int | None]:
    return {"channel_axis": -1 if image.ndim == 3 else None}


def estimated_sigma(image: Image) -> float:
    """scikit-image's estimate: the usual recipe when sigma is unknown."""
    return restoration.estimate_sigma(image, average_sigmas=True, **_colour(image))


def _nl_means(image: Image, sigma: float) -> Image:
    return restoration.denoise_nl_means(image, 5, 10, h=0.6 * sigma, sigma=sigma, preserve_range=True, **_colour(image))


def _wavelet(image: Image, sigma: float) -> Image:
    return 255 * restoration.denoise_wavelet(image / 255, sigma / 255, convert2ycbcr=image.ndim == 3, **_colour(image))


def _total_variation(image: Image, sigma: float) -> Image:
    return restoration.denoise_tv_chambolle(image, 0.75 * sigma, **_colour(image))


def _local_wiener(image: Image, sigma: float) -> Image:
    with np.errstate(divide="ignore", invalid="ignore"):
        return signal.wiener(image, (5, 5, 1)[: image.ndim], sigma**2)


def _opencv_nl_means(image: Image, sigma: float) -> Image:
    import cv2

    return cv2.fastNlMeansDenoising(image.round().clip(0, 255).astype(np.uint8), None, sigma, 7, 21)


def _bm3d(image: Image, sigma: float) -> Image:
    import bm3d

    return 255 * (bm3d.bm3d_rgb if image.ndim == 3 else bm3d.bm3d)(image / 255, sigma / 255)


def _biharmonic(image: Image, mask: Image) -> Image:
    return restoration.inpaint_biharmonic(image.astype(float), mask, **_colour(image))


def _telea(image: Image, mask: Image) -> Image:
    import cv2

    return cv2.inpaint(image, mask.astype(np.uint8), 3, cv2.INPAINT_TELEA)


def _patchmatch(image: Image, mask: Image) -> Image:
    from patchmatch import patch_match

    colour = image if image.ndim == 3 else np.dstack([image] * 3)
    filled = patch_match.inpaint(np.ascontiguousarray(colour), mask.astype(np.uint8), patch_size=3)
    return filled if image.ndim == 3 else filled[..., 0]


def _pyrtools(image: Image) -> Image:
    from pyrtools.pyramids import SteerablePyramidFreq

    return SteerablePyramidFreq(image, height=4, order=3).recon_pyr()


def _installed(*rows: tuple[str, str, Callable[..., Image]]) -> dict[str, Callable[..., Image]]:
    return {name: call for name, module, call in rows if find_spec(module)}


DENOISERS = _installed(
    ("bm3d", "bm3d", _bm3d),
    ("OpenCV NL-means", "cv2", _opencv_nl_means),
    ("scikit-image NL-means", "skimage", _nl_means),
    ("scikit-image wavelet", "pywt", _wavelet),
    ("scikit-image total variation", "skimage", _total_variation),
    ("SciPy local Wiener", "scipy", _local_wiener),
)
FILLERS = _installed(
    ("PyPatchMatch", "patchmatch", _patchmatch),
    ("OpenCV Telea", "cv2", _telea),
    ("scikit-image biharmonic", "skimage", _biharmonic),
)
PYRAMIDS = _installed(("pyrtools", "pyrtools", _pyrtools))
