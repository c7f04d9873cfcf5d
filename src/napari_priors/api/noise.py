"""Measuring noise, and adding it."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from napari_priors.engine.axes import Array, as_image, colour_count, resolve_axes
from napari_priors.engine.memory import require_memory
from napari_priors.engine.values import float_type
from napari_priors.engine.work import Progress, Work, working
from napari_priors.noise.model import NoiseModel
from napari_priors.noise.plane import PlaneNoise
from napari_priors.noise.simulation import correlated_noise


def estimate_noise(
    image: Any, axes: str | None = None, *, workers: int | None = None, progress: Progress | None = None
) -> NoiseModel:
    image = as_image(image)
    with working(workers, progress) as work:
        return resolve_noise(image, None, resolve_axes(image.shape, axes), work)


def resolve_noise(image: Array, noise: Any, axes: str, work: Work) -> NoiseModel:
    if isinstance(noise, NoiseModel):
        return noise
    if isinstance(noise, dict):
        return NoiseModel.from_dict(noise)
    if noise is None:
        key = tuple(slice(1024) if a in "YX" else n // 2 for a, n in zip(axes, image.shape, strict=True))
        detail = np.abs(np.diff(np.diff(np.asarray(image[key], float), axis=0), axis=1))
        detail = detail[np.isfinite(detail)]
        noise = np.median(detail) / 1.349 if detail.size else 0
    if not np.all(np.asarray(noise) >= 0):
        raise ValueError(f"noise must be a sigma of 0 or more; got {noise!r}")
    return NoiseModel(tuple((PlaneNoise.white(float(sigma)),) for sigma in np.atleast_1d(noise)))


NOISE_KINDS = ("white", "poisson-gaussian", "correlated")


def add_noise(
    image: Any,
    kind: str = "white",
    *,
    sigma: float = 10.0,
    gain: float = 1.0,
    offset: float = 0.0,
    width: float | tuple[float, float] = 1.0,
    axes: str | None = None,
    rng: int | np.random.Generator | None = 0,
) -> np.ndarray:
    """A copy of `image` with simulated noise, in floating point, neither rounded nor clipped. Alpha is kept.

    Parameters
    ----------
    kind
        "white": Gaussian noise. "poisson-gaussian": shot noise, and white read noise. "correlated": blurred noise.
    sigma
        The standard deviation of the Gaussian noise, in the image's units.
    gain, offset
        For "poisson-gaussian": the image's units per photon, and its value in the dark.
    width
        For "correlated": the blur's standard deviation in pixels, or one along Y and one along X.
    """
    image = as_image(image)
    axes = resolve_axes(image.shape, axes)
    if kind not in NOISE_KINDS:
        raise ValueError(f"unknown kind of noise {kind!r}; the choices are {', '.join(NOISE_KINDS)}")
    widths = dict(zip("YX", np.broadcast_to(width, 2), strict=True))
    if not (0 <= sigma < np.inf and 0 < gain < np.inf and np.isfinite(offset)):
        raise ValueError(f"need sigma of 0 or more, gain above 0 and a finite offset; got {sigma}, {gain} and {offset}")
    if not all(0 <= value <= 100 for value in widths.values()):
        raise ValueError(f"width must be from 0 to 100 pixels; got {width}")
    require_memory(32 * prod(image.shape), "adding noise", "add it to a part of the image")
    generator = np.random.default_rng(rng)
    result = np.array(image[...], float_type(image.dtype))
    values = result[tuple(slice(colour_count(image.shape, axes) if a == "S" else None) for a in axes)]
    if kind == "poisson-gaussian":
        photons = np.maximum(np.nan_to_num((values.astype(float) - offset) / gain, posinf=0), 0)
        values += gain * (generator.poisson(photons) - photons)
    blur = [widths.get(a, 0) if kind == "correlated" else 0 for a in axes]
    values += sigma * correlated_noise(values.shape, blur, generator)
    return result
