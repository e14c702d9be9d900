"""Measuring, reading and copying the engine's files, which are sparse."""

import errno
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from linker.system.scratch import sync

TEMPORARY = (".atomicwrite*", "*.tmp", ".tmp*")
"""A reader makes files of these names for a moment, when it opens a collection."""

_NEVER_REWRITTEN = (
    "vector_storage/matrix.dat",
    "vector_storage/quantized.data",
    "vector_index/links_compressed.bin",
    "values_to_points.bin",
    "point_to_values.bin",
    "page_*.dat",
    "id_tracker.e2i",
    "id_tracker.i2e",
)
"""In an indexed segment the engine only marks points as deleted, and does that in other files."""
_MARK_OF_INDEXED = "id_tracker.i2e"

_BLOCK = 1 << 18
_ZEROS = bytes(_BLOCK)
_TO_NEXT_DATA = os.SEEK_DATA if sys.platform == "linux" else os.SEEK_SET
"""On macOS, SEEK_DATA from inside data may jump over the rest of it."""


def unshared_bytes(folder: Path) -> int:
    """What the files occupy, without those that another collection shares."""
    files = (path.stat() for path in folder.rglob("*") if path.is_file())
    return sum(_occupied(file) for file in files if file.st_nlink == 1)


def _occupied(file: os.stat_result) -> int:
    return 512 * file.st_blocks if os.name == "posix" else file.st_size


def read_ahead(paths: Iterable[Path]) -> None:
    """Bring files into the page cache in order. The engine would fault them in page by page."""
    buffer = bytearray(1 << 20)
    for path in paths:
        if path.is_file():
            with path.open("rb", buffering=0) as file:
                while file.readinto(buffer):
                    pass


def data_blocks(path: Path) -> Iterator[tuple[int, bytes]]:
    """Each aligned block that is not all zeros, with its offset. On Linux, holes are not read."""
    with path.open("rb") as file:
        offset = 0
        while True:
            try:
                data = file.seek(offset, _TO_NEXT_DATA)
            except OSError as error:
                if error.errno != errno.ENXIO:
                    raise
                return
            offset = file.seek(data - data % _BLOCK)
            if not (block := file.read(_BLOCK)):
                return
            if not _ZEROS.startswith(block):
                yield offset, block
            offset += _BLOCK


def copy_collection(source: Path, target: Path, require_room: Callable[[int], None]) -> None:
    """The two share the files that never change, where the file system has hard links."""
    indexed = [mark.parent for mark in source.glob(f"segments/*/{_MARK_OF_INDEXED}")]
    shared = {
        path for segment in indexed for name in _NEVER_REWRITTEN for path in segment.rglob(name)
    }

    def link_or_copy(old: str, new: str) -> None:
        if Path(old) in shared:
            with suppress(OSError):
                return os.link(old, new)
        require_room(_occupied(Path(old).stat()))
        return copy_sparse(old, new)

    shutil.copytree(
        source, target, copy_function=link_or_copy, ignore=shutil.ignore_patterns(*TEMPORARY)
    )
    for folder in filter(Path.is_dir, target.rglob("*")):
        sync(folder)


def copy_sparse(source: str, target: str) -> None:
    """Copy a file durably, leaving holes where it has only zeros."""
    with Path(target).open("wb") as writer:
        for offset, block in data_blocks(Path(source)):
            writer.seek(offset)
            writer.write(block)
        writer.truncate(Path(source).stat().st_size)
    sync(Path(target))
