"""`learned` and `auto`: better than what has no learned prior, and inventing nothing."""

import numpy as np
import pytest
from noise_scenes import falls_short, rmse
from scipy import ndimage
from skimage import data

import napari_priors as priors
from napari_priors.api.denoising.plan import plan_denoising
from napari_priors.networks import inference

both = pytest.mark.parametrize("method", ["learned", "auto"])


@pytest.mark.parametrize("picture", [data.camera, data.astronaut], ids=["grey", "colour"])
def test_the_default_beats_patch_groups_alone(picture):
    clean = picture()[60:252, 160:352].astype(float)
    image = priors.add_noise(clean, sigma=25)
    auto, learned, groups = (rmse(priors.denoise(image, name, 25), clean) for name in ("auto", "learned", "nl-bayes"))
    assert auto < groups
    assert learned < 1.03 * groups


@both
@pytest.mark.parametrize("seed", [0, falls_short(1, why="seven bright pixels lie in a row by chance, and are kept"), 2])
def test_empty_background_stays_empty(method, seed):
    result = priors.denoise(np.random.default_rng(seed).poisson(5, (192, 192)), method)
    assert np.abs(result - 5).max() < 0.8 * np.sqrt(5)


@both
@pytest.mark.parametrize("photons", [1, 20])
def test_nothing_is_drawn_in_a_smooth_faint_blob(method, photons):
    blob = photons * (0.1 + np.exp(-0.5 * np.sum((np.indices((192, 192)) - 96) ** 2, axis=0) / 35**2))
    counts = np.random.default_rng(0).poisson(blob)
    error = priors.denoise(counts, method) - blob
    assert (error - ndimage.gaussian_filter(error, 3)).std() < 0.03 * (counts - blob).std()


@both
def test_a_fine_mesh_is_not_taken_for_noise(method):
    rows, columns = np.indices((128, 128)) * 2 * np.pi / 4.5
    clean = np.full((192, 192), 120.0)
    clean[:128, :128] += 60 * np.sin(0.9 * rows + 0.4 * columns) * np.sin(0.9 * columns - 0.4 * rows)
    assert rmse(priors.denoise(priors.add_noise(clean, sigma=4), method)[:128, :128], clean[:128, :128]) < 4


@both
def test_more_strength_removes_more(method):
    image = priors.add_noise(data.camera()[100:196, 200:296], sigma=15)
    removed = [rmse(priors.denoise(image, method, 15, strength=each), image) for each in (0.05, 0.4, 0.8, 1, 1.5, 3)]
    assert removed == sorted(removed)
    assert removed[0] < 1


@both
def test_a_power_of_two_scales_the_result_exactly(method):
    image = priors.add_noise(data.camera()[100:196, 200:296], sigma=15)
    np.testing.assert_array_equal(
        priors.denoise(1024 * image, method, 1024 * 15), 1024 * priors.denoise(image, method, 15)
    )


def test_the_record_says_what_ran():
    image = priors.add_noise(np.zeros((32, 32)))
    assert plan_denoising(image).record()["ran"] == ["noise gauge", "learned", "patch groups"]
    movie, volume = (plan_denoising(np.stack([image] * 2), noise=10, axes=axes).record() for axes in ("TYX", "ZYX"))
    assert "movie network" in movie["ran"]
    assert "nl-bayes where planes are alike" in volume["ran"]
    assert plan_denoising(image, "nl-bayes", 10).record()["ran"] == ["nl-bayes"]


def test_no_network_runs_for_a_classical_method_with_known_noise(monkeypatch):
    monkeypatch.setattr(inference, "weights_of", lambda network: pytest.fail(f"{network} was loaded"))
    frames = priors.add_noise(np.zeros((2, 48, 48)))
    for noise in (10, priors.NoiseModel.from_camera(0, 0, 10), priors.estimate_noise(frames, "TYX", frames="T")):
        assert priors.denoise(frames[0], "nl-bayes", noise).std() < 2


@both
def test_a_given_sigma_spares_the_pictures_own_grain(method):
    grainy = priors.add_noise(data.camera()[100:228, 200:328], sigma=4, rng=1)
    noisy = priors.add_noise(grainy, sigma=3, rng=2)
    assert rmse(priors.denoise(noisy, method, 3), grainy) < rmse(noisy, grainy)
