"""Fine texture from wall to wall has the spectrum of blurred noise, and must not be erased as such."""

import numpy as np
import pytest
from noise_scenes import Instrument, blurred_noise, rmse
from skimage import data, transform

import napari_priors as priors


def reduced(name, factor):
    return transform.downscale_local_mean(getattr(data, name)()[: 128 * factor, : 128 * factor], factor)


FINE = [("gravel", 2), ("gravel", 3), ("gravel", 4), ("grass", 3), ("grass", 4)]


@pytest.mark.parametrize(("name", "factor"), FINE)
def test_fine_texture_is_kept(name, factor):
    texture = reduced(name, factor)
    assert rmse(priors.denoise(texture), texture) < 0.2 * texture.std()


@pytest.mark.parametrize(("name", "factor"), FINE)
def test_noisy_fine_texture_gets_no_worse(name, factor):
    texture = reduced(name, factor)
    assert rmse(priors.denoise(priors.add_noise(texture, sigma=12, rng=0)), texture) < 12


@pytest.mark.parametrize("in_colour", [False, True])
def test_two_tones_are_texture(in_colour):
    grey = 120 + 60 * np.tanh(1.5 * blurred_noise((128, 128), 1))
    texture = np.stack([grey, 0.5 * grey + 0.3 * grey.T, 0.4 * grey], axis=-1) if in_colour else grey
    assert rmse(priors.denoise(texture), texture) < 0.15 * grey.std()


@pytest.mark.parametrize("blur", [0.6, 1.2, (0, 1.5)])
@pytest.mark.parametrize("seed", range(3))
def test_blurred_noise_alone_is_still_noise(blur, seed):
    cameras = Instrument(None, 1, 0, 20, blur), Instrument(5, 10, 100, 3, blur), Instrument(1, 20, 0, 9, blur, bits=8)
    for camera in cameras:
        image = camera.record(np.full((128, 128), 0.5), seed)
        assert priors.estimate_noise(image).sigma > 0.75 * image.std()
