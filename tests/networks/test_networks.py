import numpy as np
import pytest
from direct_layers import DirectLayers
from numpy.lib.stride_tricks import sliding_window_view
from skimage import data

from napari_priors.engine.work import Work
from napari_priors.networks import inputs
from napari_priors.networks.architectures import denoiser, noise_gauge
from napari_priors.networks.bands import BANDS
from napari_priors.networks.inference import PretrainedLayers
from napari_priors.networks.weights import FOLDER, read_weights, write_weights


def pictures(channels):
    clean = data.astronaut()[100:228, 200:296, :channels].reshape(2, 64, 96, channels) / 20
    return (clean + np.random.default_rng(0).standard_normal(clean.shape)).astype(np.float32)


def corrected(layers, images, sigma=1.0):
    return denoiser(layers, images, np.full_like(images, sigma), np.ones((2, images.shape[3], BANDS), np.float32))


@pytest.mark.parametrize(("network", "channels"), [("grey", 1), ("colour", 3)])
def test_a_denoiser_on_the_kernels_is_the_direct_one(network, channels):
    direct = DirectLayers(network)
    expected = corrected(direct, pictures(channels))
    np.testing.assert_allclose(corrected(PretrainedLayers(network, Work()), pictures(channels)), expected, atol=1e-3)
    assert not direct.unused


def test_the_gauge_on_the_kernels_is_the_direct_one():
    direct = DirectLayers("gauge")
    expected = noise_gauge(direct, pictures(3))
    for found, wanted in zip(noise_gauge(PretrainedLayers("gauge", Work()), pictures(3)), expected, strict=True):
        np.testing.assert_allclose(found, wanted, atol=2e-3)
    assert not direct.unused


def test_scale_and_offset_pass_through_the_network_itself():
    layers = PretrainedLayers("grey", Work())
    plain = corrected(layers, pictures(1))
    np.testing.assert_array_equal(corrected(layers, 64 * pictures(1), 64), 64 * plain)
    np.testing.assert_allclose(corrected(layers, pictures(1) + 10), plain, atol=1e-3)


def test_windows_are_centred_neighbourhoods():
    padded = np.pad(pictures(3), ((0, 0), (1, 1), (1, 1), (0, 0)), "edge")
    direct = sliding_window_view(padded, (4, 4), axis=(1, 2))[:, ::2, ::2]
    direct = direct - direct.mean(axis=(4, 5), keepdims=True)
    np.testing.assert_allclose(inputs.windows(pictures(3)), direct.reshape(2, 32, 48, 48), atol=1e-5)


def test_contrast_is_compressed_only_far_above_the_noise():
    contrasts = np.float32([0.5, 1e6])[None, None, :, None] * np.ones(16, np.float32)
    seen = inputs.beside_noise(contrasts, np.ones((1, 1, 2, 1), np.float32))
    np.testing.assert_allclose(seen[0, 0, :, 0], [0.5, inputs.MOST_CONTRAST], rtol=1e-3)


def test_weights_are_small_plain_arrays_that_survive_writing(tmp_path):
    assert sum(file.stat().st_size for file in FOLDER.glob("*.npz")) < 6e6
    weights = {"inner": np.random.default_rng(0).normal(0, [[0.01, 3]], (3, 3, 32, 2)).astype(np.float32)}
    write_weights("trial", weights, tmp_path)
    error = read_weights("trial", tmp_path)["inner"] - weights["inner"]
    assert (error.std(axis=(0, 1, 2)) < [1e-4, 3e-2]).all()
