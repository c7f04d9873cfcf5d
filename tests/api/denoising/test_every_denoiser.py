"""What holds for every denoiser."""

import tracemalloc

import dask.array as da
import numpy as np
import pytest
import xarray
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from skimage import data

import napari_priors as priors
from napari_priors.api.denoising.plan import plan_denoising
from napari_priors.api.denoising.table import DENOISERS
from napari_priors.engine.work import Work, working

every_method = pytest.mark.parametrize("method", DENOISERS)
LARGEST_ERROR = {
    "auto": 10,
    "learned": 10,
    "nl-bayes": 10,
    "nl-iterated": 10,
    "nl-means": 10,
    "gsm": 18,
    "coring": 25,
    "wiener": 45,
}
HALVES = np.repeat([[500.0, 1500.0]], 32, axis=1).repeat(64, axis=0)


def noisy(clean, sigma, seed=0):
    return clean + sigma * np.random.default_rng(seed).standard_normal(np.shape(clean))


def rms(values):
    return np.sqrt(np.nanmean(np.square(values, dtype=float)))


@every_method
def test_two_flat_halves_in_counts(method):
    result = priors.denoise(noisy(HALVES, 50).round().astype(np.uint16), method)
    assert result.dtype == np.float32
    assert rms(result - HALVES) < LARGEST_ERROR[method]


@every_method
@pytest.mark.parametrize("factor", [1, 1e-6, 1e6])
def test_scaling_the_input_scales_the_output(method, factor):
    counts = noisy(HALVES, 50).round().astype(np.uint16)
    scaled = priors.denoise((counts * factor).astype(np.float32), method)
    assert rms(scaled / factor - priors.denoise(counts, method)) < 0.5


@every_method
def test_text_as_uint8_is_clipped_and_not_wrapped(method):
    page = np.where(data.text()[:96, :96] > 100, 255, 0)
    image = np.clip(noisy(page, 15), 0, 255).astype(np.uint8)
    result = priors.denoise(image, method, 15, dtype="input")
    assert result.dtype == np.uint8
    exact = np.clip(priors.denoise(image.astype(float), method, 15), 0, 255)
    assert np.all((result == np.floor(exact)) | (result == np.ceil(exact)))
    assert result.mean() == pytest.approx(exact.mean(), abs=0.02)


@every_method
@pytest.mark.parametrize("noise", [None, 20])
def test_constant_images_channels_and_planes_pass_through(method, noise):
    np.testing.assert_array_equal(priors.denoise(np.full((40, 40), 7, np.uint8), method, noise), 7)
    picture = noisy(data.astronaut()[100:164, 200:264], 20) * [1, 1, 0]
    result = priors.denoise(picture, method, noise)
    assert np.isfinite(result).all()
    np.testing.assert_array_equal(result[..., 2], 0)
    stack = noisy(np.stack([HALVES] * 3), 20) * np.array([1, 0, 1])[:, None, None]
    result = priors.denoise(stack, method, noise, "ZYX")
    np.testing.assert_array_equal(result[1], 0)
    assert rms(result[::2] - HALVES) < 20


@every_method
@pytest.mark.parametrize("holes", ["one", "scattered", "solid"])
def test_missing_values_stay_where_they_are(method, holes):
    image, draws = noisy(np.full((64, 64), 900.0), 50), np.random.default_rng(1).random((64, 64))
    missing = {"one": draws == draws.max(), "scattered": draws < 0.72, "solid": np.indices((64, 64))[1] < 46}[holes]
    image[missing] = np.nan
    image[40, 50] = np.inf
    result = priors.denoise(image, method, 50)
    np.testing.assert_array_equal(result[~np.isfinite(image)], image[~np.isfinite(image)])
    assert np.isfinite(result[np.isfinite(image)]).all()
    assert rms(result[np.isfinite(image)] - 900) < 30
    np.testing.assert_array_equal(np.isnan(priors.denoise(image, method)), np.isnan(image))


@every_method
@pytest.mark.parametrize("noise", [None, 50])
def test_a_huge_offset_or_a_no_data_marker_changes_nothing(method, noise):
    image = noisy(HALVES, 50) + 1e12
    assert rms(priors.denoise(image, method, noise) - 1e12 - HALVES) < LARGEST_ERROR[method]
    image = noisy(HALVES, 50).astype(np.float32)
    image[9, 9] = np.finfo(np.float32).min
    result = priors.denoise(image, method, noise)
    assert result[9, 9] == image[9, 9]
    assert rms((result - HALVES)[result > -1e30]) < LARGEST_ERROR[method]


@every_method
@pytest.mark.parametrize("shape", [(45, 45), (451, 300), (1, 16, 16), (5, 7), (1, 1), (1, 50), (2, 3, 3)])
def test_any_shape_comes_back(method, shape):
    image = noisy(np.zeros(shape), 1)
    for noise in (1, None)[: 1 if image.size > 10_000 else 2]:
        result = priors.denoise(image, method, noise)
        assert result.shape == shape
        assert rms(result) <= 1.001 * rms(image)


@every_method
def test_alpha_is_untouched_and_changes_nothing(method):
    colour = np.clip(noisy(data.astronaut()[100:164, 200:264], 15), 0, 255).astype(np.uint8)
    alpha = np.random.default_rng(2).integers(1, 256, (64, 64), np.uint8)
    result = priors.denoise(np.dstack([colour, alpha]), method)
    np.testing.assert_array_equal(result[..., 3], alpha)
    np.testing.assert_array_equal(result[..., :3], priors.denoise(colour, method))


@every_method
def test_pure_noise_becomes_featureless(method):
    result = priors.denoise(noisy(np.full((128, 128), 100.0), 10), method)
    assert result.std() < 1.5
    assert np.abs(result - 100).max() < 10


@every_method
@pytest.mark.parametrize("widths", [(1, 1), (0, 1.5)], ids=["isotropic", "along rows"])
def test_correlated_noise_is_removed_blind(method, widths):
    clean = ndimage.gaussian_filter(np.kron(np.eye(2), np.full((96, 96), 100.0)), 6)
    grain = ndimage.gaussian_filter(noisy(np.zeros(clean.shape), 1), widths)
    assert rms(priors.denoise(clean + 10 * grain / grain.std(), method) - clean) < 5


@every_method
@pytest.mark.parametrize("level", [0, 4095])
def test_padding_and_saturation_stay_and_the_rest_is_denoised(method, level):
    image = np.pad(noisy(np.full((80, 80), 2000.0), 50), 24, constant_values=level).astype(np.uint16)
    result = priors.denoise(image, method)
    np.testing.assert_array_equal(result[image == level], level)
    assert rms(result[image != level] - 2000) < 15


@every_method
def test_the_answer_does_not_depend_on_threads_and_the_input_is_unchanged(method):
    image = noisy(data.camera()[100:260, 200:300], 20).astype(np.float32)
    image.setflags(write=False)
    np.testing.assert_array_equal(priors.denoise(image, method, workers=1), priors.denoise(image, method, workers=3))


@every_method
def test_strength_multiplies_the_noise(method):
    image = noisy(data.camera()[100:164, 200:264], 20)
    assert rms(priors.denoise(image, method, 10, strength=2) - priors.denoise(image, method, 20)) < 0.2
    np.testing.assert_array_equal(priors.denoise(image, method, 20, strength=0), image)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.sampled_from(list(DENOISERS)),
    st.sampled_from(["YX", "ZYX", "CYX", "YXS", "TCYX", "QZYXS", "TZYX"]).flatmap(st.permutations).map("".join),
    st.sampled_from(["u1", "i2", ">u2", "i8", "f2", "f4", "f8"]),
    st.integers(1, 30),
)
def test_the_order_of_axes_and_the_type_change_nothing(method, axes, dtype, rows):
    lengths = {"Y": rows, "X": 19, "S": 3, "Z": 4}
    usual = "".join(sorted(axes, key="QTZCYXS".index))
    image = np.random.default_rng(rows).integers(0, 100, [lengths.get(letter, 2) for letter in usual])
    order = [usual.index(letter) for letter in axes]
    result = priors.denoise(image.transpose(order).astype(dtype), method, 20, axes)
    assert result.dtype == (np.float64 if dtype == "f8" else np.float32)
    np.testing.assert_allclose(result, priors.denoise(image, method, 20, usual).transpose(order), atol=1e-3)


@pytest.mark.parametrize("method", ["wiener", "coring", "gsm", "nl-bayes"])
def test_no_step_in_smoothing_shows_between_a_tile_of_sky_and_one_of_texture(method):
    clean = np.full((128, 1120), 128.0)
    clean[:, 864:] = data.gravel()[:128, :256]
    error = priors.denoise(noisy(clean, 20), method, 20) - clean
    left_over = error[:, 480:832].reshape(128, -1, 16).std(axis=(0, 2))
    assert np.abs(np.diff(left_over)).max() < 1


@pytest.mark.parametrize("wrap", [lambda x: da.from_array(x, (1, 37, 300)), zarr.array, xarray.DataArray])
def test_lazy_input_gives_the_same_answer_lazily(wrap):
    image = noisy(np.tile(data.camera()[200:250], (2, 1, 2))[..., :700], 20).astype(np.float32)
    result = priors.denoise(wrap(image), axes="ZYX")
    assert isinstance(result, da.Array)
    np.testing.assert_array_equal(result.compute(), priors.denoise(image, axes="ZYX"))


def test_a_settled_preview_is_the_final_result_and_its_draft_is_close():
    clean = np.tile(data.camera()[150:230], 2)[:, :700]
    image, view = noisy(clean, 20), (slice(5, 70), slice(300, 420))
    plan = plan_denoising(image)
    with working() as work:
        np.testing.assert_array_equal(plan.read(view, work), priors.denoise(image)[view])
    assert rms(plan.draft(view, Work()) - clean[view]) < 12


def test_memory_beyond_the_result_does_not_grow_with_the_image():
    def extra(side):
        image = np.random.default_rng(0).integers(0, 100, (side, side), np.uint8)
        tracemalloc.start()
        size = priors.denoise(image, "wiener", 20).nbytes
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak - size

    extra(1920)  # Fills the cache of filters.
    assert extra(3840) < extra(1920) + 30e6


@every_method
def test_an_exception_in_progress_cancels(method):
    def progress(fraction):
        if fraction > 0.1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        priors.denoise(noisy(np.zeros((3, 64, 64)), 1), method, 1, progress=progress)


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.zeros((8, 8), complex), {}, "real numbers.*complex"),
        (np.zeros((0, 8)), {}, "empty"),
        (np.zeros(8), {}, "at least 2 axes"),
        (np.zeros((8, 8)), {"noise": -1}, "-1"),
        (np.zeros((8, 8)), {"method": "bm3d"}, "'bm3d'.*nl-bayes.*wiener"),
        (np.zeros((8, 8)), {"axes": "ZYX"}, "3 axes"),
        (np.zeros((2, 8, 8)), {"axes": "WYX"}, "unknown axis 'W'"),
        (np.zeros((8, 8)), {"strength": np.nan}, "strength"),
        (np.zeros((8, 8)), {"method": "gsm", "orientation": 4}, "no option 'orientation'.*orientations"),
        (np.zeros((8, 8)), {"method": "gsm", "multiplier": "flat"}, "'jeffreys', 'log-normal'"),
        (np.zeros((8, 8)), {"spacing": {"Z": 0}}, "spacing along Z"),
        (np.full((8, 8), np.nan), {"dtype": "uint8"}, "NaN"),
    ],
)
def test_bad_input_is_named(image, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        priors.denoise(image, **options)
