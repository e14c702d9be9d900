"""The progress of a run that may be resumed: a file to which records are only added.

A record is its size, its CRC-32 and its content. A kill can leave only the last one incomplete.
"""

import os
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from linker.errors import InputError

_HEAD = struct.Struct("<QI")


class Journal:
    """Call `records` to its end before `add`."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.path, self._file = path, file

    def records(self) -> Iterator[bytes]:
        """From the first. What follows the last whole one is cut off."""
        size, end = self._file.seek(0, os.SEEK_END), self._file.seek(0)
        while len(head := self._file.read(_HEAD.size)) == _HEAD.size:
            length, checksum = _HEAD.unpack(head)
            if (
                not 0 < length <= size - end
                or zlib.crc32(record := self._file.read(length)) != checksum
            ):
                break
            end = self._file.tell()
            yield record
        self._file.truncate(end)

    def add(self, record: bytes) -> None:
        self._file.write(_HEAD.pack(len(record), zlib.crc32(record)) + record)
        self._file.flush()
        os.fsync(self._file.fileno())


@contextmanager
def journal_of(output: Path) -> Iterator[Journal]:
    """It lies beside the output, and only its owner may read it. It goes when the run succeeds."""
    from filelock import FileLock, Timeout

    path = output.absolute().with_name(f".{output.absolute().name}.resume")
    lock = FileLock(path.with_suffix(".lock"), timeout=0)
    try:
        with (
            lock,
            open(path, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as file,
        ):
            yield Journal(path, file)
        path.unlink()
        Path(lock.lock_file).unlink(missing_ok=True)
    except Timeout:
        raise InputError(f"another run is writing {output}; wait for it, or stop it") from None
    except OSError as error:
        raise InputError(
            f"cannot write {path}: {error.strerror}; check its folder and the free space, and run "
            "the command again"
        ) from None
