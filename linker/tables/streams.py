"""Bytes and lines from plain or compressed files, within limits."""

import gzip
import io
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple, Self

from linker.errors import InputError, brief
from linker.types import MAX_TEXT_LENGTH

TOO_LONG = (
    f"over {MAX_TEXT_LENGTH:,} characters long; check that the file has one record a row, and "
    "split a longer text"
)
MAX_EXPANSION = 200
"""Real vocabularies expand 5 to 15 times."""
_ALWAYS_ALLOWED_BYTES = 32 << 20
_BLOCK_BYTES = 1 << 18
_GZIP_MARK = b"\x1f\x8b"


class ChangedError(InputError):
    """A file was written to while it was being read."""


class Stamp(NamedTuple):
    """What tells whether a file has been rewritten or replaced."""

    path: Path
    state: tuple[int, ...]

    @classmethod
    def of(cls, path: Path) -> Self:
        with reading(path):
            stat = path.stat()
        return cls(path, (stat.st_ino, stat.st_size, stat.st_mtime_ns))

    def check(self) -> None:
        if not self.path.exists() or self.of(self.path) != self:
            raise ChangedError(
                f"{self.path}: it changed while it was being read; run the command again once it "
                "is complete, or on a copy"
            )

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """A file that is being rewritten may look damaged, so a failure is checked too."""
        try:
            yield
        except InputError:
            self.check()
            raise
        self.check()


@contextmanager
def reading(name: object) -> Iterator[None]:
    """Turn what goes wrong while reading a file into an error that names it."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{name}: no such file; check the path") from None
    except IsADirectoryError:
        raise InputError(f"{name}: this is a folder; name a file in it") from None
    except (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error) as error:
        raise damaged(name, error) from None
    except OSError as error:
        raise InputError(f"{name}: {error.strerror or error}; check its permissions") from None


def spelt(file_name: str) -> str:
    """A file's name as valid Unicode: bytes that are not UTF-8 become backslash escapes."""
    return os.fsencode(file_name).decode(errors="backslashreplace")


def damaged(name: object, error: BaseException) -> InputError:
    return InputError(f"{name}: truncated or damaged ({brief(error)}); copy or export it again")


def check_expansion(name: object, packed: int, unpacked: int) -> None:
    if unpacked > max(packed * MAX_EXPANSION, _ALWAYS_ALLOWED_BYTES):
        raise InputError(
            f"{name}: expands over {MAX_EXPANSION} times, which no real vocabulary does; "
            "if it is genuine, unpack it or save it as plain text first"
        )


class Blocks(io.RawIOBase):
    """A readable stream over an iterator of byte blocks."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks = blocks
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._rest:
            self._rest = memoryview(next(self._blocks, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size


def unpacked(raw: IO[bytes], name: object, size: int) -> Iterator[bytes]:
    """The blocks of a stream of `size` bytes, gunzipped if it is gzip."""
    buffered = io.BufferedReader(Blocks(iter(lambda: raw.read(_BLOCK_BYTES), b"")))
    stream = gzip.GzipFile(fileobj=buffered) if buffered.peek(2)[:2] == _GZIP_MARK else buffered
    total = 0
    while block := stream.read(_BLOCK_BYTES):
        total += len(block)
        check_expansion(name, size, total)
        yield block


def blocks(path: Path) -> Iterator[bytes]:
    with reading(path):
        if path.exists() and not (path.is_file() or path.is_dir()):
            raise InputError(f"{path}: a pipe cannot be read twice; save it to a file first")
        with path.open("rb") as raw:
            yield from unpacked(raw, path, path.stat().st_size)


def visible_paths(folder: Path, pattern: str) -> Iterator[Path]:
    """The matches at any depth, without hidden files and the contents of hidden folders."""
    for path in folder.rglob(pattern):
        if not any(part.startswith(".") for part in path.relative_to(folder).parts):
            yield path


def head(path: Path) -> bytes:
    """The first bytes, after any gzip."""
    return next(blocks(path), b"")


def lines(
    source: Iterator[bytes], name: object, encoding: str, verbatim: bool = False
) -> Iterator[str]:
    """Lines, each ending in a newline except perhaps the last. Blocks may split a character.

    If `verbatim`, each keeps whichever line end it has, and a line over the limit is not refused
    but comes in pieces, of which the first is over the limit.
    """
    stream = io.BufferedReader(Blocks(source))
    text = io.TextIOWrapper(stream, encoding, newline="" if verbatim else None)
    number = 0
    try:
        while line := text.readline(MAX_TEXT_LENGTH + 1):
            number += 1
            if len(line) > MAX_TEXT_LENGTH and not verbatim:
                raise InputError(f"{name}, row {number}: {TOO_LONG}")
            yield line
    except UnicodeError as error:
        raise undecodable(name, number + 1, encoding, error) from None


def undecodable(name: object, row: int, encoding: str, error: UnicodeError) -> InputError:
    """`row` is the one in which the bytes that were being decoded begin."""
    if isinstance(error, UnicodeDecodeError):
        row += error.object.count(b"\n", 0, error.start)
    return InputError(
        f"{name}, row {row}: truncated, or not {encoding.removesuffix('-sig')} like the rest of "
        "the file; copy it again, save it as UTF-8, or give --encoding"
    )


def seekable(path: Path) -> IO[bytes]:
    """The file itself or, if it is gzip, its content."""
    with path.open("rb") as file:
        packed = file.read(2) == _GZIP_MARK
    return io.BytesIO(b"".join(blocks(path))) if packed else path.open("rb")
