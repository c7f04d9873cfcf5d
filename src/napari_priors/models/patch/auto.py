"""The default fill: interpolated structure under borrowed grain for thin holes, patches for wide ones."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from napari_priors.engine.work import Work
from napari_priors.models.holes import Fill, Scene
from napari_priors.models.membrane import interpolate
from napari_priors.models.patch import multiscale
from napari_priors.models.patch.grain import bell, local_means, restore_grain

STIFFNESS = 4.0
GRAIN_SIZE = 1.5
SPLINE_SHARE = 0.5  # The errors of spline and patches are about equal, and partly cancel.


def fill(scene: Scene, rng: np.random.Generator, work: Work, *, patch_size: multiscale.PatchSize = 7) -> Fill:
    """Fill with patches; in each thin hole, move their coarse structure towards a spline through the rim."""
    values, origins = multiscale.join_patches(scene, patch_size, rng, work)
    thin = scene.hole
    if scene.depth > multiscale.THIN_DEPTH:
        parts, _ = ndimage.label(scene.hole)
        thin = thin & ~np.isin(parts, parts[scene.depths > multiscale.THIN_DEPTH])
    if thin.any():
        chosen, change = thin[scene.hole], np.zeros_like(scene.values)
        change[thin] = interpolate(scene.values.copy(), thin, scene.known, work, stiffness=STIFFNESS) - values[chosen]
        present = (thin | scene.known).astype(np.float32)
        values[chosen] += SPLINE_SHARE * local_means(change, present, np.flatnonzero(thin), bell(GRAIN_SIZE), work)
    return Fill(restore_grain(scene, values, origins, work), origins)
