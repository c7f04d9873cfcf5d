import json

import dask.array as da
import imageio.v3 as iio
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from noise_scenes import Instrument, blurred_noise, falls_short, scene
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage import data

import napari_priors as priors

CAMERA = Instrument(100, gain=2, offset=100, read_noise=2, bits=16)


def white(shape, sigma, seed=0):
    return sigma * np.random.default_rng(seed).standard_normal(shape)


def curve_of(image, **options):
    return priors.estimate_noise(image, **options).select(0, 0, 1)[0].curve


def assert_is_camera(curve, tolerance=0.15):
    levels = np.array([110.0, 150, 200])
    np.testing.assert_allclose(curve(levels), 2 * (levels - 100) + 4, rtol=tolerance)


@pytest.mark.parametrize(
    ("picture", "width"),
    [
        (np.zeros((128, 128)), 0.6),
        (np.zeros((128, 128)), 1),
        (data.camera(), 0.6),
        (data.camera(), 1),
    ],
)
def test_blurred_noise_has_its_full_sigma(picture, width):
    assert priors.estimate_noise(picture + 10 * blurred_noise(picture.shape, width)).sigma == pytest.approx(10, rel=0.1)


def test_two_halves():
    image = (np.repeat([500, 1500], 32) + white((64, 64), 50)).astype(np.uint16)
    assert priors.estimate_noise(image).sigma == pytest.approx(50, rel=0.05)


def test_white_noise_is_given_no_gain_and_no_correlation():
    (noise,) = priors.estimate_noise(data.camera() + white((512, 512), 25)).select(0, 0, 1)
    assert noise.curve.is_constant
    assert noise.spectra[0].is_white


@pytest.mark.parametrize("picture", [data.brick, falls_short(data.camera, why="3% high: the grass counts as noise")])
def test_white_noise_is_measured_closely(picture):
    assert priors.estimate_noise(picture() + white((512, 512), 25)).sigma == pytest.approx(25, rel=0.02)


def with_hot_pixels(image, rng):
    return image + (rng.random(image.shape) < 0.002) * rng.uniform(200, 60000, image.shape)


def test_hot_pixels_hardly_change_the_sigma():
    image = CAMERA.record(scene("cells"))
    hot = priors.estimate_noise(with_hot_pixels(image, np.random.default_rng(0)))
    assert hot.sigma == pytest.approx(priors.estimate_noise(image).sigma, rel=0.05)


@pytest.mark.parametrize(
    "damage",
    [
        lambda image, rng: np.pad(image, 37),
        lambda image, rng: np.pad(image, 3),
        lambda image, rng: image * ndimage.rotate(np.ones_like(image), 20, order=0, reshape=False),
        lambda image, rng: np.where(np.hypot(*np.indices(image.shape) - 90) < 60, 65535, image),
        with_hot_pixels,
        lambda image, rng: np.where(rng.random(image.shape) < 0.03, np.nan, image),
        lambda image, rng: np.where(np.indices(image.shape)[0] < 150, np.inf, image),
        lambda image, rng: np.where(np.indices(image.shape)[0] < 150, -3.4e38, image),
    ],
    ids=["padded", "thinly padded", "rotated", "saturated", "hot pixels", "scattered NaN", "infinite", "no data"],
)
def test_pixels_that_hold_no_measurement_are_ignored(damage):
    assert_is_camera(curve_of(damage(CAMERA.record(scene("cells")), np.random.default_rng(0))))


@pytest.mark.parametrize("photons", [0.3, 0.02])
def test_zeros_among_photons_count(photons):
    counts = np.random.default_rng(0).poisson(photons, (256, 256))
    assert curve_of(counts)(np.array(photons)) == pytest.approx(photons, rel=0.1)


@pytest.mark.parametrize("content", ["cells", "spots"])
def test_amplified_single_photons_are_not_taken_for_hot_pixels(content):
    camera = Instrument(2, 100, 500, 15, multiplies=True, bits=16)
    model = priors.estimate_noise(camera.record(scene(content)))
    assert model.sigma == pytest.approx(np.sqrt(camera.variance(scene(content)).mean()), rel=0.05)


@pytest.mark.xfail(strict=True, raises=AssertionError, reason="the gain is over a fifth too low")
@pytest.mark.parametrize("content", ["cells", "spots"])
def test_amplified_single_photons_give_their_gain(content):
    image = Instrument(2, 100, 500, 15, multiplies=True, bits=16).record(scene(content))
    assert curve_of(image).gain == pytest.approx(200, rel=0.2)


def test_noise_of_about_one_count_is_not_taken_for_a_drawing():
    image = np.rint(2 + 40 * scene("spots") + 0.7 * blurred_noise((256, 256), 0.7))
    assert priors.estimate_noise(image).sigma == pytest.approx(np.hypot(0.7, 12**-0.5), rel=0.15)


@pytest.mark.xfail(strict=True, raises=AssertionError, reason="the grass, at one level of grey, counts as noise")
def test_gamma_encoding_gives_a_falling_curve():
    linear = np.random.default_rng(0).poisson(1000 * (0.02 + scene("camera", 512)))
    encoded = np.array([100.0, 150, 200])
    expected = (encoded / 2.2) ** 2 / (1000 * (encoded / 255) ** 2.2)
    np.testing.assert_allclose(curve_of(255 * (linear / 1000) ** (1 / 2.2))(encoded), expected, rtol=0.3)


@pytest.mark.parametrize("quality", [95, 75])
def test_noise_is_found_after_jpeg(quality):
    noisy = np.clip(data.camera() + white((512, 512), 10), 0, 255).astype(np.uint8)
    compressed = iio.imread(iio.imwrite("<bytes>", noisy, extension=".jpg", quality=quality))
    assert priors.estimate_noise(compressed).sigma == pytest.approx(np.std(compressed - 1.0 * data.camera()), rel=0.3)


def test_banding_is_found():
    (noise,) = priors.estimate_noise(data.camera() + white((512, 512), 10) + white((512, 1), 5, 1)).select(0, 0, 1)
    covariance = noise.spectra[0].patch_covariance(6)[0].reshape(6, 6)
    assert covariance[0, 5] == pytest.approx(25 / 125, abs=0.07)
    assert abs(covariance[1, 0]) < 0.03


def dense_text():
    page = Image.new("L", (256, 256), 255)
    for top in range(0, 250, 12):
        ImageDraw.Draw(page).text((0, top), "The quick brown fox jumps over the lazy dog again and again")
    return np.array(page)


@pytest.mark.parametrize(
    ("picture", "share"),
    [
        (data.grass, 0.25),
        (data.gravel, 0.1),
        (data.brick, 0.05),
        (data.astronaut, 0.03),
        falls_short(data.immunohistochemistry, 0.05, why="finds 0.09"),
        (data.checkerboard, 0.01),
        (dense_text, 0.01),
        (lambda: 255 - dense_text(), 0.01),
        (lambda: scene("spots"), 0.03),
        falls_short(lambda: (255 * scene("spots")).astype(np.uint8), 0.03, why="finds noise in clean 8-bit spots"),
        (lambda: scene("cells"), 0.01),
    ],
)
def test_a_clean_picture_is_not_taken_for_noise(picture, share):
    image = picture()
    assert np.max(priors.estimate_noise(image).sigma) < share * image.std()


@pytest.mark.parametrize("picture", [dense_text, lambda: scene("spots"), lambda: scene("cells")])
def test_a_clean_drawing_is_hardly_changed(picture):
    assert np.std(priors.denoise(picture()) - picture()) < 0.02 * picture().std()


@pytest.mark.parametrize("photons", [500, falls_short(5000, why="bright Gaussian speckle passes for blurred noise")])
def test_speckle_blurred_by_the_optics_is_not_taken_for_noise(photons):
    clean = photons * np.linspace(0.4, 1.6, 256) * (1 + 0.2 * blurred_noise((256, 256), 1))
    image = np.random.default_rng(0).poisson(clean.clip(0))
    assert priors.estimate_noise(image).sigma == pytest.approx(np.sqrt(photons), rel=0.2)


@pytest.mark.parametrize("blur", [0, 0.8])
@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (1e6, 0), (1, 1e9), (1e-30, 0), (3.7, -500)])
def test_the_estimate_follows_scale_and_offset(blur, scale, offset):
    image = Instrument(30, 4, 3, 0.5, blur, bits=8).record(scene("cells")).astype(float)
    (plain,), (moved,) = (priors.estimate_noise(x).select(0, 0, 1) for x in (image, scale * image + offset))
    assert moved.unit == pytest.approx(scale * plain.unit, rel=1e-4)
    np.testing.assert_allclose(moved.stabilise(scale * image[None] + offset), plain.stabilise(image[None]), atol=1e-3)
    np.testing.assert_allclose(moved.spectra[0].autocovariance, plain.spectra[0].autocovariance, atol=1e-4)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    arrays.arrays(
        st.sampled_from([np.float32, np.uint8, np.int16, bool]),
        st.tuples(st.integers(1, 40), st.integers(1, 40), st.sampled_from([1, 3, 4])),
    )
)
def test_any_array_gives_a_valid_model(image):
    model = priors.estimate_noise(image, "YXS")
    assert np.isfinite(model.sigma).all()
    assert priors.NoiseModel.from_dict(json.loads(json.dumps(model.to_dict()))).to_dict() == model.to_dict()


def test_a_large_lazy_image_is_sampled_and_agrees_with_memory():
    image, read = CAMERA.record(np.tile(scene("cells"), (8, 8))), []

    def watched(block):
        read.append(block.size)
        return block

    lazy = da.from_array(image, 256).map_blocks(watched, meta=image[:0])
    model = priors.estimate_noise(lazy)
    assert sum(read) <= image.size / 4
    assert model.to_dict() == priors.estimate_noise(image, workers=1).to_dict()
    assert_is_camera(model.select(0, 0, 1)[0].curve, 0.1)


def test_repeated_frames_find_noise_that_texture_hides():
    frames = np.stack([data.gravel()[:256, :256] + 10 * blurred_noise((256, 256), 1.5, seed) for seed in range(3)])
    assert priors.estimate_noise(frames, "TYX").sigma != pytest.approx(10, rel=0.3)
    model = priors.estimate_noise(frames, frames="Q")
    assert model.sigma == pytest.approx(10, rel=0.07)
    assert model.select(2, 0, 1)[0].spectra[0].patch_covariance(3)[0, 2] == pytest.approx(np.exp(-4 / 9), abs=0.05)


def test_repeated_frames_give_the_curve():
    frames = np.stack([CAMERA.record(data.grass()[:256, :256] / 255, seed) for seed in range(2)], axis=-1)
    assert curve_of(frames, axes="YXT", frames="T")(np.array(200)) == pytest.approx(204, rel=0.05)


def test_a_flat_region_finds_noise_that_texture_hides():
    picture, flat = data.gravel().astype(float), np.zeros((512, 512), bool)
    picture[300:380, 100:180], flat[300:380, 100:180] = 130, True
    noisy = picture + 10 * blurred_noise(picture.shape, 1.5)
    curve = curve_of(noisy, flat=flat)
    assert np.sqrt(curve(np.array(130))) == pytest.approx(10, rel=0.15)
    stack = np.stack([data.grass(), noisy, data.brick()])
    on_one_plane = curve_of(stack, flat=np.stack([flat & False, flat, flat & False]))
    assert on_one_plane(np.array(130)) == pytest.approx(curve(np.array(130)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"frames": "T"}, "frames must be.*has none"),
        ({"flat": np.ones((3, 3))}, r"shape \(64, 64\)"),
        ({"flat": np.zeros((64, 64))}, "empty"),
        ({"flat": np.pad(np.ones((4, 4)), 30)}, "too small"),
    ],
)
def test_bad_calibration_names_the_cause(options, message):
    with pytest.raises(ValueError, match=message):
        priors.estimate_noise(white((64, 64), 1), **options)
