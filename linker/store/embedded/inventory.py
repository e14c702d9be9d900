"""What a finished collection's files are, so that damage is seen before the engine opens them.

The engine does not notice damage. It answers wrongly from a truncated file, and it deletes a
segment whose `version.info` is missing.
"""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import msgspec

from linker.store.embedded.files import TEMPORARY, data_blocks

VERSION = 1
_HEAD_BYTES = 4096
_SEGMENT_FILES = ("version.info", "segment.json")


class Checksums(msgspec.Struct, array_like=True):
    """`head` and `whole` are CRC-32s: of the first 4 KB, and of every block that is not zeros."""

    size: int
    head: int
    whole: int


class Inventory(msgspec.Struct):
    version: int
    engine: str
    files: dict[str, Checksums]

    @classmethod
    def take(cls, folder: Path, engine: str) -> Self:
        files = {
            path.relative_to(folder).as_posix(): Checksums(*_size_and_head(path), _whole(path))
            for path in sorted(folder.rglob("*"))
            if path.is_file() and not _is_temporary(path)
        }
        return cls(VERSION, engine, files)

    def faults(self, folder: Path, thorough: bool, engine: str) -> Iterator[str]:
        """A `thorough` check reads every byte; the other reads the start of each file."""
        for segment in _segments(folder):
            if f"segments/{segment.name}/version.info" not in self.files:
                yield f"segments/{segment.name} does not belong to it"
        for name, file in self.files.items():
            path = folder / name
            if not path.is_file():
                yield f"{name} is missing"
            elif engine != self.engine and name.endswith((".json", ".info")):
                continue  # another version of the engine may rewrite its settings on opening
            elif _size_and_head(path) != (file.size, file.head) or (
                thorough and _whole(path) != file.whole
            ):
                yield f"{name} has changed"


def structure_faults(folder: Path) -> Iterator[str]:
    """What can be told without an inventory."""
    if not (segments := _segments(folder)):
        yield "its files are missing"
    for path in (segment / name for segment in segments for name in _SEGMENT_FILES):
        if not path.is_file() or not path.read_bytes().strip(b"\0"):
            yield f"{path.relative_to(folder)} is missing or empty"


def _is_temporary(path: Path) -> bool:
    return any(path.match(pattern) or path.parent.match(pattern) for pattern in TEMPORARY)


def _segments(folder: Path) -> list[Path]:
    return [path for path in folder.glob("segments/[!.]*") if path.is_dir()]


def _size_and_head(path: Path) -> tuple[int, int]:
    with path.open("rb", buffering=0) as file:
        return path.stat().st_size, zlib.crc32(file.read(_HEAD_BYTES))


def _whole(path: Path) -> int:
    checksum = 0
    for offset, block in data_blocks(path):
        checksum = zlib.crc32(block, zlib.crc32(offset.to_bytes(8), checksum))
    return checksum
