"""Layers' places, axes and voxel sizes, against napari's own transforms and files written by tifffile."""

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from napari.layers import Image

from napari_priors.layers.calibration import layer_axes, layer_spacing, spacing_unit
from napari_priors.layers.geometry import current_plane, region_in_view, visible_region, world_matrix
from napari_priors.layers.results import result_layer


@settings(derandomize=True, deadline=None, max_examples=12)
@given(st.integers(0, 2**32), st.sampled_from([2, 3]))
def test_a_part_lies_on_its_source(seed, ndim):
    rng = np.random.default_rng(seed)
    affine = np.eye(4)
    affine[1:3, 1:] += rng.uniform(-0.3, 0.3, (2, 3))
    source = Image(
        np.zeros((3, 9, 9)),
        scale=rng.uniform(0.1, 3, 3) * rng.choice([-1, 1], 3),
        translate=rng.normal(size=3),
        rotate=rng.uniform(0, 360),
        shear=[0, 0, rng.uniform(-1, 1)],
        affine=affine,
    )
    origin, step = rng.uniform(-4, 4, 3), rng.uniform(0.5, 4)
    part = result_layer(source, np.zeros((1, 5, 5)[-ndim:]), "part", {}, origin=origin, step=step)
    for point in rng.uniform(0, 5, (3, 3)) * [0, 1, 1]:
        expected = source.data_to_world(origin + step * point)
        np.testing.assert_allclose(part.data_to_world(point[-ndim:]), expected[-ndim:], atol=1e-6)


def test_the_matrix_converts_units():
    layer = Image(np.zeros((4, 4)), scale=(2, 3), translate=(1, 0), units="um")
    nanometres = Image(np.zeros((4, 4)), units="nm").units
    np.testing.assert_allclose(world_matrix(layer, nanometres), [[2000, 0, 1000], [0, 3000, 0], [0, 0, 1]])


def test_the_plane_follows_the_slider_across_scales_and_units(viewer_model):
    stack = viewer_model.add_image(np.zeros((5, 8, 8)), scale=(2, 1, 1), units="um")
    viewer_model.add_image(np.zeros((90, 8, 8)), scale=(100, 1000, 1000), units="nm")
    viewer_model.dims.set_point(0, 6000)
    assert current_plane(viewer_model, stack) == (3,)
    viewer_model.dims.set_point(0, 8900)
    assert current_plane(viewer_model, stack) == (4,)


def test_the_visible_region(viewer_model):
    layer = viewer_model.add_image(np.zeros((3, 400, 400, 3), np.uint8), scale=(1, 2, 2), translate=(0, 100, 0))
    viewer_model.canvas.size = (200, 400)
    viewer_model.dims.set_point(0, 2)
    viewer_model.scene.camera.zoom = 2
    viewer_model.scene.camera.center = (0, 300, 40)
    assert visible_region(viewer_model, layer) == (slice(2, 3), slice(75, 126), slice(0, 71), slice(0, 3))
    viewer_model.scene.camera.center = (0, -500, 40)
    with pytest.raises(ValueError, match="not in view"):
        region_in_view(viewer_model, layer, "ZYXS")
    viewer_model.dims.order = (1, 0, 2)
    with pytest.raises(ValueError, match="2-D view of Y and X"):
        region_in_view(viewer_model, layer, "ZYXS")


@pytest.mark.parametrize(
    ("shape", "arguments", "axes"),
    [
        ((2, 40, 40), {}, "QYX"),
        ((40, 40, 3), {}, "YXS"),
        ((40, 40, 3), {"rgb": False}, "QYX"),
        ((2, 3, 40, 40), {"axis_labels": ("Time", "channel", "y", "x")}, "TCYX"),
        ((2, 3, 40, 40), {"axis_labels": ("well", "Z", "-2", "-1")}, "QZYX"),
        ((40, 40, 5), {"axis_labels": "yxc"}, "YXC"),
        ((2, 3, 40, 40), {"axis_labels": "zzyx"}, "QQYX"),
    ],
)
def test_axes_come_from_the_labels(shape, arguments, axes):
    arguments = {name: tuple(value) if name == "axis_labels" else value for name, value in arguments.items()}
    assert layer_axes(Image(np.zeros(shape), **arguments)) == axes


def test_the_voxel_size_comes_from_the_scale():
    layer = Image(np.zeros((2, 8, 8)), scale=(500, 0.1, 0.1), units=("nm", "um", "um"), rotate=30)
    assert layer_spacing(layer, "ZYX") == pytest.approx({"Z": 0.5, "Y": 0.1, "X": 0.1})
    assert spacing_unit(layer, "ZYX") in ("µm", "μm")
    assert layer_spacing(Image(np.zeros((2, 8, 8))), "ZYX") is None


@pytest.fixture
def hyperstack(tmp_path):
    path, metadata = tmp_path / "stack.tif", {"axes": "ZCYX", "spacing": 0.5, "unit": "um"}
    tifffile.imwrite(path, np.zeros((5, 2, 16, 16), np.uint16), imagej=True, resolution=(10, 10), metadata=metadata)
    return path


def test_what_napari_drops_comes_from_the_file(viewer_model, hyperstack):
    (layer,) = viewer_model.open(hyperstack)
    assert layer_axes(layer) == "ZCYX"
    assert layer_spacing(layer, "ZCYX") == pytest.approx({"Z": 0.5, "Y": 0.1, "X": 0.1})
    assert layer_axes(result_layer(layer, layer.data, "copy", {})) == "ZCYX"
    assert layer_axes(viewer_model.open(hyperstack, channel_axis=1)[0]) == "ZYX"
    layer.axis_labels = ("t", "c", "y", "x")
    assert layer_axes(layer) == "TCYX"


def test_a_file_that_no_longer_fits_is_ignored(viewer_model, hyperstack):
    (layer,) = viewer_model.open(hyperstack)
    hyperstack.write_bytes(b"II damaged")
    assert layer_axes(layer) == "QQYX"
    hyperstack.unlink()
    assert (layer_axes(layer), layer_spacing(layer, "QQYX")) == ("QQYX", None)
