import dask.array as da
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
import tifffile
from file_samples import TABLES, noisy_steps, random_values, write_hyperstack
from napari.layers import Image, Labels

from napari_priors import layers
from napari_priors.api.denoising import plan_denoising
from napari_priors.engine.work import Work
from napari_priors.files.formats import open_image, read_image
from napari_priors.layers.results import result_layer
from napari_priors.layers.saving import save_blocks

STACK = noisy_steps((3, 2, 40, 48))[0]
VOXEL = {"Z": 0.5, "Y": 0.2, "X": 0.1}


@pytest.fixture
def opened(tmp_path, viewer_model):
    write_hyperstack(tmp_path / "source.tif", STACK)
    return viewer_model.open(tmp_path / "source.tif")[0]


def test_a_result_opens_in_fiji_as_its_source_did(tmp_path, opened):
    opened.name = 'a"); import os # <b>x</b>\n'
    result = layers.denoise(opened, method="wiener", noise=50)
    layers.save(result, tmp_path / "result.tif")
    with tifffile.TiffFile(tmp_path / "result.tif") as tiff:
        metadata = tiff.imagej_metadata
        assert (tiff.series[0].axes, tiff.pages.first.resolution) == ("ZCYX", (10, 5))
        np.testing.assert_array_equal(tiff.asarray(), result.data, strict=True)
    assert (metadata["spacing"], metadata["unit"], metadata["Labels"][:2]) == (0.5, "\\u00B5m", ["DAPI", "GFP <β>"])
    np.testing.assert_array_equal(metadata["LUTs"], TABLES)
    record = open_image(tmp_path / "result.tif").record
    assert (record["source"], record["method"]) == (opened.name, "wiener")


@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif", "a.ome.zarr"])
def test_a_layers_own_axes_and_units_are_written(tmp_path, name):
    units = ("pixel", "nm", "um", "um")
    layer = Image(STACK, axis_labels=tuple("czyx"), scale=(1, 500, 0.2, 0.1), units=units, rgb=False)
    layers.save(layer, tmp_path / name)
    saved = read_image(tmp_path / name)
    assert (saved.axes, saved.voxel_size()) == ("ZCYX" if name == "a.tif" else "CZYX", pytest.approx(VOXEL))
    np.testing.assert_array_equal(np.moveaxis(saved.data, saved.axes.index("C"), 0), STACK)


@pytest.mark.parametrize(
    ("scale", "units", "spacing", "unit"),
    [
        ((7, 1, 1, 1), None, VOXEL, "micrometer"),
        ((0.8, 1, 0.2, 0.1), None, VOXEL | {"Z": 0.8}, "micrometer"),
        ((9, 1, 3, 3), "nm", {"Z": 9, "Y": 3, "X": 3}, "nanometer"),
    ],
)
def test_a_scale_corrects_the_file_only_if_its_unit_is_known(tmp_path, opened, scale, units, spacing, unit):
    opened.scale, opened.units = scale, units
    layers.save(opened, tmp_path / "a.tif")
    saved = open_image(tmp_path / "a.tif")
    assert (saved.spacing, set(saved.units.values())) == (pytest.approx(spacing), {unit})


def test_a_single_plane_keeps_the_pixel_size_and_the_layers_colours(tmp_path, opened):
    plane = result_layer(opened, STACK[0, 0], "plane", {}, colormap="green", contrast_limits=(5, 900))
    layers.save(plane, tmp_path / "a.tif")
    saved = open_image(tmp_path / "a.tif")
    assert (saved.voxel_size(), saved.display_ranges) == ({"Y": 0.2, "X": 0.1}, ((5, 900),))
    np.testing.assert_array_equal(saved.lookup_tables, TABLES[:1])


@pytest.mark.parametrize("orientation", [1, 3, 6])
def test_a_photograph_is_saved_upright_in_its_own_type(tmp_path, viewer_model, orientation):
    exif = PIL.Image.Exif()
    exif[274] = orientation
    PIL.Image.fromarray(random_values((40, 48, 3), "uint8")).save(tmp_path / "a.jpg", exif=exif)
    (source,) = viewer_model.open(tmp_path / "a.jpg")
    layers.save(result_layer(source, source.data + np.float32(0.2), "result", {}), tmp_path / "b.png")
    with PIL.Image.open(tmp_path / "a.jpg") as old, PIL.Image.open(tmp_path / "b.png") as new:
        np.testing.assert_array_equal(PIL.ImageOps.exif_transpose(new), PIL.ImageOps.exif_transpose(old), strict=True)


def test_fractions_are_not_rounded_away_unasked(tmp_path):
    layer = Image(np.linspace(-1, 300, 64).reshape(8, 8))
    with pytest.raises(ValueError, match="PNG cannot hold float64"):
        layers.save(layer, tmp_path / "a.png")
    layers.save(layer, tmp_path / "a.png", dtype="uint8")
    np.testing.assert_array_equal(read_image(tmp_path / "a.png").data, layer.data.round().clip(0, 255))


def test_nothing_is_overwritten_unasked_and_the_source_never(tmp_path, opened):
    result = result_layer(opened, STACK + 1, "result", {})
    layers.save(opened, tmp_path / "a.tif")
    with pytest.raises(FileExistsError):
        layers.save(result, tmp_path / "a.tif")
    layers.save(result, tmp_path / "a.tif", overwrite=True)
    with pytest.raises(ValueError, match="never overwritten"):
        layers.save(result, tmp_path / "source.tif", overwrite=True)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "a.tif"), tifffile.imread(tmp_path / "source.tif") + 1)
    with pytest.raises(TypeError, match="Image layer"):
        layers.save(Labels(STACK), tmp_path / "b.tif")


def test_a_lazy_pyramid_is_saved_at_its_finest_and_can_be_cancelled(tmp_path):
    values = random_values((64, 80))
    layer = Image([da.from_array(values, 16), da.from_array(values[::2, ::2])], multiscale=True)
    fractions = []
    layers.save(layer, tmp_path / "a.tif", progress=fractions.append)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "a.tif"), values)
    assert (fractions[0], fractions[-1]) == (0, 1)
    with pytest.raises(ZeroDivisionError):
        layers.save(layer, tmp_path / "b.tif", progress=lambda done: 1 / (1 - done))
    assert [path.name for path in tmp_path.iterdir()] == ["a.tif"]


def test_a_plan_streams_into_a_file(tmp_path, opened):
    plan = plan_denoising(STACK, "wiener", 50, "ZCYX")
    save_blocks(opened, tmp_path / "a.ome.tif", plan, plan.blocks(Work()))
    saved = read_image(tmp_path / "a.ome.tif")
    np.testing.assert_array_equal(saved.data, plan.read(None, Work()), strict=True)
    assert (saved.spacing, saved.record["method"]) == (VOXEL, "wiener")


def test_the_history_of_a_reopened_result_is_kept(tmp_path, opened, viewer_model):
    layers.save(result_layer(opened, STACK, "first", {"operation": "inpaint"}), tmp_path / "a.tif")
    (reopened,) = viewer_model.open(tmp_path / "a.tif")
    layers.save(result_layer(reopened, STACK, "second", {"operation": "denoise"}), tmp_path / "b.tif")
    record = open_image(tmp_path / "b.tif").record
    assert (record["operation"], record["source_record"]["operation"]) == ("denoise", "inpaint")
