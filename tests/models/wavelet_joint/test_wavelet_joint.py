import numpy as np
import pytest
from scipy import fft, ndimage, stats
from skimage import data
from texture_cases import gravel, tinted

import napari_priors as priors
from napari_priors.engine.work import Work
from napari_priors.models.wavelet_joint.lbfgs import descend
from napari_priors.models.wavelet_joint.statistics import gradient, measured, shapes_of, to_image, to_spectrum
from napari_priors.models.wavelet_joint.trimming import made_periodic, trimmed_to_wrap
from napari_priors.transforms.filters import crop_spectrum


def standard(image):
    return ((image - image.mean()) / image.std()).astype(np.float32)


def test_the_statistics_are_those_of_the_pyramid_computed_directly():
    image = standard(gravel(64))
    found = measured(image[None], 2, 4, Work())
    pyramid = priors.steerable_pyramid(image.astype(float), 2, 4, analytic=True)
    bands = pyramid.bands[0]
    # Onto the children's grid, and from tight-frame scaling to the image's units.
    parents = 2 * fft.ifft2(
        fft.ifftshift(np.pad(fft.fftshift(fft.fft2(pyramid.bands[1]), (1, 2)), [(0, 0), (16, 16), (16, 16)]), (1, 2))
    )
    doubled, magnitudes = parents**2 / np.abs(parents), np.abs(bands) - np.abs(bands).mean(axis=(1, 2), keepdims=True)

    def products(first, second):
        return np.einsum("ayx,byx->ab", first, second) / image.size

    lags = [
        [np.mean(magnitudes[1] * np.roll(magnitudes[1], (y, x), (0, 1))) for x in range(-3, 4)] for y in range(-3, 4)
    ]
    for ours, theirs in [
        (found["pixel_skewness"], stats.skew(image, None)),
        (found["pixel_kurtosis"], stats.kurtosis(image, None, fisher=False)),
        (found["highpass_variance"], pyramid.highpass.var()),
        (found["lowpass_covariance"][2], pyramid.lowpass.var() / 16),
        (found["lowpass_skewness"][2], stats.skew(pyramid.lowpass, None)),
        (found["magnitude_mean"][0], np.abs(bands).mean(axis=(1, 2))),
        (found["magnitude_autocorrelation"][0, 1], lags),
        (found["magnitude_covariance"][0], products(magnitudes, magnitudes)),
        (found["magnitude_parent_covariance"][0], products(magnitudes, np.abs(parents))),
        (found["band_covariance"][0], products(bands.real, np.concatenate([bands.real, bands.imag]))),
        (found["phase_parent_covariance"][0], products(bands.real, np.concatenate([doubled.real, doubled.imag]))),
    ]:
        np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize("name", shapes_of(1, 1, 1))
@pytest.mark.parametrize(("shape", "orientations"), [((24, 32), 4), ((27, 21), 3)])
def test_gradients_agree_with_finite_differences(name, shape, orientations):
    rng = np.random.default_rng(0)
    image = np.array([standard(gravel(*shape)), standard(rng.standard_normal(shape))])
    weights = rng.standard_normal(shapes_of(2, 2, orientations)[name]).astype(np.float32)

    def judge(asked, scale, value):
        return weights[scale] if asked == name else np.zeros(value.shape, np.float32)

    slope = to_image(gradient(to_spectrum(image), shape, 2, orientations, judge, Work()), shape)
    step = 0.002 * (standard(slope) + standard(rng.standard_normal(image.shape)))
    step -= step.mean(axis=(1, 2), keepdims=True)
    after, before = (np.vdot(measured(image + sign * step, 2, orientations, Work())[name], weights) for sign in (1, -1))
    assert (after - before) / 2 == pytest.approx(np.vdot(slope, step) / image[0].size, rel=0.01)


def test_the_descent_solves_a_badly_scaled_quadratic():
    curvature = np.geomspace(1, 100, 20).astype(np.float32)

    def cost(point):
        return float(np.mean(curvature * (point - 3) ** 2) / 2), curvature * (point - 3)

    *_, last = descend(cost, np.ones(20, np.float32))
    np.testing.assert_allclose(last, 3, atol=1e-3)


@pytest.mark.parametrize("image", [gravel(75, 61), tinted(64)], ids=["grey", "colour"])
def test_the_statistics_are_met_far_better_than_by_random_phase(image):
    model = priors.fit(image, "wavelet-joint")
    assert max(model.misfit(image).values()) < 1e-6
    ours, baseline = (
        model.misfit(model.sample(tileable=True, dtype=float)),
        model.misfit(priors.synthesize(image, "gaussian")),
    )
    assert ours.keys() == shapes_of(1, 1, 1).keys()
    assert max(ours.values()) < 0.4
    for name in ("phase_parent_covariance", "magnitude_parent_covariance", "magnitude_covariance", "lowpass_skewness"):
        assert ours[name] < baseline[name] / 2.5
    with pytest.raises(ValueError, match="axes"):
        model.misfit(np.zeros((8, 8, 2)))


HARD_PATTERNS = {
    "checkerboard": 255.0 * (np.indices((64, 64)) // 8).sum(axis=0) % 510,
    "text": data.page()[:64, 200:264],
    "sawtooth": np.indices((64, 64))[1] % 16 * 16.0,
}
GAINS_LITTLE = pytest.mark.xfail(strict=True, reason="the misfit falls by less than half after the second iteration")


@pytest.mark.parametrize("name", ["checkerboard", "text", pytest.param("sawtooth", marks=GAINS_LITTLE)])
def test_more_iterations_halve_the_misfit(name):
    model = priors.fit(HARD_PATTERNS[name], "wavelet-joint")
    early, late = (model.misfit(model.sample(iterations=count)) for count in (2, 50))
    assert np.mean(list(late.values())) < np.mean(list(early.values())) / 2


def mean_misfit(model, sample):
    return np.mean(list(model.misfit(sample).values()))


# The processor's rounding decides which seeds ripple, so it takes many to be sure of meeting one.
RIPPLES = pytest.mark.xfail(strict=True, raises=AssertionError, reason="one in twelve ripples along its stripes")


@pytest.mark.parametrize(
    ("name", "seeds"), [("checkerboard", 1), ("text", 1), pytest.param("sawtooth", 100, marks=RIPPLES)]
)
def test_hard_patterns_converge(name, seeds):
    model = priors.fit(HARD_PATTERNS[name], "wavelet-joint")
    random_phase = priors.synthesize(HARD_PATTERNS[name], "gaussian")
    for seed in range(seeds):
        early, late = (model.sample(iterations=count, rng=seed) for count in (2, 50))
        assert mean_misfit(model, late) < mean_misfit(model, early)
        assert mean_misfit(model, late) < mean_misfit(model, random_phase) / 2
        assert model.misfit(late)["magnitude_mean"] < 0.15


def test_most_sawtooths_converge():
    model = priors.fit(HARD_PATTERNS["sawtooth"], "wavelet-joint")
    early, late = (
        np.median([mean_misfit(model, model.sample(iterations=count, rng=seed)) for seed in range(7)])
        for count in (2, 50)
    )
    assert late < early


def test_at_half_the_size_the_coarser_scales_have_the_same_statistics_and_gradient():
    spectrum = to_spectrum(standard(gravel(64))[None])

    def judge(name, scale, value):
        return (value * (scale > 0)).astype(np.float32)

    whole = gradient(spectrum, (64, 64), 3, 4, judge, Work())
    half = gradient(crop_spectrum(spectrum, (32, 32)), (32, 32), 3, 4, judge, Work(), finest=1)
    np.testing.assert_allclose(half, crop_spectrum(whole, (32, 32)), atol=1e-5)


def cut_weave():
    rows, columns = np.indices((128, 128)) % 16
    return ndimage.gaussian_filter(1.0 * ((rows < 7) & (columns < 9)), 0.7, mode="wrap")[3:124]


def test_a_weave_that_is_cut_in_mid_period_is_trimmed():
    weave = cut_weave()
    trimmed = trimmed_to_wrap(weave[None])[0]
    assert np.abs(weave[0] - weave[-1]).max() > 0.9
    np.testing.assert_allclose(trimmed[0], trimmed[-1], atol=0.25)
    assert trimmed_to_wrap(gravel(96)[None]).shape == (1, 96, 96)


def test_a_noisy_pattern_that_wraps_gets_no_slope_of_light():
    for seed in range(12):
        pattern = priors.add_noise(HARD_PATTERNS["sawtooth"], sigma=5, rng=seed)[None]
        np.testing.assert_array_equal(made_periodic(pattern), pattern)


@pytest.mark.xfail(strict=True, reason="rows that look alike allow a trim out of step: the light varies by 5%")
def test_the_sample_of_a_cut_weave_is_evenly_lit():
    weave = cut_weave()
    sample = priors.synthesize(weave, "wavelet-joint", 128, tileable=True)
    assert ndimage.uniform_filter(sample, 32, mode="wrap").std() < 0.04 * weave.std()


def test_a_checkerboard_that_tiles_comes_out_whole():
    board = (255 * (np.indices((64, 64)) // 8).sum(axis=0) % 510).astype(np.uint8)
    sample = priors.synthesize(board, "wavelet-joint") > 127
    assert np.mean(sample != np.roll(sample, 8, axis=0)) > 0.99
    assert np.mean(sample != np.roll(sample, 8, axis=1)) > 0.99
