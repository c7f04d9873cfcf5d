"""The simulators, whose truth and labels the networks learn. They need no PyTorch."""

import numpy as np
import pytest
from direct_layers import convolved
from PIL import Image
from skimage import data

from napari_priors.networks.bands import SHARES
from training import examples
from training.camera import camera
from training.draws import Dice
from training.exposures import Exposure, compressed
from training.gradients import weight_gradient
from training.hints import as_estimated
from training.microscope import microscope
from training.scenes import SIDE, Scenes


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    for kind, image in (("photos", data.astronaut()), ("micrographs", data.cell())):
        (folder / kind).mkdir()
        Image.fromarray(image).save(folder / kind / "one.png")
    return Scenes(folder, 0)


@pytest.mark.parametrize("sources", [examples.GREY, examples.GAUGED_GREY, examples.GAUGED_COLOUR])
def test_examples_repeat_and_their_labels_describe_their_noise(scenes, sources):
    for seed in range(12):
        noisy, truth, sigmas, hinted, powers = examples.example(scenes, sources, Dice(seed))
        np.testing.assert_array_equal(noisy, examples.example(scenes, sources, Dice(seed)).noisy)
        assert np.mean(sigmas**2) == pytest.approx(np.mean((noisy - truth) ** 2), rel=0.25)
        assert np.mean(powers @ SHARES) == pytest.approx(1, abs=0.01)
        assert (hinted > 0).all()


@pytest.mark.parametrize(("instrument", "channels"), [(microscope, 1), (camera, 3)])
def test_the_truth_is_the_mean_of_the_noisy_image(instrument, channels):
    ramp = np.tile(np.linspace(0, 1, SIDE, dtype=np.float32), (channels, SIDE, 1))
    noises = (instrument(ramp, Dice(seed)).noise for seed in range(30))
    assert np.mean([abs(noise.mean()) / noise.std() for noise in noises]) < 0.04


def test_hints_err_most_in_the_lowest_band_and_miss_part_of_a_rise():
    powers = np.outer([3, 2, 1.5, 0.7], [3, 2, 1.5, 0.7]).reshape(1, -1)
    powers /= powers @ SHARES
    sigmas = np.ones((1, 8, 8), np.float32)
    hints = [as_estimated(sigmas * [1, 2, 3, 4, 4, 3, 2, 1], powers, Dice(seed)) for seed in range(300)]
    errors = np.log([hinted[0] / powers[0] for _, hinted in hints])
    errors -= errors[:, -1:]
    assert errors[:, 0].std() > 2 * errors[:, -2].std()
    assert -0.7 < errors[:, 0].mean() < -0.25


def test_clipping_moves_the_truth_as_it_moves_the_mean():
    truth = np.zeros((1, SIDE, SIDE), np.float32)
    clipped = Exposure(Dice(0).white(*truth.shape), truth).curved(lambda image: image.clip(0))
    np.testing.assert_allclose(clipped.truth, 1 / np.sqrt(2 * np.pi), atol=0.02)


def test_the_gradient_of_the_weights_is_the_adjoint_of_convolution():
    rng = np.random.default_rng(0)
    features, gradient = rng.standard_normal((2, 3, 12, 20, 64), np.float32)
    change = rng.standard_normal((3, 3, 64, 64))
    expected = np.vdot(convolved(features, change), gradient)
    assert np.vdot(weight_gradient(features, gradient), change) == pytest.approx(expected, rel=1e-3)


def test_the_truth_loses_the_detail_that_compression_always_takes():
    colours = np.float32([0.01, -0.005, 0])[:, None, None] * (-1) ** np.indices((SIDE, SIDE)).sum(axis=0)
    truth = (0.5 + colours).astype(np.float32)
    exposures = [compressed(Exposure(truth, truth), Dice(seed)) for seed in range(10)]
    erased = [each for each in exposures if np.ptp(each.noisy, axis=(1, 2)).max() == 0]
    assert erased
    assert max(each.truth.std(axis=(1, 2)).max() for each in erased) < 0.002


def test_a_distant_texture_is_fine_and_fills_its_frame(scenes):
    for seed in range(8):
        plane = scenes.distant_texture(Dice(seed)).mean(axis=0)
        steps = np.abs(np.diff(plane)) + np.abs(np.diff(plane, axis=0)).T
        assert steps.mean() > 0.5 * plane.std()
        quarters = [part.mean() for half in np.array_split(steps, 2) for part in np.array_split(half, 2, axis=1)]
        assert min(quarters) > 0.4 * max(quarters)
