"""The files of a download, which is a folder or a zip."""

import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Self

from linker.errors import InputError
from linker.tables import streams

Opener = Callable[[], AbstractContextManager[IO[bytes]]]


@dataclass(frozen=True)
class Member:
    """A file on disk or in a zip. `name` is in lower case, and `size` is what it takes on disk."""

    name: str
    where: str
    size: int
    open: Opener

    @classmethod
    def of_file(cls, path: Path) -> Self:
        return cls(path.name.lower(), str(path), path.stat().st_size, lambda: path.open("rb"))

    @property
    def folder(self) -> str:
        return self.where[: -len(self.name)]

    def blocks(self) -> Iterator[bytes]:
        with streams.reading(self.where), self.open() as raw:
            yield from streams.unpacked(raw, self.where, self.size)

    def entries(self) -> list[zipfile.ZipInfo]:
        """What this file, which is a zip, lists."""
        with streams.reading(self.where), self.open() as raw, zipfile.ZipFile(raw) as archive:
            return archive.infolist()

    def inside(self, entry: zipfile.ZipInfo) -> "Member":
        where = f"{self.where}/{entry.filename}"
        name = entry.filename.replace("\\", "/").rpartition("/")[2].lower()
        # Expansion is measured from the bytes on disk, so nesting cannot multiply the limit.
        size = min(entry.compress_size, self.size)
        return Member(name, where, size, partial(_open_entry, self.open, entry, where))


def members_of(path: Path) -> list[Member]:
    """Empty for any other kind of file. The shadow files that macOS adds are left out."""
    members = []
    with streams.reading(path):
        if path.is_dir():
            members = [Member.of_file(file) for file in sorted(path.rglob("*")) if file.is_file()]
        elif is_zip(path):
            archive = Member.of_file(path)
            members = [archive.inside(entry) for entry in archive.entries() if not entry.is_dir()]
    return [member for member in members if not member.name.startswith("._")]


def is_zip(path: Path) -> bool:
    return path.suffix != ".gz" and streams.head(path).startswith(b"PK\x03\x04")


@contextmanager
def _open_entry(opener: Opener, entry: zipfile.ZipInfo, where: str) -> Iterator[IO[bytes]]:
    if entry.flag_bits & 1:
        raise InputError(f"{where}: it is encrypted; unpack the archive with its password first")
    with opener() as raw, zipfile.ZipFile(raw) as archive:
        try:
            stream = archive.open(entry)
        except RuntimeError as error:  # packed by a method that Python lacks
            raise InputError(f"{where}: {error}; unpack the archive first") from None
        with stream:
            yield stream
