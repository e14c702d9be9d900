"""A memory-mapped file whose pages are each compared with a checksum before their first use."""

import mmap
import os
import zlib
from collections.abc import Callable, Sequence
from typing import BinaryIO, Self

import numpy as np
from numpy.typing import NDArray

from linker.store.protocol import PAGE_BYTES
from linker.types import Ints

Checksums = NDArray[np.uint32]


def checksums_of(file: BinaryIO) -> Checksums:
    file.seek(0)
    return np.fromiter(map(zlib.crc32, iter(lambda: file.read(PAGE_BYTES), b"")), "<u4")


class PagedFile:
    """`supply` is given the pages that are wrong. It writes them to the file, or raises.

    Nothing else records which pages a file has, so processes can share it without a lock.
    """

    def __init__(
        self, file: BinaryIO, checksums: Checksums, supply: Callable[[Sequence[int]], None]
    ) -> None:
        self.content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        self.checked = np.zeros(len(checksums), bool)
        self._checksums = checksums
        self._supply = supply

    @classmethod
    def trusted(cls, file: BinaryIO) -> Self:
        """A file that has just been written, or checked whole."""
        pages = -(-file.seek(0, os.SEEK_END) // PAGE_BYTES)
        paged = cls(file, np.zeros(pages, np.uint32), lambda _: None)
        paged.checked[:] = True
        return paged

    def need(self, pages: Ints) -> None:
        pages = pages[~self.checked[pages]]
        content, starts = self.content, (pages * PAGE_BYTES).tolist()
        actual = (zlib.crc32(content[start : start + PAGE_BYTES]) for start in starts)
        wrong = pages[np.fromiter(actual, np.uint32, len(pages)) != self._checksums[pages]]
        if len(wrong):
            self._supply(wrong.tolist())
        self.checked[pages] = True

    def read(self, start: int, end: int) -> bytes:
        self.need(np.arange(start // PAGE_BYTES, -(-end // PAGE_BYTES)))
        return bytes(self.content[start:end])
