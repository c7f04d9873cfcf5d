import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from noise_scenes import Instrument, scene
from scipy import fft, integrate

import napari_priors as priors
from napari_priors.networks.bands import expected_band_powers
from napari_priors.noise.components import Component, spectrum_of
from napari_priors.noise.curve import VarianceCurve
from napari_priors.noise.simulation import correlated_noise
from napari_priors.statistics.noise_charts import noise_charts


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.floats(0.1, 100), min_size=1, max_size=6), st.floats(0, 5))
def test_stabilising_integrates_one_over_sigma_and_can_be_undone(variances, gain):
    curve = VarianceCurve(10.0 * np.arange(len(variances)), np.array(variances), gain)
    values = np.linspace(-20, 100, 120_001)
    integral = integrate.cumulative_trapezoid(curve(values) ** -0.5, values, initial=0)
    np.testing.assert_allclose(curve.stabilise(values), integral - integral[20_000], atol=5e-3)
    np.testing.assert_allclose(curve.invert(curve.stabilise(values)), values, atol=1e-9)


def test_a_camera_gives_the_generalized_anscombe_transform():
    (noise,) = priors.NoiseModel.from_camera(gain=2, offset=100, read_noise=3).select(0, 0, 1)
    values = np.linspace(100, 4000, 50).reshape(1, 5, 10)
    anscombe = np.sqrt(2 * (values - 100) + 0.2 * 4 + 9)
    np.testing.assert_allclose(np.diff(noise.stabilise(values)), np.diff(anscombe), atol=1e-4)


@pytest.mark.parametrize("photons", [0.05, 0.3, 2, 50])
@pytest.mark.parametrize("multiplies", [False, True])
def test_the_inverse_is_unbiased_for_any_law_of_noise(photons, multiplies):
    values = Instrument(photons, 4, 10, 0.5, multiplies=multiplies).record(np.ones((1, 128, 128))).astype(float)
    (noise,) = priors.NoiseModel.from_camera(4, 10, 0.5).select(0, 0, 1)
    stabilised = noise.stabilise(values)
    restored = noise.restore(np.full_like(stabilised, stabilised.mean()), stabilised)
    assert restored.mean() - 10 == pytest.approx(values.mean() - 10, rel=1e-3)
    np.testing.assert_allclose(noise.restore(stabilised, stabilised), values, atol=1e-3)


def test_a_component_is_blurred_white_noise():
    sample = correlated_noise((1024, 1024), [0.8, 1.5], np.random.default_rng(0))
    covariance = spectrum_of((Component(0.8, 1.5),)).patch_covariance(3)[0].reshape(3, 3)
    measured = [[(sample * np.roll(sample, (y, x), (0, 1))).mean() for x in range(3)] for y in range(3)]
    np.testing.assert_allclose(covariance, measured, atol=0.01)
    energy = fft.dctn(sample.reshape(128, 8, 128, 8), axes=(1, 3), norm="ortho") ** 2
    edges = [0, 1, 2, 4]
    bands = np.add.reduceat(np.add.reduceat(energy.mean(axis=(0, 2)), edges), edges, 1) / np.outer(
        [1, 1, 2, 4], [1, 1, 2, 4]
    )
    expected = expected_band_powers(spectrum_of((Component(0.8, 1.5),)).autocovariance)
    np.testing.assert_allclose(expected, bands.ravel(), rtol=0.06, atol=1e-3)


def test_a_saved_model_denoises_identically(tmp_path):
    image = Instrument(30, 4, 3, 0.5, blur=0.7).record(scene("cells", 128))
    model = priors.estimate_noise(image)
    model.save(tmp_path / "camera.prior")
    expected = priors.denoise(image, "wiener")
    for noise in (priors.load(tmp_path / "camera.prior"), json.loads(json.dumps(model.to_dict()))):
        np.testing.assert_array_equal(priors.denoise(image, "wiener", noise), expected)


@pytest.mark.parametrize(
    "change",
    [
        {"levels": [2, 1], "variances": [1, 1]},
        {"variances": [-1]},
        {"variances": [0]},
        {"gain": "2"},
        {"gain": float("nan")},
        {"grains": [[[1e9, 0, False, 1]]]},
        {"grains": [[]]},
        {"grains": [[[0, 0]]]},
        {"grains": 3},
        {"sigmas": [1, 1]},
    ],
)
def test_a_damaged_model_is_refused(change):
    fields = priors.NoiseModel.white(1).to_dict()
    fields["groups"][0][0][0] |= change
    with pytest.raises(ValueError, match="not a noise model"):
        priors.NoiseModel.from_dict(fields)


@pytest.mark.parametrize(
    ("instrument", "words"),
    [
        (Instrument(None, read_noise=10), "same at every brightness and is independent"),
        (Instrument(50, 4), "units per photon"),
        (Instrument(None, read_noise=10, blur=(0, 1.5)), "along rows"),
        (Instrument(None, read_noise=10, blur=(1.5, 0)), "along columns"),
        (Instrument(None, read_noise=10, blur=0.8), "neighbouring pixels"),
        (Instrument(None, gain=0), "No noise."),
    ],
)
def test_the_sentence_says_what_was_found(instrument, words):
    assert words in priors.estimate_noise(instrument.record(scene("cells"))).describe()


def test_charts_show_the_measured_points_on_the_fitted_lines():
    (noise,) = priors.estimate_noise(Instrument(50, 4, 20, blur=(0, 1)).record(scene("ramp"))).labelled().values()
    (fitted, measured), (along_rows, along_columns, *points) = (chart.series for chart in noise_charts(noise))
    np.testing.assert_allclose(np.interp(measured.x, fitted.x, fitted.y), measured.y, rtol=0.25)
    assert along_rows.y[-1] < 0.15 < 2 < along_columns.y[-1]
    np.testing.assert_allclose(points[1].y, along_columns.y, rtol=0.3)


def test_the_measured_points_follow_the_true_variance():
    (noise,) = priors.estimate_noise(Instrument(50, 4, 20, blur=(0, 1)).record(scene("ramp"))).labelled().values()
    np.testing.assert_allclose(noise.evidence.variances, 4 * (noise.evidence.levels - 20), rtol=0.25)


@pytest.mark.window
def test_the_view_shows_each_channel(application):
    from napari_priors.plugin.denoise.noise_view import NoiseView

    view = NoiseView()
    view.show_parts(priors.NoiseModel.white([2, 5]).labelled())
    view.part.setCurrentText("channel 2")
    view.part.activated.emit(1)
    np.testing.assert_allclose(view.plot.charts[0].series[0].y, 25)
    view.show_parts({})
    assert not view.plot.charts


@pytest.mark.parametrize(
    ("options", "variance", "correlation"),
    [
        ({"sigma": 5}, 25, 0),
        ({"kind": "poisson-gaussian", "sigma": 3, "gain": 2, "offset": 20}, 2 * 80 + 9, 0),
        ({"kind": "correlated", "sigma": 5, "width": (0, 2)}, 25, np.exp(-1 / 16)),
    ],
)
def test_added_noise_is_as_asked(options, variance, correlation):
    image = np.full((256, 256, 4), 100, np.uint8)
    noise = priors.add_noise(image, **options) - 100
    np.testing.assert_array_equal(noise, priors.add_noise(image, **options) - 100)
    assert not noise[..., 3].any()
    assert noise[..., :3].var() == pytest.approx(variance, rel=0.03)
    assert (noise * np.roll(noise, 1, 1)).mean() / noise.var() == pytest.approx(correlation, abs=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"kind": "pink"}, "choices are white"), ({"sigma": -1}, "sigma"), ({"width": -1}, "width")],
)
def test_bad_added_noise_names_the_cause(options, message):
    with pytest.raises(ValueError, match=message):
        priors.add_noise(np.zeros((8, 8)), **options)
