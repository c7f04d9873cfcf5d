import numpy as np
import pytest
import tifffile
import zarr
from distributed import LocalCluster
from file_samples import noisy_steps
from typer.testing import CliRunner

import napari_priors as priors
from napari_priors.cli import app, cluster
from napari_priors.files import formats


@pytest.mark.filterwarnings("ignore::ResourceWarning")  # The cluster leaves its sockets to the garbage collector.
def test_a_cluster_gives_the_same_files(tmp_path, monkeypatch):
    noisy = noisy_steps((2, 700, 650))[0]
    (tmp_path / "in").mkdir()
    tifffile.imwrite(tmp_path / "in" / "packed.tif", noisy, compression="zlib")
    tifffile.imwrite(tmp_path / "in" / "small.tif", noisy[0, :50])
    zarr.create_array(tmp_path / "in" / "big.zarr", data=noisy, chunks=(1, 300, 100))
    monkeypatch.setattr(formats, "IN_MEMORY_BYTES", 100_000)
    monkeypatch.setattr(cluster, "BLOCKS_PER_THREAD", 1)
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as local:
        arguments = [tmp_path / "in", "-o", tmp_path / "out", "--format", "npy", "--method", "wiener"]
        result = CliRunner().invoke(app, ["denoise", *map(str, arguments), "--scheduler", local.scheduler_address])
        assert result.exit_code == 0, result.output
        assert local.scheduler.n_tasks > 30
    expected = priors.denoise(noisy, "wiener", dtype="input")
    np.testing.assert_array_equal(np.load(tmp_path / "out" / "packed.npy"), expected)
    np.testing.assert_array_equal(np.load(tmp_path / "out" / "big.npy"), expected)
    small = priors.denoise(noisy[0, :50], "wiener", dtype="input")
    np.testing.assert_array_equal(np.load(tmp_path / "out" / "small.npy"), small)
