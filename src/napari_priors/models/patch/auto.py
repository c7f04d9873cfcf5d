"""The default fill: interpolated structure under borrowed grain for thin holes, patches for wide ones."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from napari_priors.engine.work import Work
from napari_priors.models.holes import Fill, Scene
from napari_priors.models.membrane import interpolate
from napari_priors.models.patch import multiscale

THIN_DEPTH = 8
STIFFNESS = 4.0
GRAIN_SIZE = 1.5
SPLINE_SHARE = 0.5


def fill(scene: Scene, rng: np.random.Generator, work: Work, *, patch_size: multiscale.PatchSize = 7) -> Fill:
    """Fill with patches; in a thin hole, move their coarse structure towards a spline through the rim."""
    patches = multiscale.fill(scene, rng, work, patch_size=patch_size)
    if scene.depth > THIN_DEPTH:
        return patches
    change = np.zeros_like(scene.values)
    change[scene.hole] = interpolate(scene.values, scene.hole, scene.known, STIFFNESS, work) - patches.values
    coarse = ndimage.gaussian_filter(change, GRAIN_SIZE, axes=(0, 1))[scene.hole]
    return Fill(patches.values + SPLINE_SHARE * coarse, patches.origins)
