"""The default fill: interpolated structure under borrowed grain for thin holes, patches for wide ones."""

from __future__ import annotations

import numpy as np

from napari_priors.engine.work import Work
from napari_priors.models.holes import Fill, Scene
from napari_priors.models.membrane import interpolate
from napari_priors.models.patch import multiscale
from napari_priors.models.patch.grain import bell, local_means, restore_grain
from napari_priors.models.patch.seams import hide_seams

THIN_DEPTH = 8
STIFFNESS = 4.0
GRAIN_SIZE = 1.5
SPLINE_SHARE = 0.5


def fill(scene: Scene, rng: np.random.Generator, work: Work, *, patch_size: multiscale.PatchSize = 7) -> Fill:
    """Fill with patches; in a thin hole, move their coarse structure towards a spline through the rim."""
    if scene.depth > THIN_DEPTH:
        return multiscale.fill(scene, rng, work, patch_size=patch_size)
    origins = multiscale.find_origins(scene, patch_size, rng, work)
    values, change = hide_seams(scene, origins, work), np.zeros_like(scene.values)
    change[scene.hole] = interpolate(scene.values, scene.hole, scene.known, STIFFNESS, work) - values
    present = (scene.hole | scene.known).astype(np.float32)
    values += SPLINE_SHARE * local_means(change, present, np.flatnonzero(scene.hole), bell(GRAIN_SIZE), work)
    return Fill(restore_grain(scene, values, origins, work), origins)
