"""Noise that differs from place to place or plane to plane, and data that lies on a blank canvas."""

import numpy as np
import pytest
from noise_scenes import Instrument, falls_short, rmse, scene
from scipy import ndimage
from skimage import data

import napari_priors as priors
from napari_priors.api.denoising.plan import plan_denoising
from napari_priors.engine.work import Work
from napari_priors.noise.estimation import sampling

both_kinds = pytest.mark.parametrize("method", ["learned", "gsm"])


def white(shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


@both_kinds
@pytest.mark.parametrize("seed", range(2))
def test_each_half_of_a_mosaic_is_treated_by_its_own_noise(method, seed):
    clean = 200 * scene("astronaut")
    image = clean + white(clean.shape, seed) * np.where(np.arange(256) < 120, 4, 20)
    result = priors.denoise(image, method)
    for half, sigma in ((np.s_[:, :104], 4), (np.s_[:, 136:], 20)):
        told = priors.denoise(image[half], method, sigma)
        assert rmse(result[half], clean[half]) < 1.2 * rmse(told, clean[half])


@pytest.mark.parametrize(
    ("picture", "seam"),
    [
        (data.camera, 256),
        (data.grass, 256),
        (data.gravel, 256),
        (data.grass, 290),  # Within one of the gauge's windows.
        (data.gravel, 200),
        falls_short(lambda: data.camera()[:, ::-1], 200, why="a lawn across the whole tile passes for its noise"),
    ],
)
def test_a_loud_neighbour_costs_a_quiet_textured_tile_little(picture, seam):
    clean = picture().astype(float)
    image = clean + white(clean.shape) * np.where(np.arange(512) < seam, 3, 20)
    quiet = np.s_[:, : seam - 8]
    alone = priors.denoise(image[quiet], "learned")
    assert rmse(priors.denoise(image, "learned")[quiet], clean[quiet]) < 1.25 * rmse(alone, clean[quiet])


def test_a_small_loud_tile_is_denoised():
    clean = 200 * scene("astronaut", 512)
    tile = np.s_[100:260, 120:280]
    sigmas = np.full(clean.shape, 5)
    sigmas[tile] = 20
    image = clean + sigmas * white(clean.shape)
    told = priors.denoise(image[tile], "learned", 20)
    assert rmse(priors.denoise(image, "learned")[tile], clean[tile]) < 1.25 * rmse(told, clean[tile])


def test_a_quiet_tile_that_is_dark_does_not_pass_for_a_curve():
    clean = 255 * scene("camera", 512)
    image = clean + white(clean.shape) * np.where(np.arange(512) < 256, 3, 20)
    (noise,) = priors.estimate_noise(image).labelled().values()
    assert noise.curve(np.array([25.0, 120, 210])) ** 0.5 == pytest.approx([20] * 3, rel=0.2)


def test_flat_fielded_corners_are_as_clean_as_if_their_noise_were_known():
    clean = 100 * scene("cells")
    gain = 1 + 2 * (np.hypot(*np.indices(clean.shape)) / 362) ** 2
    image = clean + 6 * gain * white(clean.shape)
    corner = np.s_[192:, 192:]
    told = priors.denoise(image, "learned", 6 * gain[corner].mean())
    assert rmse(priors.denoise(image, "learned")[corner], clean[corner]) < 1.15 * rmse(told[corner], clean[corner])


@both_kinds
def test_odd_planes_among_many_are_treated_by_their_own_noise(method):
    clean = 200 * scene("astronaut", 64)
    sigmas = np.where(np.isin(np.arange(60), (1, 2)), 2, 25)
    stack = clean + sigmas[:, None, None] * white((60, 64, 64))
    plan = plan_denoising(stack, method)
    quiet = plan.read((slice(1, 3), slice(None), slice(None)), Work())
    assert rmse(quiet, clean) < 3


def test_a_movie_corrected_for_bleaching_is_denoised_to_its_end():
    clean = 100 * scene("cells", 64)
    sigmas = np.geomspace(5, 25, 12)
    movie = clean + sigmas[:, None, None] * white((12, 64, 64))
    errors = np.sqrt(np.mean((priors.denoise(movie, axes="TYX") - clean) ** 2, axis=(1, 2)))
    assert (errors < 0.5 * sigmas).all()


@pytest.mark.parametrize("corner", [(0, 0), (700, 2300), (2816, 130)])
def test_data_anywhere_on_a_blank_canvas_is_found(corner):
    canvas = np.zeros((3072, 3072), np.uint16)
    canvas[corner[0] :, corner[1] :][:256, :256] = 1000 + 30 * white((256, 256))
    assert priors.estimate_noise(canvas).sigma == pytest.approx(30, rel=0.1)


@pytest.mark.parametrize("axes", ["ZYX", "TYX"])
def test_a_few_filled_planes_are_found(axes):
    stack = np.zeros((200, 64, 64), np.uint16)
    stack[3:15] = 1000 + 30 * white((12, 64, 64))
    assert priors.estimate_noise(stack, axes).sigma == pytest.approx(30, rel=0.1)


def test_data_that_the_sample_missed_is_still_denoised(monkeypatch):
    monkeypatch.setattr(sampling, "MOST_TRIED", 2)
    stack = np.zeros((40, 64, 64))
    stack[0] = 1000 + 30 * white((64, 64))
    assert priors.estimate_noise(stack, "ZYX").sigma == 0
    assert priors.denoise(stack, "learned", axes="ZYX")[0].std() < 5


@pytest.mark.parametrize(
    ("order", "zoom"),
    [(1, 2), (1, 1.3), (3, 2), (3, 1.3)],
)
def test_noise_is_found_in_an_enlarged_frame(zoom, order):
    camera = Instrument(20, 4, 10, 1)
    image, clean = (
        ndimage.zoom(each, zoom, order=order)
        for each in (camera.record(scene("cells", 128)), camera.expected(scene("cells", 128)))
    )
    assert priors.estimate_noise(image).sigma == pytest.approx(rmse(image, clean), rel=0.2)


def test_a_given_or_calibrated_model_stays_as_it_is():
    frames = 100 + 5 * white((2, 64, 64))
    louder = 100 + 20 * white((64, 64), 1)
    blind, calibrated = priors.estimate_noise(frames[0]), priors.estimate_noise(frames, "TYX", frames="T")
    assert priors.denoise(louder, "gsm", blind).std() < 5
    for noise in (5, calibrated):
        assert priors.denoise(louder, "gsm", noise).std() > 15
