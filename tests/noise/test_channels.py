"""Which planes, channels and colours share a model."""

import dask.array as da
import numpy as np
import pytest
from noise_scenes import Instrument, blurred_noise, rmse, scene
from skimage import data

import napari_priors as priors
from napari_priors.api.denoising.plan import plan_denoising
from napari_priors.noise.plane import OPPONENT


def noisy_planes(sigmas, side=64):
    sigmas = np.array(sigmas, float)[..., None, None]
    return 100 * scene("cells", side) + sigmas * np.random.default_rng(0).standard_normal(
        (*sigmas.shape[:-2], side, side)
    )


def sigma_of(model, plane):
    return model.select(plane, 0, 1)[0].unit


def fluorophores():
    """Spots in red, cells in green and nothing but background in blue."""
    camera = Instrument(100, 2, 100, 2)
    scenes = (scene("spots"), scene("cells"), np.zeros((256, 256)))
    clean = np.stack([camera.expected(each) for each in scenes], axis=-1)
    return np.stack([camera.record(each, seed) for seed, each in enumerate(scenes)], axis=-1), clean


def test_channels_get_a_model_each():
    model = priors.estimate_noise(noisy_planes([[3, 12]] * 5), "ZCYX")
    np.testing.assert_allclose(model.sigma, [3, 12], rtol=0.05)
    assert model.describe().startswith("Channel 1 has noise of about 3")


@pytest.mark.parametrize("axes", ["ZYX", "QYX"])
def test_dim_end_planes_share_the_model_of_the_rest(axes):
    camera = Instrument(100, 2, 100, 2, bits=16)
    stack = [camera.record(share * scene("cells", 128), seed) for seed, share in enumerate([0, 0.1, 1, 1, 0.3, 0.01])]
    model = priors.estimate_noise(np.stack(stack), axes)
    assert len(model.labelled()) == 1
    assert model.select(0, 0, 1)[0].curve.gain == pytest.approx(2, rel=0.1)


@pytest.mark.parametrize(
    "sigmas",
    [
        [5, 20, 5, 2],
        [5, 20, 5, 0],
        [5] * 11 + [20] * 7 + [5] * 3,
        [[5, 20]] * 15,
        [[5] * 15, [20] * 15],
    ],
)
def test_unrelated_planes_share_a_model_only_where_they_agree(sigmas):
    model, expected = priors.estimate_noise(noisy_planes(sigmas)), np.ravel(sigmas)
    assert len(model.groups) == len(set(expected))
    np.testing.assert_allclose([sigma_of(model, plane) for plane in range(len(expected))], expected, 0.05, 0.2)


@pytest.mark.parametrize("sigmas", [[5] * 200, [[5, 20]] * 100])
def test_a_long_lazy_series_is_sampled(sigmas):
    planes, read = noisy_planes(sigmas), []
    lazy = da.from_array(planes, (1,) * (planes.ndim - 2) + (64, 64))
    priors.estimate_noise(lazy.map_blocks(lambda block: read.append(1) or block, meta=planes[:0]))
    assert len(read) <= 32


@pytest.mark.parametrize("picture", [data.astronaut, data.coffee, data.chelsea, data.immunohistochemistry])
def test_a_photograph_is_treated_jointly(picture):
    (noise,) = priors.estimate_noise(priors.add_noise(picture(), sigma=25)).select(0, 0, 3)
    np.testing.assert_allclose(noise.sigmas, 25, rtol=0.05)


def test_noise_shared_between_colours_is_found():
    parts = [
        sigma * blurred_noise((512, 512), width, seed)
        for seed, (sigma, width) in enumerate([(12, 0.7), (5, 2), (5, 2)])
    ]
    model = priors.estimate_noise(data.astronaut() + np.stack(parts, axis=-1) @ OPPONENT)
    (noise,) = model.select(0, 0, 3)
    np.testing.assert_allclose(model.sigma, np.sqrt([144, 25, 25] @ OPPONENT**2), rtol=0.2)
    # Covariances with the next pixel.
    luminance, colour = (noise.unit**2 * spectrum.patch_covariance(2)[0, 1] for spectrum in noise.spectra[:2])
    assert luminance == pytest.approx(144 * np.exp(-1 / (4 * 0.7**2)), rel=0.3)
    assert colour == pytest.approx(25 * np.exp(-1 / 16), rel=0.3)
    assert "shared between the colours" in model.describe()


@pytest.mark.parametrize(
    "noise", [None, 8.0, priors.NoiseModel.from_camera(2, 100, 2)], ids=["blind", "sigma", "camera"]
)
def test_fluorophores_stored_as_rgb_are_denoised_as_if_apart(noise):
    image, clean = fluorophores()
    result = priors.denoise(image, "gsm", noise)
    np.testing.assert_allclose(result, priors.denoise(image, "gsm", noise, "YXC"), atol=1e-3)
    assert rmse(result[..., 2], clean[..., 2]) < 0.2 * image[..., 2].std()


def test_fluorophores_in_the_same_cells_are_not_mixed():
    camera, cells = Instrument(100, 2, 100, 2), scene("cells")
    scenes = (cells, 0.5 * cells + scene("spots"), 0.7 * cells)
    image = np.stack([camera.record(each, seed) for seed, each in enumerate(scenes)], axis=-1)
    assert len(priors.estimate_noise(image).select(0, 0, 3)) == 3


def test_one_sigma_per_colour():
    model = plan_denoising(data.astronaut(), noise=[10, 20, 30]).noise
    np.testing.assert_allclose(model.sigma, [10, 20, 30])
    assert model.select(0, 0, 3)[0].count == 3


def test_a_model_that_does_not_fit_is_refused():
    grey = np.zeros((3, 16, 16))
    with pytest.raises(ValueError, match="given for 2 channels, but the image has 3"):
        priors.denoise(grey, noise=[1, 2], axes="CYX")
    with pytest.raises(ValueError, match="RGB image, but this image is grey"):
        priors.denoise(grey, noise=priors.estimate_noise(data.astronaut()[:64, :64]))
    with pytest.raises(ValueError, match="tells 2 unrelated planes apart, but the image has 3"):
        priors.denoise(grey, noise=priors.estimate_noise(noisy_planes([5, 20])))
    with pytest.raises(ValueError, match="not negative"):
        priors.denoise(grey, noise=-1)
    with pytest.raises(TypeError, match="None, a sigma"):
        priors.denoise(grey, noise="auto")
