"""Computes a result on a dask cluster, and streams it back."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from typing import TYPE_CHECKING

import numpy as np

from napari_priors.api.denoising import Denoising
from napari_priors.cli.common import say
from napari_priors.engine.tiles import Region, extent
from napari_priors.engine.work import Work
from napari_priors.files.lazy import grid

if TYPE_CHECKING:
    from distributed import Client

# Blocks asked for at once, per thread of the cluster. A cluster left to run ahead of the disk would fill up.
BLOCKS_PER_THREAD = 32


@contextmanager
def connected(address: str) -> Iterator[Client]:
    try:
        import dask
        from distributed import Client
    except ImportError as error:
        raise ValueError("--scheduler needs the package distributed: install napari-priors[cluster]") from error
    # A small image travels with its graph.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"}), Client(address) as client:
        if not client.nthreads():
            say(f"waiting for a worker to join {address}")
        yield client


def cluster_blocks(plan: Denoising, client: Client, work: Work) -> Iterator[tuple[Region, np.ndarray]]:
    """The blocks of `plan.blocks`, in the order in which the cluster finishes them."""
    from distributed import as_completed

    lazy, done = plan.lazy(), 0
    group, room = [1] * lazy.ndim, BLOCKS_PER_THREAD * max(sum(client.nthreads().values()), 1)
    for axis in reversed(range(lazy.ndim)):
        group[axis] = min(lazy.numblocks[axis], room)
        room //= group[axis]
    for places in grid(lazy.numblocks, tuple(group)):
        futures = client.compute(list(lazy.blocks[places].to_delayed().ravel()))
        corner = np.array([place.start for place in places])
        indices = {future.key: index for future, index in zip(futures, np.ndindex(extent(places)), strict=True)}
        for future in as_completed(futures):
            yield plan.grid.block(tuple((corner + indices[future.key]).tolist())), future.result()
            done += 1
            work.report(done / prod(lazy.numblocks))
