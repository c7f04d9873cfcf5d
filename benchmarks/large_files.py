"""Peak memory of `napari-priors denoise` on uint16 files of a given size.

    python benchmarks/large_files.py --gigabytes 8

Each case makes its file, runs the command in a process of its own, checks the result and deletes both, so it needs
twice the size in free disk. The peak is the process's largest resident size as the system counts it (Linux, macOS).
"""

import argparse
import os
import sys
import tempfile
import time
import zlib
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
import tifffile
import zarr

SIDE = 2048
PERIOD = 512
STRIP_ROWS = 16


def clean_pattern():
    wave = np.sin(np.arange(PERIOD) * 8 * np.pi / PERIOD)
    return 2000 + 1000 * np.outer(wave, wave)


def noisy_pattern():
    return np.rint(clean_pattern() + np.random.default_rng(0).normal(0, 100, (PERIOD, PERIOD))).astype(np.uint16)


def strips(shape):
    pattern = noisy_pattern()
    for _, row in product(range(shape[0]), range(0, shape[1], STRIP_ROWS)):
        yield np.tile(pattern[row % PERIOD :][:STRIP_ROWS], shape[2] // PERIOD)


def write_tiff(path, shape, compressed=False):
    encoded = (zlib.compress(strip, 1) if compressed else strip.tobytes() for strip in strips(shape))
    layout = {"rowsperstrip": STRIP_ROWS, "compression": "zlib" if compressed else None, "photometric": "minisblack"}
    tifffile.imwrite(path, encoded, shape=shape, dtype="uint16", bigtiff=True, metadata={"axes": "ZYX"}, **layout)


def write_compressed_tiff(path, shape):
    write_tiff(path, shape, compressed=True)


def write_zarr(path, shape):
    axes = [{"name": name, "type": "space", "unit": "micrometer"} for name in "zyx"]
    dataset = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [0.5, 0.1, 0.1]}]}
    ome = {"version": "0.5", "multiscales": [{"axes": axes, "datasets": [dataset]}]}
    group = zarr.create_group(path, attributes={"ome": ome})
    array = group.create_array("0", shape=shape, dtype="uint16", chunks=(1, 1024, 1024), dimension_names=list("zyx"))
    block = np.tile(noisy_pattern(), (SIDE // PERIOD,) * 2)
    for plane, row, column in product(range(shape[0]), range(0, shape[1], SIDE), range(0, shape[2], SIDE)):
        array[plane, row : row + SIDE, column : column + SIDE] = block


FORMATS = {
    "bigtiff": (".tif", write_tiff),
    "compressed-bigtiff": (".tif", write_compressed_tiff),
    "ome-zarr": (".ome.zarr", write_zarr),
}


def shape_of(layout, gigabytes):
    count = gigabytes * 1e9 / 2 / SIDE**2
    side = SIDE * int(np.ceil(np.sqrt(count)))
    return (int(np.ceil(count)), SIDE, SIDE) if layout == "stack" else (1, side, side)


def remaining_noise(path):
    """In the file's last corner, which a run that stopped early would not have reached."""
    from napari_priors.files.formats import open_image

    data = open_image(path).data
    corner = data[(-1,) * (data.ndim - 2) + (slice(-PERIOD, None),) * 2]
    return float(np.sqrt(np.mean((corner - clean_pattern()) ** 2)))


def apart(function, *arguments):
    """A child inherits its parent's peak, so this process stays small."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


def peak_bytes(arguments):
    command = [sys.executable, "-c", "from napari_priors.cli import app; app()", "denoise", *map(str, arguments)]
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ, file_actions=quiet), 0)
    if status:
        sys.exit("the command failed")
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gigabytes", type=float, nargs="+", default=[0.2])
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=list(FORMATS))
    parser.add_argument("--layouts", nargs="+", choices=["stack", "plane"], default=["stack", "plane"])
    parser.add_argument("--method", default="wiener")
    parser.add_argument("--folder", type=Path, help="where to put the files; it must be on a disk, not in memory")
    options = parser.parse_args()
    print("| Format | Shape | GB | Peak memory, MB | Seconds | Noise left of 100 |\n|---|---|---|---|---|---|")
    for name, layout, gigabytes in product(options.formats, options.layouts, options.gigabytes):
        (suffix, write), shape = FORMATS[name], shape_of(layout, gigabytes)
        with tempfile.TemporaryDirectory(dir=options.folder) as folder:
            source, result = Path(folder, f"noisy{suffix}"), Path(folder, f"denoised{suffix}")
            apart(write, source, shape)
            start = time.perf_counter()
            peak = peak_bytes([source, "-o", result, "--method", options.method])
            seconds, left = time.perf_counter() - start, apart(remaining_noise, result)
        size, sides = 2 * np.prod(shape) / 1e9, " x ".join(map(str, shape))
        print(f"| {name} | {sides} | {size:.2f} | {peak / 1e6:.0f} | {seconds:.0f} | {left:.0f} |", flush=True)


if __name__ == "__main__":
    main()
