"""Which files a command reads, where each result goes, and how a finished one is recognised."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from napari_priors.files.formats import check_writable_name, image_suffix, is_zarr

HASHED_BYTES = 1 << 30


@dataclass(frozen=True)
class Job:
    source: Path
    output: Path


class Inputs:
    """Files and folders that no output may replace, contain or lie inside, under any of their names."""

    def __init__(self, paths: Iterable[Path]) -> None:
        existing = [path.resolve() for path in paths if path.exists()]
        self._own = {_identity(path): path for path in existing}
        self._around = {_identity(folder): path for path in existing for folder in path.parents}

    def check(self, output: Path) -> None:
        resolved = output.resolve()
        if _identity(resolved) in self._own:
            raise ValueError(f"the output {output} is an input, and an input is never overwritten")
        if source := self._around.get(_identity(resolved)):
            raise ValueError(f"the output {output} contains the input {source}, and an input is never overwritten")
        for folder in resolved.parents:
            if source := self._own.get(_identity(folder)):
                raise ValueError(f"the output {output} lies inside the input {source}; write it elsewhere")


def _identity(path: Path) -> object:
    """What is the same for all names of a file, hard links and other capitals included."""
    status = path.stat() if path.exists() else None
    return (status.st_dev, status.st_ino) if status and status.st_ino else path


def plan_jobs(inputs: Sequence[Path], output: Path, suffix: str | None = None) -> tuple[list[Job], list[Path]]:
    """One job per image, and the other files found in the folders. Nothing is written.

    `output` is the result's name for one image, or else a folder that mirrors the inputs, in the format of `suffix`.
    """
    found: dict[Path, Job] = {}
    others = []
    for given in inputs:
        is_folder = given.is_dir() and not _is_image_folder(given)
        for path in _walk(given, output.resolve(), set()) if is_folder else [given]:
            if is_folder and not (image_suffix(path) or is_zarr(path)):
                others.append(path)
            else:
                name = path.relative_to(given) if is_folder else Path(os.path.abspath(path)).name  # noqa: PTH100
                found.setdefault(path.resolve(), Job(path, _renamed(output / name, path, suffix)))
    jobs = list(found.values())
    if not jobs:
        raise ValueError(f"found no TIFF, PNG, JPEG, NPY or OME-Zarr image in {', '.join(map(str, inputs))}")
    one_image = [job.source for job in jobs] == list(inputs) and len(jobs) == 1
    is_folder = output.is_dir() and not is_zarr(output)
    if not is_folder and one_image and (image_suffix(output) or output.suffix[1:].isalpha()):
        if suffix not in (None, check_writable_name(output)):
            raise ValueError(f"--format {suffix[1:]} disagrees with the name {output.name}")
        jobs = [Job(jobs[0].source, output)]
    elif not is_folder and (image_suffix(output) or output.exists()):
        raise ValueError(f"the results go in a folder, but {output} names a file")
    _check_distinct(jobs)
    return jobs, others


def _is_image_folder(path: Path) -> bool:
    return is_zarr(path) or path.suffix.lower() == ".zarr"


def _walk(folder: Path, output: Path, seen: set[Path]) -> Iterator[Path]:
    """The files and Zarr images under `folder`, without hidden ones and earlier results."""
    seen.add(folder.resolve())
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if not path.is_dir() or _is_image_folder(path):
            yield path
        elif path.resolve() != output and path.resolve() not in seen:
            yield from _walk(path, output, seen)


def _renamed(output: Path, source: Path, suffix: str | None) -> Path:
    own = image_suffix(output)
    if own and suffix is None:
        return output
    stem = output.name[: -len(own)] if own else output.name
    return output.with_name(stem + (suffix or (".ome.zarr" if source.is_dir() else ".tif")))


def _check_distinct(jobs: Sequence[Job]) -> None:
    inputs = Inputs(job.source for job in jobs)
    taken: dict[str, Job] = {}
    for job in jobs:
        inputs.check(job.output)
        # Many disks do not tell capitals apart.
        if (first := taken.setdefault(str(job.output.resolve()).casefold(), job)) is not job:
            raise ValueError(
                f"{first.source} and {job.source} would both be written to {job.output}; "
                "rename one, or give them separate output folders"
            )


def fingerprint(sources: Sequence[Path]) -> dict[str, object]:
    """What tells an input from others: its name and content or, for large ones, its files' sizes and times."""
    files = [file for source in sources for file in (sorted(source.rglob("*")) if source.is_dir() else [source])]
    files = [file for file in files if file.is_file() and file.name != ".DS_Store"]
    size = sum(file.stat().st_size for file in files)
    digest = hashlib.sha256()
    for file in files:
        if sources[0] in file.parents:
            digest.update(os.fsencode(file.relative_to(sources[0]).as_posix()))
        if size > HASHED_BYTES:
            digest.update(f"{file.stat().st_size} {file.stat().st_mtime_ns} ".encode())
        else:
            with file.open("rb") as stream:
                hashlib.file_digest(stream, lambda: digest)
    return {"name": sources[0].name, "bytes": size, "stamp" if size > HASHED_BYTES else "sha256": digest.hexdigest()}
