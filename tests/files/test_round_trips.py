"""What is written comes back, from us and from each format's own library."""

from dataclasses import replace

import imagecodecs
import numpy as np
import pytest
import tifffile
import zarr
from file_samples import random_values
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import basic_indices

from napari_priors.files import formats, lazy
from napari_priors.files.formats import check_writable, open_image, read_image, write_image
from napari_priors.files.image import ImageFile
from napari_priors.files.lazy import grid

NAME = 'a"); import os # <b>x</b> &\n\\u0041=é\x01'
TYPES = ["bool", "uint8", "int8", "uint16", "int16", "uint32", "int64", "float16", "float32", "float64"]
quick = settings(derandomize=True, deadline=None, max_examples=25, database=None)


@st.composite
def images(draw):
    leading = draw(st.permutations("TZCQQ"))[: draw(st.integers(0, 4))]
    axes = [*leading, "Y", "X", *draw(st.sampled_from(["", "", "S"]))]
    axes = "".join(draw(st.permutations(axes)) if draw(st.booleans()) else axes)
    shape = [draw(st.integers(2, 4 if axis in "TZCQS" else 9)) for axis in axes]
    spacing = {axis: size for axis, size in {"T": 1.5, "Z": 0.5, "Y": 0.125, "X": 0.25}.items() if axis in axes}
    units = {axis: "minute" if axis == "T" else "nanometer" if axis == "Z" else "micrometer" for axis in spacing}
    image = ImageFile(random_values(shape, draw(st.sampled_from(TYPES))), axes, record={"source": NAME})
    names = tuple(f"<{index}> & é" for index in range(image.length("C"))) if "C" in axes else ()
    return replace(image, spacing=spacing, units=units, channel_names=names) if draw(st.booleans()) else image


def in_order(image):
    return np.asarray(image.data).transpose(np.argsort(list(image.axes), stable=True))


@pytest.mark.parametrize("suffix", [".tif", ".ome.tif", ".npy", ".zarr"])
@quick
@given(image=images())
def test_any_image_comes_back_or_is_refused_with_a_way_out(tmp_path_factory, suffix, image):
    path = tmp_path_factory.mktemp("trip") / f"image{suffix}"
    blocks = [(region, image.data[region]) for region in grid(image.data.shape, (5,) * image.data.ndim)]
    try:
        write_image(path, image, blocks=reversed(blocks))
    except ValueError as error:
        assert suffix in (".ome.tif", ".zarr")
        assert "cannot hold" in str(error)  # noqa: PT017
        return
    back = read_image(path)
    assert sorted(back.axes) == sorted(image.axes)
    np.testing.assert_array_equal(in_order(back), in_order(image), strict=True)
    assert back.spacing == pytest.approx(image.spacing)
    assert (back.units, back.channel_names, back.record) == (image.units, image.channel_names, image.record)


@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (7, 1), (1, 5, 6), (5, 6, 1), (4, 1, 3), (1, 1, 4), (2, 1, 5, 1)])
@pytest.mark.parametrize("suffix", [".tif", ".ome.tif", ".npy", ".zarr"])
def test_axes_of_length_one(tmp_path, shape, suffix):
    values = random_values(shape)
    write_image(tmp_path / f"a{suffix}", ImageFile(values, "TZYX"[-len(shape) :]))
    np.testing.assert_array_equal(read_image(tmp_path / f"a{suffix}").data.squeeze(), values.squeeze())


@pytest.mark.parametrize(
    ("suffix", "read"),
    [
        (".tif", tifffile.imread),
        (".ome.tif", tifffile.imread),
        (".png", imagecodecs.imread),
        (".npy", np.load),
        (".ome.zarr", lambda path: np.moveaxis(zarr.open(path, mode="r")["0"][:], 0, -1)),
    ],
)
def test_16_bit_rgb_keeps_its_depth(tmp_path, suffix, read):
    values = random_values((20, 30, 3))
    write_image(tmp_path / f"a{suffix}", ImageFile(values, "YXS", record={"seed": 1}))
    np.testing.assert_array_equal(read(tmp_path / f"a{suffix}"), values, strict=True)


@pytest.mark.parametrize("suffix", [".tif", ".ome.tif", ".png", ".jpg", ".npy", ".zarr"])
def test_a_long_record_and_the_pixel_size_fit_in_every_format(tmp_path, suffix):
    record = {"source": NAME, "mask": list(range(40_000))}
    calibration = {"spacing": {"Y": 0.1, "X": 0.1}, "units": {"Y": "angstrom", "X": "angstrom"}}
    write_image(tmp_path / f"a{suffix}", ImageFile(random_values((8, 8), "uint8"), "YX", record=record, **calibration))
    back = open_image(tmp_path / f"a{suffix}")
    assert (back.record, back.spacing, back.units) == (record, *calibration.values())


@pytest.mark.parametrize(
    ("name", "shape", "axes", "dtype", "cause"),
    [
        ("a.png", (8, 8), "YX", "float32", "PNG cannot hold float32"),
        ("a.png", (2, 8, 8), "ZYX", "uint8", "PNG holds one grey or RGB plane"),
        ("a.png", (2, 8, 8), "CYX", "uint8", "PNG holds one grey or RGB plane"),
        ("a.jpg", (8, 8), "YX", "uint16", "JPEG cannot hold uint16"),
        ("a.jpg", (8, 8, 4), "YXS", "uint8", "without alpha"),
        ("a.jpg", (1, 70_000), "YX", "uint8", "at most 65500"),
        ("a.bmp", (8, 8), "YX", "uint8", "cannot tell the format"),
    ],
)
def test_a_format_that_would_lose_data_is_refused_before_any_work(tmp_path, name, shape, axes, dtype, cause):
    with pytest.raises(ValueError, match=cause):
        check_writable(tmp_path / name, ImageFile(np.zeros(shape, dtype), axes))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", formats.WRITERS)
def test_checking_writes_nothing(tmp_path, suffix):
    check_writable(tmp_path / f"a{suffix}", ImageFile(np.zeros((8, 8), np.uint8), "YX"))
    assert not list(tmp_path.iterdir())


def test_a_folder_of_other_files_is_never_replaced(tmp_path):
    (tmp_path / "a.zarr").mkdir()
    (tmp_path / "a.zarr" / "thesis.txt").touch()
    with pytest.raises(IsADirectoryError):
        write_image(tmp_path / "a.zarr", ImageFile(np.zeros((8, 8)), "YX"), overwrite=True)
    assert (tmp_path / "a.zarr" / "thesis.txt").exists()


def test_a_result_larger_than_the_disk_is_refused_at_once(tmp_path):
    huge = np.broadcast_to(np.uint8(0), (10**6, 10**5, 10**5))
    for name in ("a.tif", "a.npy"):
        with pytest.raises(OSError, match="GB of disk"):
            write_image(tmp_path / name, ImageFile(huge, "ZYX"), blocks=[])


STACK = random_values((3, 2, 40, 50))
STORED = {
    "raw.tif": lambda path: tifffile.imwrite(path, STACK, byteorder=">", bigtiff=True),
    "strips.tif": lambda path: tifffile.imwrite(path, STACK, compression="lzw", predictor=True, rowsperstrip=7),
    "tiles.tif": lambda path: tifffile.imwrite(path, STACK, compression="zstd", tile=(16, 32), byteorder=">"),
    "raw-tiles.tif": lambda path: tifffile.imwrite(path, STACK, tile=(16, 16)),
    "planar.tif": lambda path: tifffile.imwrite(
        path, STACK, planarconfig="separate", photometric="minisblack", compression="zlib", rowsperstrip=16
    ),
    "appended.tif": lambda path: [tifffile.imwrite(path, part, append=True) for part in STACK],
    "c.npy": lambda path: np.save(path, STACK.astype(">u2")),
    "fortran.npy": lambda path: np.save(path, np.asfortranarray(STACK)),
    "a.zarr": lambda path: zarr.create_array(path, data=STACK, chunks=(2, 1, 16, 24)),
}


@pytest.mark.parametrize("name", STORED)
def test_any_slice_of_a_lazy_file_is_that_slice_of_its_array(tmp_path, name):
    STORED[name](tmp_path / name)
    data = open_image(tmp_path / name).data

    @quick
    @given(basic_indices(STACK.shape))
    def check(key):
        np.testing.assert_array_equal(data[key], STACK[key], strict=True)

    check()
    np.testing.assert_array_equal(np.asarray(data), STACK)


def test_a_row_of_tiles_decodes_each_strip_once(monkeypatch):
    monkeypatch.setattr(lazy, "CACHE_BYTES", 100)
    values, decoded = random_values((40, 400)), []
    read = lazy.Chunks(values.dtype, (2, 400), lambda index: decoded.append(index) or values[2 * index[0] :][:2])
    for region in grid(values.shape, (20, 20)):
        np.testing.assert_array_equal(read(region), values[region])
    assert len(decoded) == 20
