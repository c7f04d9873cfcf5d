"""`stripes=True`. With a strength of 0 nothing else is removed, so the frame without stripes is the right answer."""

import pickle

import dask.array as da
import numpy as np
import pytest
from noise_scenes import rmse, scene
from skimage import data
from striped_scenes import SIDE, banding, fence, fibre, photons, shadows, wall

import napari_priors as priors
from napari_priors.api.denoising.plan import plan_denoising
from napari_priors.engine.work import Work, working

PLAIN = photons()


def plan(image, **options):
    return plan_denoising(image, "wiener", 1.0, strength=0, stripes=True, **options)


def destriped(image, **options):
    return plan(image, **options).read(None, Work())


def share_left(striped, plain=PLAIN):
    return (rmse(destriped(striped), plain) / rmse(striped, plain)) ** 2


@pytest.mark.parametrize(
    "bands", [banding(), banding().T, banding() + banding(2, 5).T], ids=["rows", "columns", "both"]
)
def test_banding_is_removed(bands):
    assert share_left(PLAIN + bands) < 0.1


@pytest.mark.parametrize("degrees", [8, -30, 44, 65, -80])
def test_shadows_are_removed_at_any_angle_over_a_cameras_offset(degrees):
    shaded = 100 + PLAIN * shadows(degrees)
    planned = plan(shaded)
    result = planned.read(None, Work())
    assert planned.record()["stripe_angles"] == [pytest.approx(degrees, abs=0.3)]
    assert rmse(result, 100 + PLAIN) < 0.45 * rmse(shaded, 100 + PLAIN)
    assert result.sum() == pytest.approx(shaded.sum(), rel=1e-4)


@pytest.mark.parametrize(
    "image",
    [
        PLAIN,
        photons("camera"),
        data.brick()[:SIDE, :SIDE],
        PLAIN + fibre(),
        PLAIN + fibre(20) + fibre(20, 160) + fibre(20, 200),
        PLAIN + fence(),
        PLAIN + fence(30, 7.7),
        PLAIN + wall(),
        PLAIN + 50 * (np.arange(SIDE)[:, None] > 90),
        np.zeros((SIDE, SIDE)),
        np.full((SIDE, SIDE), np.nan),
        PLAIN[:5, :7],
    ],
    ids=[
        "cells",
        "camera",
        "bricks",
        "fibre",
        "fibres",
        "fence",
        "slanted",
        "wall",
        "horizon",
        "blank",
        "missing",
        "tiny",
    ],
)
def test_an_image_without_stripes_is_left_as_it_is(image):
    np.testing.assert_array_equal(destriped(image), image)


def test_a_fibre_that_runs_along_the_stripes_keeps_its_height():
    result = destriped(PLAIN + fibre() + banding())
    assert (result - PLAIN)[100].mean() == pytest.approx(40 + banding()[100, 0], rel=0.1)
    assert rmse(result, PLAIN + fibre()) < 1.2


def test_sheets_of_strong_curtains_are_removed_among_faint_ones():
    curtains = banding().T * np.where(np.arange(SIDE) < 80, 5, 0.5)
    assert share_left(PLAIN + curtains) < 0.15


def test_each_frame_has_its_own_banding_and_each_channel_its_own_direction():
    plain = np.array([[photons(rng=3 * frame + channel) for channel in range(3)] for frame in range(2)])
    bands = np.array([np.broadcast_arrays(banding(3, frame), banding(3, frame + 2).T, 0) for frame in range(2)])
    result = destriped(plain + bands, axes="TCYX")
    assert rmse(result[:, :2], plain[:, :2]) < 1
    np.testing.assert_array_equal(result[:, 2], plain[:, 2])


def test_colours_are_treated_in_any_order_of_axes_and_alpha_is_kept():
    image = np.stack([PLAIN + banding(3, colour) for colour in range(4)], axis=-1)
    result = destriped(image, axes="YXS")
    assert rmse(result[..., :3], PLAIN[..., None]) < 1
    np.testing.assert_array_equal(result[..., 3], image[..., 3])
    np.testing.assert_array_equal(destriped(image.T, axes="SXY").T, result)


def test_units_are_the_users():
    shaded = PLAIN * shadows(8)
    np.testing.assert_allclose((destriped(1e-6 * shaded - 3e-4) + 3e-4) * 1e6, destriped(shaded), atol=1e-4)


def test_missing_data_padding_and_saturation_stay_and_do_not_spread():
    image = np.minimum(PLAIN + banding() + 300 * (np.arange(SIDE) > 230), 200)
    image[40:60, 40:90], image[150], image[9, 9], image[200, 17], image[:, :20] = np.nan, np.nan, np.inf, -1e30, 0
    untouched = ~np.isfinite(image) | np.isin(image, [-1e30, 0, 200])
    result = destriped(image)
    np.testing.assert_array_equal(result[untouched], image[untouched])
    assert rmse(result[~untouched], PLAIN[~untouched]) < 1


def test_the_result_keeps_the_inputs_type_and_range():
    image = np.clip(PLAIN + banding(), 8, 60).astype(np.uint8)
    result = priors.denoise(image, "wiener", 4.0, stripes=True, dtype="input")
    assert result.dtype == np.uint8
    assert result.mean() == pytest.approx(image.mean(), rel=0.002)
    exact = destriped(image)
    assert 8 <= exact.min() < exact.max() <= 60


def test_lazy_a_crop_and_a_copy_of_the_plan_equal_the_whole_over_several_tiles():
    plain = np.tile(PLAIN[:96], 3)
    image = (plain + banding(rows=96)).astype(np.float32)
    planned = plan_denoising(image, "wiener", 4.0, stripes=True)
    whole, crop = planned.read(None, Work()), np.s_[10:50, 370:420]
    assert rmse(planned.image[...], plain) < 1
    lazy = priors.denoise(da.from_array(image, 70), "wiener", 4.0, stripes=True)
    np.testing.assert_array_equal(lazy.compute(), whole, strict=True)
    # A cluster's workers get copies.
    with working() as work:
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(planned)).read(crop, work), whole[crop])


def test_blind_denoising_does_nearly_as_well_as_without_the_stripes():
    truth, striped = 10 + 60 * scene("cells", SIDE), PLAIN + banding()
    result = priors.denoise(striped, "gsm", stripes=True)
    assert rmse(result, truth) < 1.25 * rmse(priors.denoise(PLAIN, "gsm"), truth)
    np.testing.assert_array_equal(priors.denoise(striped, "gsm", priors.estimate_noise(striped), stripes=True), result)


@pytest.mark.parametrize(
    ("image", "ending"),
    [
        (PLAIN + banding(), ", with stripes along the rows."),
        (PLAIN + banding().T, ", with stripes along the columns."),
        (PLAIN * shadows(-30), ", with stripes at 30° to the rows."),
        (PLAIN + fibre(), "from pixel to pixel."),
    ],
    ids=["rows", "columns", "slanted", "none"],
)
def test_the_noise_sentence_says_when_stripes_are_seen(image, ending):
    model = priors.estimate_noise(image)
    assert model.describe().endswith(ending)
    assert priors.NoiseModel.from_dict(model.to_dict()).describe() == model.describe()
