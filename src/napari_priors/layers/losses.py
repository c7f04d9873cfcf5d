"""The map of where denoising removed more than noise."""

from __future__ import annotations

from collections.abc import Iterable
from math import prod
from typing import Any

import dask.array as da
import numpy as np
from napari.layers import Image
from napari.utils.colormaps import Colormap

from napari_priors.api.assessment import lost_signal as losses
from napari_priors.api.assessment.pixel_noise import noises_in, samples_of
from napari_priors.api.noise import NoiseLike, resolve_noise
from napari_priors.engine.lazy_array import LazyArray
from napari_priors.engine.memory import require_memory
from napari_priors.engine.tiles import Region, extent, relative
from napari_priors.engine.work import Progress, Work, working
from napari_priors.files.lazy import grid
from napari_priors.layers.calibration import layer_axes, measurable
from napari_priors.layers.geometry import finest, in_memory, require_image
from napari_priors.layers.parts import matching_region
from napari_priors.layers.provenance import carried, model_of, record_of
from napari_priors.layers.results import result_layer
from napari_priors.noise.model import NoiseModel
from napari_priors.noise.plane import PlaneNoise

BLOCK_SIDE = 1024
LIMITS = (losses.SIGNIFICANT, 2 * losses.SIGNIFICANT)
# Clear up to the lower limit, then yellow to red.
MARKING = Colormap([(1, 1, 0, 0), (1, 1, 0, 0.8), (1, 0, 0, 0.9)], controls=[0, 0.05, 1], name="lost signal")


def lost_signal(
    source: Image,
    denoised: Image,
    *,
    noise: NoiseLike | Image = None,
    axes: str | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Image:
    """A map of where more was removed from `source` than its noise explains, in standard deviations.

    Each plane's removed part is pooled over windows of a few sizes, and compared with what the noise model allows
    there. Noise alone gives 1 to 2, and passes 4 at a few pixels in ten thousand. The layer is clear below 4, and runs
    from yellow to red at 8. What was too faint to be told from noise in its own plane cannot show.

    Parameters
    ----------
    source, denoised
        An image and its denoised copy, which may come from any program.
    noise
        As for `denoise`. By default the model that `denoised` carries; without one it is measured on `source`.
    axes
        As for `denoise`. By default those that `denoised` was made with.
    workers, progress
        As for `denoise`.

    Returns
    -------
    Image
        The map, which lies on `denoised`. Where it shows, lower the `strength`, or trust only the raw data.

    Examples
    --------
    A result from which a spot has vanished:

    >>> scene = np.zeros((64, 64))
    >>> scene[30:34, 30:34] = 50
    >>> noisy = Image(priors.add_noise(scene, sigma=10))
    >>> lost = layers.lost_signal(noisy, Image(np.zeros((64, 64))), noise=10).data
    >>> print(lost[32, 32] > 4, lost[8, 8] > 4)
    True False
    """
    require_image(source)
    require_image(denoised)
    record = record_of(denoised)
    region = matching_region(source, denoised)
    if record.get("calibrated"):
        raise ValueError(f"{denoised.name!r} holds calibrated values, and its source stored ones; denoise a part of it")
    is_ours = record.get("operation") == "denoise"
    axes = layer_axes(source, axes or (record["axes"] if is_ours else None))
    if noise is None and is_ours:
        noise = model_of(denoised)
    with working(workers, progress) as work:
        measuring, mapping = work.split(1, 3)
        lost = _LostSignal(
            source, denoised, region, axes, resolve_noise(measurable(source), carried(noise), axes, measuring)
        )
        data: Any = lost.array(mapping) if in_memory(finest(denoised)) else lost.lazy()
    look: dict[str, Any] = {"colormap": MARKING, "contrast_limits": LIMITS, "gamma": 1.0, "opacity": 1.0, "rgb": False}
    look |= {"blending": "translucent_no_depth", "rendering": "mip"}
    data = data.max(axis=-1) if source.rgb else data
    return result_layer(denoised, data, "lost signal", {"operation": "lost signal"}, **look)


def lost_in_plane(
    noisy: np.ndarray, denoised: np.ndarray, noises: Iterable[tuple[slice, PlaneNoise]], rounded: bool, work: Work
) -> np.ndarray:
    """The largest loss among the (samples, rows, columns) of one plane."""
    maps = [losses.lost_signal(noisy[samples], denoised[samples], noise, rounded, work) for samples, noise in noises]
    return np.max(maps, axis=0)


class _LostSignal:
    """The map in blocks, with the result's shape. The colours of a pixel share one value."""

    def __init__(self, source: Image, denoised: Image, region: Region, axes: str, noise: NoiseModel) -> None:
        self._before, self._after = measurable(source), finest(denoised)
        self._region = region
        self._axes = axes
        self._noise = noise
        self._shape = extent(region)
        self._block = tuple(BLOCK_SIDE if letter in "YXS" else 1 for letter in axes)

    def array(self, work: Work) -> np.ndarray:
        require_memory(4 * prod(self._shape), "the map of lost signal", "denoise a part of the image")
        result = np.empty(self._shape, np.float32)

        def fill(block: Region, part: Work) -> None:
            result[block] = self._read(block, part)

        work.map_parts(fill, grid(self._shape, self._block))
        return result

    def lazy(self) -> da.Array:
        def read(block: Region) -> np.ndarray:
            with working(1) as work:
                return self._read(block, work)

        blocks = LazyArray(self._shape, np.float32, read)
        return da.from_array(blocks, self._block, name=False, meta=np.empty((0,) * blocks.ndim, np.float32))

    def _read(self, wanted: Region, work: Work) -> np.ndarray:
        reaches = [
            losses.REACH if letter in "YX" else size * (letter == "S")
            for letter, size in zip(self._axes, self._shape, strict=True)
        ]
        outer = tuple(
            slice(max(part.start - reach, 0), min(part.stop + reach, size))
            for part, reach, size in zip(wanted, reaches, self._shape, strict=True)
        )
        moved = tuple(slice(a.start + b.start, a.stop + b.start) for a, b in zip(outer, self._region, strict=True))
        noisy, denoised = samples_of(self._before[moved], self._axes), samples_of(self._after[outer], self._axes)
        noises = noises_in(self._noise, self._before.shape, self._axes, moved)
        lost = lost_in_plane(noisy, denoised, noises, self._after.dtype.kind != "f", work)
        plane = lost if self._axes.index("Y") < self._axes.index("X") else lost.T
        others = [axis for axis, letter in enumerate(self._axes) if letter not in "YX"]
        return np.broadcast_to(np.expand_dims(plane, others), extent(outer))[relative(wanted, outer)]
