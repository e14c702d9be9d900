"""The files of a download, which is a folder or a zip."""

import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from linker.errors import InputError
from linker.formats import streams

Opener = Callable[[], AbstractContextManager[IO[bytes]]]


@dataclass(frozen=True)
class Member:
    """`name` is in lower case. `size` is what it takes on disk."""

    name: str
    where: str
    size: int
    open: Opener

    @property
    def folder(self) -> str:
        return self.where[: -len(self.name)]

    def blocks(self) -> Iterator[bytes]:
        with streams.reading(self.where), self.open() as raw:
            yield from streams.unpacked(raw, self.where, self.size)


def members_of(path: Path) -> list[Member]:
    """Empty for any other kind of file. The shadow files that macOS adds are left out."""
    with streams.reading(path):
        if path.is_dir():
            files = (file for file in sorted(path.rglob("*")) if file.is_file())
            found = [
                Member(f.name.lower(), str(f), f.stat().st_size, partial(open_file, f))
                for f in files
            ]
        elif path.suffix != ".gz" and streams.head(path).startswith(b"PK\x03\x04"):
            with zipfile.ZipFile(path) as archive:
                found = [_zipped(path, info) for info in archive.infolist() if not info.is_dir()]
        else:
            found = []
    return [member for member in found if not member.name.startswith("._")]


def _zipped(path: Path, info: zipfile.ZipInfo) -> Member:
    where, name = f"{path}/{info.filename}", info.filename.replace("\\", "/").rsplit("/", 1)[-1]
    opener = partial(open_member, partial(open_file, path), info, where)
    return Member(name.lower(), where, info.compress_size, opener)


def open_file(path: Path) -> IO[bytes]:
    return path.open("rb")


@contextmanager
def open_member(opener: Opener, member: zipfile.ZipInfo, where: str) -> Iterator[IO[bytes]]:
    if member.flag_bits & 1:
        raise InputError(f"{where}: it is encrypted; unpack the archive with its password first")
    with opener() as raw, zipfile.ZipFile(raw) as archive:
        try:
            stream = archive.open(member)
        except RuntimeError as error:  # packed by a method that Python lacks
            raise InputError(f"{where}: {error}; unpack the archive first") from None
        with stream:
            yield stream
