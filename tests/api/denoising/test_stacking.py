"""Movies, volumes and many small planes, under the default method."""

import dask.array as da
import numpy as np
import pytest
from noise_scenes import falls_short, rmse, scene
from scipy import ndimage

import napari_priors as priors
from napari_priors.api.denoising.plan import plan_denoising
from napari_priors.engine.work import Work, working

COUNTER = priors.NoiseModel.from_camera(1.0)


def light(side=64):
    return 1 + 8 * scene("astronaut", 128)[16 : 16 + side, 32 : 32 + side]


def recorded(frames, seed=0):
    return np.random.default_rng(seed).poisson(frames).astype(np.uint16)


def still(frames, side=64):
    return np.repeat(light(side)[None], frames, axis=0)


def test_every_further_frame_of_a_still_scene_helps():
    one, eight, forty = (
        rmse(priors.denoise(recorded(still(frames)), noise=COUNTER, axes="TYX"), light()) for frames in (1, 8, 40)
    )
    assert forty < 0.7 * eight < 0.7 * 0.7 * one


def test_a_drifting_scene_is_followed():
    truth = np.stack([1 + 8 * scene("astronaut", 128)[2 * t : 96 + 2 * t, t : 96 + t] for t in range(12)])
    drifting, resting = (
        priors.denoise(recorded(frames), noise=COUNTER, axes="TYX") for frames in (truth, truth[[6] * 12])
    )
    in_every_frame = np.s_[6, 12:-12, 8:-8]
    assert rmse(drifting[in_every_frame], truth[in_every_frame]) < 1.1 * rmse(
        resting[in_every_frame], truth[in_every_frame]
    )


def test_time_and_depth_together_beat_either():
    volume = np.exp(1 + 9 * ndimage.gaussian_filter(np.random.default_rng(1).standard_normal((8, 48, 48)), 2))
    noisy = recorded(np.repeat(volume[None], 5, axis=0))
    both, *either = (rmse(priors.denoise(noisy, noise=COUNTER, axes=axes), volume) for axes in ("TZYX", "TQYX", "QZYX"))
    assert both < 0.9 * min(either)


@pytest.mark.parametrize("height", [0.2, 1])
def test_a_spike_keeps_its_frame_and_its_height(height):
    cell = np.hypot(*np.indices((64, 64)) - 30) < 6
    frames = 20 + 60 * np.repeat(cell[None], 21, axis=0).astype(float)
    frames[10] += height * 80 * cell
    noisy = recorded(frames)
    raw, trace = (each[:, cell].mean(axis=1) - 80 for each in (noisy, priors.denoise(noisy, noise=COUNTER, axes="TYX")))
    assert trace[10] == pytest.approx(raw[10], rel=0.1)
    assert np.delete(trace, 10).max() < np.delete(raw, 10).max()


@pytest.mark.parametrize("reach", [0, 1, 5])
def test_no_frame_beyond_the_reach_is_drawn_on(reach):
    frames = np.tile(still(8), (1, 3, 3))  # Large enough to be worked on one at a time.
    movie = recorded(frames)
    near, far = movie.copy(), movie.copy()
    near[reach], far[reach + 1] = recorded(frames[:2], 1)

    def first_frame(frames):
        plan = plan_denoising(frames, noise=COUNTER, axes="TYX", time_reach=reach)
        return plan.read(np.s_[:1, :, :], Work())

    np.testing.assert_array_equal(first_frame(far), first_frame(movie))
    assert not np.array_equal(first_frame(near), first_frame(movie))


@pytest.mark.parametrize(("shape", "axes"), [((70, 40, 40), "TYX"), ((5, 6, 64, 64), "TZYX"), ((4, 40, 40, 3), "TYXS")])
def test_planes_threads_and_dask_agree_exactly(shape, axes):
    noisy = recorded(np.full(shape, 9.0) + 20 * (np.indices(shape)[axes.index("X")] > 17))
    plan = plan_denoising(noisy, axes=axes)
    whole = priors.denoise(noisy, noise=plan.noise, axes=axes, workers=2)
    np.testing.assert_array_equal(
        priors.denoise(da.from_array(noisy, 33), noise=plan.noise, axes=axes).compute(), whole
    )
    plane = tuple(
        slice(size - 2, size - 1) if letter in "TZ" else slice(None) for letter, size in zip(axes, shape, strict=True)
    )
    with working() as work:
        np.testing.assert_array_equal(plan.read(plane, work), whole[plane])


def test_one_plane_of_a_movie_is_made_without_the_others():
    plan = plan_denoising(np.zeros((120, 512, 512), np.uint8), noise=1.0, axes="TYX")
    frame = np.s_[60:61, 0:512, 0:512]
    (tile,) = plan.grid_for(frame).tiles_for(frame)
    assert plan.grid_for(frame).block(tile)[0] == slice(60, 61)


@pytest.mark.parametrize(
    "method", ["learned", falls_short("auto", why="in a third of the movies, rounding moves a patch to another group")]
)
def test_a_movie_follows_scale_and_offset(method):
    for seed in range(20):
        movie = recorded(still(6), seed).astype(float)
        plain, moved = (priors.denoise(each, method, axes="TYX") for each in (movie, 1e-3 * movie + 5e4))
        np.testing.assert_allclose((moved - 5e4) / 1e-3, plain, atol=2e-3)


def test_scale_and_offset_change_a_movie_by_under_a_thousandth_of_its_noise():
    movie = recorded(still(6)).astype(float)
    plain, moved = (priors.denoise(each, axes="TYX") for each in (movie, 1e-3 * movie + 5e4))
    assert rmse((moved - 5e4) / 1e-3, plain) < 1e-3 * rmse(movie, light())


@pytest.mark.parametrize("copies", [2, 3, 12])
def test_copied_frames_are_not_taken_for_more_evidence(copies):
    distinct = recorded(still(12 // copies))
    copied = priors.denoise(np.repeat(distinct, copies, axis=0), noise=COUNTER, axes="TYX")
    assert rmse(copied, light()) < 1.15 * rmse(priors.denoise(distinct, noise=COUNTER, axes="TYX"), light())


def test_missing_data_and_blank_frames_do_not_spread():
    movie = recorded(still(9)).astype(np.float32)
    movie[3, 10:30, 20:50], movie[5] = np.nan, 0
    result = priors.denoise(movie, noise=COUNTER, axes="TYX")
    np.testing.assert_array_equal(np.isnan(result), np.isnan(movie))
    assert not result[5].any()
    assert rmse(result[4], light()) < 1.05 * rmse(
        priors.denoise(recorded(still(7)), noise=COUNTER, axes="TYX"), light()
    )


def test_a_colour_movie_beats_its_frames_by_themselves():
    truth = np.repeat(np.stack([light(), light().T, light()[::-1]], axis=-1)[None] * 20, 8, axis=0)
    truth = (truth + truth.mean(axis=-1, keepdims=True) * 3) / 4
    noisy = priors.add_noise(truth, sigma=20, rng=0)
    together, apart = (rmse(priors.denoise(noisy, noise=20, axes=axes), truth) for axes in ("TYXS", "QYXS"))
    assert together < 0.75 * apart


def test_small_planes_that_are_worked_on_together_stay_unrelated():
    crops = scene("camera")[:240, 100:196].reshape(10, 24, 4, 24).swapaxes(1, 2).reshape(40, 24, 24)
    planes = priors.add_noise(200 * crops, sigma=25, rng=0)
    together = priors.denoise(planes, noise=25, axes="QYX")
    for index in (0, 17, 39):
        assert rmse(together[index], priors.denoise(planes[index], noise=25)) < 0.3
