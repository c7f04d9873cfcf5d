import numpy as np
import pytest
import zarr
from file_samples import random_values
from skimage.transform import downscale_local_mean

from napari_priors.files import ome_zarr
from napari_priors.files.formats import open_image, read_image, write_image
from napari_priors.files.image import ImageFile

VALUES = random_values((1, 2, 3, 20, 24))
AXES = [
    {"name": "t", "type": "time", "unit": "second"},
    {"name": "c", "type": "channel"},
    *({"name": name, "type": "space", "unit": "micrometer"} for name in "zyx"),
]
STEPS = [{"type": "scale", "scale": [2, 1, 0.5, 0.1, 0.1]}, {"type": "translation", "translation": [0, 0, 4, 5, 6]}]
CHANNELS = [
    {"label": label, "color": colour, "active": True, "window": {"start": 1, "end": 9, "min": 0, "max": 65535}}
    for label, colour in (("DAPI", "0000FF"), ("GFP", "00FF00"))
]


def write_ome_zarr(path, version):
    group = zarr.create_group(path, zarr_format=version)
    group.create_array("s0", data=VALUES, chunks=(1, 1, 2, 8, 8))
    multiscale = {"axes": AXES, "datasets": [{"path": "s0", "coordinateTransformations": STEPS}]}
    ome = {"multiscales": [multiscale], "omero": {"channels": CHANNELS}}
    group.update_attributes(ome if version == 2 else {"ome": ome | {"version": "0.5"}})


@pytest.mark.parametrize("version", [2, 3])
def test_axes_calibration_and_channels_survive_in_the_same_version(tmp_path, version):
    write_ome_zarr(tmp_path / "a.zarr", version)
    image = open_image(tmp_path / "a.zarr")
    assert (image.axes, image.voxel_size()) == ("TCZYX", {"Z": 0.5, "Y": 0.1, "X": 0.1})
    write_image(tmp_path / "b.zarr", image)
    group = zarr.open_group(tmp_path / "b.zarr", mode="r")
    ome = group.attrs if version == 2 else group.attrs["ome"]
    (multiscale,) = ome["multiscales"]
    assert (multiscale if version == 2 else ome)["version"] == {2: "0.4", 3: "0.5"}[version]
    assert (multiscale["axes"], multiscale["datasets"][0]["coordinateTransformations"]) == (AXES, STEPS)
    assert ome["omero"]["channels"] == CHANNELS
    np.testing.assert_array_equal(group["0"][:], VALUES)


def test_coarser_levels_are_means_that_lie_on_the_finest(tmp_path, monkeypatch):
    monkeypatch.setattr(ome_zarr, "CHUNK_SIDE", 4)
    monkeypatch.setattr(ome_zarr, "COARSEST_SIDE", 16)
    values = random_values((12, 43), "float32")
    write_image(tmp_path / "a.zarr", ImageFile(values, "YX"))
    group = zarr.open_group(tmp_path / "a.zarr", mode="r")
    np.testing.assert_allclose(group["2"][:, :10], downscale_local_mean(values[:, :40], 4), atol=1e-6)
    np.testing.assert_allclose(group["1"][:, -1], downscale_local_mean(values[:, -1], 2), atol=1e-6)
    scale, shift = group.attrs["multiscales"][0]["datasets"][-1]["coordinateTransformations"]
    assert (scale["scale"], shift["translation"]) == ([4, 4], [1.5, 1.5])


def test_a_converted_file_opens_at_its_image(tmp_path):
    zarr.create_group(tmp_path / "a.zarr", zarr_format=2, attributes={"bioformats2raw.layout": 3})
    write_ome_zarr(tmp_path / "a.zarr" / "0", 2)
    np.testing.assert_array_equal(read_image(tmp_path / "a.zarr").data, VALUES)
    write_ome_zarr(tmp_path / "a.zarr" / "1", 2)
    with pytest.raises(ValueError, match="--series"):
        open_image(tmp_path / "a.zarr")
    assert open_image(tmp_path / "a.zarr", series=1).axes == "TCZYX"


def test_a_plate_is_refused_with_the_way_out(tmp_path):
    zarr.create_group(tmp_path / "a.zarr", attributes={"ome": {"plate": {}}})
    with pytest.raises(ValueError, match="plate; give the folder of an image inside it"):
        open_image(tmp_path / "a.zarr")


def test_a_damaged_chunk_names_the_image(tmp_path):
    write_ome_zarr(tmp_path / "a.zarr", 2)
    (tmp_path / "a.zarr" / "s0" / "0.1.1.2.2").write_bytes(b"damaged" * 9)
    with pytest.raises(ValueError, match=r"a\.zarr: it is truncated or damaged"):
        read_image(tmp_path / "a.zarr")
