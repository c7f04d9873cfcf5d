"""The one estimator on a seeded grid of instruments, correlations and scenes, against the noise that was simulated."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from noise_scenes import SCENES, Instrument, falls_short, scene

import napari_priors as priors

INSTRUMENTS = {
    "no gain, float": Instrument(None, read_noise=10),
    "no gain, large offset": Instrument(None, 20, 30000, 150, bits=16),
    "photon counter": Instrument(3, bits=8),
    "confocal": Instrument(30, 4, 3, 0.5, bits=8),
    "photomultiplier": Instrument(10, 8, 3, 0.4, multiplies=True, bits=8),
    "sCMOS": Instrument(200, 2.2, 100, 3.5, bits=16),
    "dim sCMOS": Instrument(10, 2.2, 100, 3.5, bits=16),
    "CCD": Instrument(3000, 1, 400, 8, bits=12),
    "EMCCD": Instrument(20, 60, 500, 20, multiplies=True, bits=16),
}
BLURS = (0.0, 0.6, 1.0, (0.0, 0.6), (0.0, 2.0))


@cache
def errors(blur):
    """Per case: the relative error of sigma, that of the curve over the scene, and the worse of two correlations'."""
    found = {}
    for name, instrument in INSTRUMENTS.items():
        for content in SCENES if not blur or name != "photon counter" else ():
            blurred, image = replace(instrument, blur=blur), scene(content)
            noisy, mean, variance = blurred.record(image), blurred.expected(image), blurred.variance(image)
            model = priors.estimate_noise(noisy)
            (noise,) = model.select(0, 0, 1)
            floor, actual = 0.05 * variance.mean(), noisy - mean
            ratios = np.log((noise.curve(mean) + floor) / (variance + floor)) / 2
            correlations = [(actual * np.roll(actual, 1, axis)).mean() / actual.var() for axis in (1, 0)]
            found[name, content] = (
                abs(model.sigma / np.sqrt(variance.mean()) - 1),
                np.sqrt(np.mean(ratios**2)),
                np.abs(noise.spectra[0].patch_covariance(2)[0, 1:3] - correlations).max(),
            )
    return found


@pytest.mark.parametrize("blur", BLURS)
def test_the_usual_error_is_small(blur):
    usual = np.median(list(errors(blur).values()), axis=0)
    np.testing.assert_array_less(usual, [0.07, 0.11, 0.04] if blur else [0.02, 0.03, 0.01])


SHORT = {
    0.0: ("sigma", "curve"),
    0.6: ("curve",),
    1.0: ("curve",),
    (0.0, 0.6): ("correlation",),
    (0.0, 2.0): ("sigma", "curve", "correlation"),
}


def cases():
    for blur in BLURS:
        for measure, name in enumerate(("sigma", "curve", "correlation")):
            if name not in SHORT[blur]:
                yield blur, measure, name
            else:
                yield falls_short(
                    blur, measure, name, why="where noise is faint, a photograph's texture counts as noise"
                )


@pytest.mark.parametrize(("blur", "measure", "name"), list(cases()))
def test_mean_and_worst_error_are_bounded(blur, measure, name):
    mean_limit, worst_limit = ([0.06, 0.07, 0.04], [0.3, 0.3, 0.1]) if blur else ([0.02, 0.03, 0.01], [0.1, 0.15, 0.03])
    found = {case: values[measure] for case, values in errors(blur).items()}
    worst = max(found, key=found.get)
    assert np.mean(list(found.values())) < mean_limit[measure]
    assert found[worst] < worst_limit[measure], f"{name} of {worst}"
