"""The default denoiser: a BLS-GSM pilot, refined as in non-local Bayes (Lebrun, Buades and Morel 2013)."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from napari_priors.engine.work import Work
from napari_priors.models.gsm import denoise as gsm
from napari_priors.models.patch.groups import Step, refine
from napari_priors.noise.spectrum import Spectrum

STEPS = (Step(1.0, 0.15, 0.5), Step(0.4, 0.05, 0.4), Step(0.15, 0.05, 0.25))


def denoise(tile: np.ndarray, noise: Sequence[Spectrum], work: Work) -> np.ndarray:
    """Learn a Gaussian from each group of similar patches, and estimate its members under it."""
    piloting, refining = work.split(1, 2)
    pilot = gsm.denoise(tile, noise, piloting, orientations=6)
    return refine(pilot[:, None], tile[:, None], noise, STEPS, refining)[:, 0]
