"""The container of `.prior` and `.pyramid` files: an uncompressed ZIP of `header.json` and `.npy` arrays.

Nothing in a file is trusted. Every size is checked against the file's own before memory is allocated for it.
"""

from __future__ import annotations

import io
import json
import os
import reprlib
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf, prod
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy

from napari_priors.engine.memory import require_memory
from napari_priors.engine.version import __version__
from napari_priors.storage.atomic import replacing

FORMAT = "napari-priors"
FORMAT_VERSION = 1
SUFFIXES = ".prior", ".pyramid"
HEADER = "header.json"
MAX_HEADER_BYTES = 4 << 20
MAX_FILE_BYTES = 32 << 30


class ArchiveError(ValueError):
    """A file is damaged, foreign, newer than this version, or too large."""


@dataclass(frozen=True, eq=False)
class Archive:
    """A file's contents. The methods return one checked item, or raise `ArchiveError`."""

    kind: str
    fields: Mapping[str, Any]
    arrays: Mapping[str, np.ndarray]
    source: str = "the file"

    def require(self, condition: object, fault: str) -> None:
        if not condition:
            raise ArchiveError(f"{self.source} is damaged: {fault}")

    def field(self, name: str, kind: type | tuple[type, ...], low: float = -inf, high: float = inf) -> Any:
        """A field of exactly this JSON type (a float may be written as an int), within the range if a number."""
        kinds = kind if isinstance(kind, tuple) else (kind,)
        self.require(name in self.fields, f"it has no field {name!r}")
        value = self.fields[name]
        fits = type(value) in kinds or (type(value) is int and float in kinds)
        if type(value) in (int, float):
            fits = fits and low <= value <= high and abs(value) < 1e308
        self.require(fits, f"its field {name!r} cannot be {reprlib.repr(value)}")
        return value

    def array(
        self, name: str, shape: tuple[int | None, ...], kinds: str = "f", low: float = -inf, high: float = inf
    ) -> np.ndarray:
        """A finite array of this shape (None for any length but 0), of one of these `dtype.kind`s, within the range."""
        self.require(name in self.arrays, f"it has no array {name!r}")
        array = self.arrays[name]
        fits = array.ndim == len(shape) and all(
            side > 0 if needed is None else side == needed for side, needed in zip(array.shape, shape, strict=True)
        )
        self.require(fits, f"its array {name!r} has shape {array.shape}, not {shape}")
        self.require(array.dtype.kind in kinds, f"its array {name!r} cannot be of type {array.dtype}")
        self.require(np.isfinite(array).all(), f"its array {name!r} holds NaN or infinity")
        if array.size and (low, high) != (-inf, inf):
            within = low <= array.min().item() and array.max().item() <= high
            self.require(within, f"its array {name!r} has values outside {low:g} to {high:g}")
        return array


def write_archive(path: str | os.PathLike[str], archive: Archive) -> None:
    """Write the file whole or not at all. The same contents give the same bytes."""
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, "written_by": __version__, "kind": archive.kind}
    text = json.dumps(header | {"arrays": list(archive.arrays), "fields": archive.fields}, allow_nan=False).encode()
    if len(text) > MAX_HEADER_BYTES or sum(array.nbytes for array in archive.arrays.values()) > MAX_FILE_BYTES:
        raise ValueError(f"this {archive.kind} is too large to save: it could not be opened again")
    if (path := Path(path)).suffix.lower() not in SUFFIXES and path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            if not _starts_as_ours(file):
                raise FileExistsError(f"{path} is another kind of file, and is left as it is; choose another name")
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as container:
        container.writestr(zipfile.ZipInfo(HEADER), text)
        for name, array in archive.arrays.items():
            with container.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                npy.write_array(member, np.asarray(array), version=(1, 0), allow_pickle=False)


def read_archive(path: str | os.PathLike[str]) -> Archive:
    """Read a file of any kind, or raise `ArchiveError` with the cause."""
    path = Path(path)
    size = path.stat().st_size
    if size > MAX_FILE_BYTES:
        raise ArchiveError(f"{path} is too large: {size / 2**30:.0f} GiB, where the limit is {MAX_FILE_BYTES >> 30}")
    if not path.is_file():
        raise ArchiveError(f"{path} is not a napari-priors file: it is a folder or a device")
    with _ShortReads(path) as file:
        if not _starts_as_ours(file):
            raise ArchiveError(f"{path} is not a napari-priors file" + ("" if size else ": it is empty"))
        with _faults_as_damage(path):
            container = zipfile.ZipFile(file)
            members = container.infolist()
            if any(member.compress_type != zipfile.ZIP_STORED for member in members):
                raise ArchiveError(f"{path} is not a napari-priors file: its contents are compressed")
            if sum(member.file_size for member in members) > size:
                raise ValueError("it claims to hold more than its own size")
            header = _read_header(container, path)
        require_memory(size, f"opening {path}", "close other programs or use a larger machine")
        with _faults_as_damage(path):
            arrays = {name: _read_array(container, f"{name}.npy") for name in header.field("arrays", list)}
    return Archive(header.field("kind", str), header.field("fields", dict), arrays, str(path))


def _starts_as_ours(file: BinaryIO) -> bool:
    start = file.read(30 + len(HEADER))  # The first member's name follows 30 bytes of ZIP's own.
    return start.startswith(b"PK\3\4") and start.endswith(HEADER.encode())


class _ShortReads(io.FileIO):
    """`zipfile` reads its directory in one piece, however long the file says that it is. Arrays come in chunks."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size is not None and size > MAX_HEADER_BYTES:
            raise ValueError("its header or table of contents is absurdly large")
        return super().read(size)


@contextmanager
def _faults_as_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (ArchiveError, MemoryError):
        raise
    except Exception as error:  # The ZIP, JSON and NPY parsers raise a dozen types between them.
        raise ArchiveError(f"{path} is damaged or incomplete: {str(error)[:200] or 'it ends early'}") from error


def _read_header(container: zipfile.ZipFile, path: Path) -> Archive:
    fields = json.loads(container.read(HEADER))
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise ArchiveError(f"{path} is not a napari-priors file")
    header = Archive("header", fields, {}, str(path))
    if (version := header.field("format_version", int, 1)) > FORMAT_VERSION:
        raise ArchiveError(
            f"{path} is of a newer format (version {version}; this program reads {FORMAT_VERSION}): "
            "upgrade napari-priors"
        )
    listed = [HEADER, *(f"{name}.npy" for name in header.field("arrays", list))]
    header.require(container.namelist() == listed, "its contents are not those that its header lists")
    return header


def _read_array(container: zipfile.ZipFile, name: str) -> np.ndarray:
    with container.open(name) as member:
        if npy.read_magic(member) != (1, 0):
            raise ValueError(f"{name} is not in version 1.0 of the NPY format")
        shape, _, dtype = npy.read_array_header_1_0(member)
        if dtype.kind not in "buifc":
            raise ValueError(f"{name} holds {dtype}, not numbers")
        if member.tell() + prod(shape) * dtype.itemsize != container.getinfo(name).file_size:
            raise ValueError(f"{name} claims the shape {shape}, which is not what it holds")
    with container.open(name) as member:
        return npy.read_array(member, allow_pickle=False).astype(dtype.newbyteorder("="), copy=False)
