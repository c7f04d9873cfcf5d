from itertools import product

import dask.array as da
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
import tifffile
import zarr
from file_samples import TABLES, noisy_steps, random_values, write_hyperstack
from napari.layers import Image, Labels

from napari_priors import layers
from napari_priors.api.denoising.plan import plan_denoising
from napari_priors.engine.work import Work, working
from napari_priors.files.formats import open_image, read_image
from napari_priors.layers.calibration import is_photograph
from napari_priors.layers.denoising import removed_noise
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
        assert "\nunit=\\u00B5m\n" in tiff.pages.first.description
    assert (metadata["spacing"], metadata["Labels"][:2]) == (0.5, ["DAPI", "GFP <β>"])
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
        before, after = (np.asarray(PIL.ImageOps.exif_transpose(each)) for each in (old, new))
    assert (after.dtype, set(np.unique(after - before))) == (np.uint8, {0, 1})
    assert np.mean(after - before) == pytest.approx(0.2, abs=0.01)


def test_fractions_are_not_rounded_away_unasked(tmp_path):
    layer = Image(np.linspace(-0.4, 255.4, 64).reshape(8, 8))
    with pytest.raises(ValueError, match="PNG cannot hold float64"):
        layers.save(layer, tmp_path / "a.png")
    layers.save(layer, tmp_path / "a.png", dtype="uint8")
    assert np.abs(read_image(tmp_path / "a.png").data - layer.data).max() < 1
    with pytest.raises(ValueError, match=r"from -0\.8 to 510\.8, and uint8 holds only 0 to 255"):
        layers.save(Image(2 * layer.data), tmp_path / "b.png", dtype="uint8")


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
    with working() as work:
        np.testing.assert_array_equal(saved.data, plan.read(None, work), strict=True)
    assert (saved.spacing, saved.record["method"]) == (VOXEL, "wiener")


def test_the_history_of_a_reopened_result_is_kept(tmp_path, opened, viewer_model):
    layers.save(result_layer(opened, STACK, "first", {"operation": "inpaint"}), tmp_path / "a.tif")
    (reopened,) = viewer_model.open(tmp_path / "a.tif")
    layers.save(result_layer(reopened, STACK, "second", {"operation": "denoise"}), tmp_path / "b.tif")
    record = open_image(tmp_path / "b.tif").record
    assert (record["operation"], record["source_record"]["operation"]) == ("denoise", "inpaint")


@pytest.mark.parametrize("given", ["files", "folder"])
def test_every_file_of_a_stack_is_protected(tmp_path, viewer_model, given):
    paths = [tmp_path / f"z{z}.tif" for z in range(3)]
    for path, plane in zip(paths, STACK[:, 0], strict=True):
        tifffile.imwrite(path, plane)
    (stack,) = viewer_model.open(paths if given == "files" else tmp_path, stack=True, plugin="napari")
    denoised = result_layer(result_layer(stack, STACK[:, 0], "first", {}), STACK[:, 0], "second", {})
    for layer in (stack, denoised, layers.decompose(stack, (0,)).reconstructed()):
        with pytest.raises(ValueError, match="never overwritten"):
            layers.save(layer, paths[1], overwrite=True)
    for _ in range(2):
        layers.save(stack, tmp_path / "stack.tif", overwrite=True)
    np.testing.assert_array_equal(tifffile.imread(paths[1]), STACK[1, 0])


@pytest.mark.parametrize(("name", "dask"), [("a.npy", False), *product(["a.zarr", "a.tif"], [False, True])])
def test_the_file_under_a_lazy_array_is_protected(tmp_path, name, dask):
    layers.save(Image(STACK[0], rgb=False), path := tmp_path / name)
    read = {"a.npy": lambda: np.load(path, "r"), "a.zarr": lambda: zarr.open_array(path / "0", mode="r")}
    data = read.get(name, lambda: open_image(path).data)()
    with pytest.raises(ValueError, match="never overwritten"):
        layers.save(Image(da.from_array(data, name=False)[1:] + 1 if dask else data, rgb=False), path, overwrite=True)


def test_a_duplicate_layer_protects_the_originals_file(tmp_path, opened, viewer_model):
    from napari.layers._layer_actions import _duplicate_layer

    _duplicate_layer(viewer_model.layers)
    with pytest.raises(ValueError, match="never overwritten"):
        layers.save(viewer_model.layers[-1], tmp_path / "source.tif", overwrite=True)


@pytest.mark.parametrize(("shape", "dtype"), [((40, 48, 3), "uint16"), ((40, 48), "float32")])
def test_a_result_is_saved_in_the_type_that_the_command_writes(tmp_path, viewer_model, shape, dtype):
    tifffile.imwrite(tmp_path / "a.tif", noisy_steps(shape)[0])
    (source,) = viewer_model.open(tmp_path / "a.tif")
    result = layers.denoise(source, "wiener", 50)
    layers.save(result, tmp_path / "b.tif")
    layers.save(removed_noise(source, result), tmp_path / "removed.tif")
    with pytest.raises(ValueError, match="uint16 holds only 0 to"):
        layers.save(removed_noise(source, result), tmp_path / "removed.png")
    assert is_photograph(source) == (dtype == "uint16")
    assert [tifffile.imread(tmp_path / name).dtype for name in ("b.tif", "removed.tif")] == [dtype, "float32"]


def test_imagej_gets_the_limits_of_a_signed_layer_as_unsigned_values(tmp_path):
    layers.save(Image(random_values((8, 8), "int16"), contrast_limits=(-100, 200)), tmp_path / "a.tif")
    with tifffile.TiffFile(tmp_path / "a.tif") as tiff:
        assert (tiff.imagej_metadata["min"], tiff.imagej_metadata["max"]) == (32668, 32968)
    assert open_image(tmp_path / "a.tif").display_ranges == ((-100, 200),)


def test_a_calibration_applies_to_a_result_but_not_to_a_difference(tmp_path, viewer_model):
    tifffile.imwrite(tmp_path / "a.tif", STACK[0, 0], imagej=True, metadata={"cf": 0, "c0": -50, "c1": 0.1})
    (source,) = viewer_model.open(tmp_path / "a.tif")
    result = layers.denoise(source, "wiener", 50)
    layers.save(result, tmp_path / "b.tif")
    layers.save(removed_noise(source, result), tmp_path / "removed.tif")
    assert tifffile.imread(tmp_path / "b.tif").mean() == pytest.approx(50, abs=1)
    assert tifffile.imread(tmp_path / "removed.tif").mean() == pytest.approx(0, abs=1)


def test_a_declared_no_data_value_is_missing_in_the_viewer(tmp_path, viewer_model):
    values = STACK[0, 0].copy()
    values[10:14, 30:34] = 7
    tifffile.imwrite(tmp_path / "a.tif", values, extratags=[(42113, "s", 0, "7")])
    (source,) = viewer_model.open(tmp_path / "a.tif")
    layers.save(layers.denoise(source, "wiener", 50), tmp_path / "denoised.tif")
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "denoised.tif") == 7, values == 7)
    layers.save(layers.inpaint(source, None, "gaussian"), tmp_path / "filled.tif")
    filled = tifffile.imread(tmp_path / "filled.tif")
    np.testing.assert_array_equal(filled[values != 7], values[values != 7], strict=True)
    assert filled[values == 7].min() > 1000


@pytest.mark.parametrize(("unit", "name"), [("micron", "micrometer"), ("Mm", "megameter"), ("fm", "femtometer")])
def test_any_unit_of_length_is_saved(tmp_path, unit, name):
    layers.save(Image(STACK[0, 0], scale=(2, 3), units=unit), tmp_path / "a.tif")
    saved = open_image(tmp_path / "a.tif")
    assert (saved.spacing, saved.units["X"]) == (pytest.approx({"Y": 2, "X": 3}), name)


@pytest.mark.parametrize("keep_private", [False, True])
def test_a_texture_names_its_exemplar_only_if_asked(tmp_path, viewer_model, keep_private):
    tifffile.imwrite(tmp_path / "secret.tif", STACK[0, 0], description="secret notes", metadata=None)
    (source,) = viewer_model.open(tmp_path / "secret.tif")
    layers.save(layers.synthesize(source, "pixel"), tmp_path / "a.ome.tif", keep_private=keep_private)
    assert (b"secret" in (tmp_path / "a.ome.tif").read_bytes()) == keep_private


def test_a_result_that_is_shown_from_its_file_protects_that_file(tmp_path, opened):
    layers.save(opened, tmp_path / "a.tif")
    shown = result_layer(opened, da.from_array(open_image(tmp_path / "a.tif").data, name=False), "result", {})
    with pytest.raises(ValueError, match="never overwritten"):
        layers.save(shown, tmp_path / "a.tif", overwrite=True)


def test_the_file_of_a_mask_lies_behind_the_fill(tmp_path, viewer_model):
    tifffile.imwrite(tmp_path / "mask.tif", np.pad(np.ones((3, 3), np.uint8), ((20, 17), (10, 35))))
    (mask,) = viewer_model.open(tmp_path / "mask.tif", layer_type="labels")
    with pytest.raises(ValueError, match="never overwritten"):
        layers.save(layers.inpaint(Image(STACK[0, 0]), mask, "gaussian"), tmp_path / "mask.tif", overwrite=True)


def test_a_healed_layer_is_saved_with_its_sources_type_and_no_data_value(tmp_path):
    heights = np.random.default_rng(0).integers(100, 200, (32, 32), np.int16)
    heights[:4] = -99
    tifffile.imwrite(tmp_path / "terrain.tif", heights, extratags=[(42113, "s", 0, "-99")])
    layers.save(layers.heal(*layers.read(tmp_path / "terrain.tif"), []), tmp_path / "healed.tif")
    with tifffile.TiffFile(tmp_path / "healed.tif") as file:
        assert file.pages.first.nodata == -99
        np.testing.assert_array_equal(file.asarray(), heights, strict=True)
