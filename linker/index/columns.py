"""Named arrays in one safetensors file, read page by page: plain columns, lists and hash indexes.

Every array has items of four bytes, or is padded to a multiple of four, so all stay aligned.
"""

import hashlib
import json
from collections.abc import Iterable
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from linker.errors import InputError
from linker.index.pages import PagedFile
from linker.index.runs import Runs
from linker.store.protocol import PAGE_BYTES, Json
from linker.types import Ints

_TYPES = {"U8": "u1", "I32": "<i4", "U32": "<u4", "F32": "<f4"}
_HEADER_BYTES = 2 * PAGE_BYTES
_ABOUT = "about"


def hashes_of(texts: Iterable[str]) -> Ints:
    digests = [hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts]
    return np.frombuffer(b"".join(digests), "<i8")


class Column:
    """Call `need` for some rows before reading them in `values`, or use `take`, which does both."""

    def __init__(self, file: PagedFile, start: int, kind: str, shape: list[int]) -> None:
        self.values: NDArray[Any] = np.ndarray(shape, _TYPES[kind], file.content, start)
        self._file = file
        self._start = start
        self._pages = slice(start // PAGE_BYTES, -(-(start + self.values.nbytes) // PAGE_BYTES))
        self.is_whole = bool(file.checked[self._pages].all())

    def need(self, starts: Ints, ends: Ints) -> None:
        """Check or fetch the pages of some ranges of rows, and all the rest once half are there."""
        if self.is_whole:
            return
        checked, filled, width = self._file.checked, ends > starts, self.values.strides[0]
        first = (self._start + starts[filled] * width) // PAGE_BYTES
        last = (self._start + ends[filled] * width - 1) // PAGE_BYTES
        open_ranges = ~(checked[first] & checked[last]) | (last - first > 1)
        if open_ranges.any():
            runs = Runs((last + 1 - first)[open_ranges])
            pages = np.sort(runs.rows_from(first[open_ranges]))
            self._file.need(pages[np.diff(pages, prepend=-1) > 0])
            if 2 * np.count_nonzero(is_checked := checked[self._pages]) >= len(is_checked):
                self.whole()

    def take(self, rows: Ints) -> NDArray[Any]:
        self.need(rows, rows + 1)
        return self.values.take(rows, axis=0)

    def whole(self) -> NDArray[Any]:
        if not self.is_whole:
            self._file.need(np.arange(self._pages.start, self._pages.stop))
            self.is_whole = True
        return self.values


class Lists:
    """A list for each row. Row n's lies in `items` between `offsets` n and n + 1."""

    def __init__(self, offsets: Column, items: Column) -> None:
        self.offsets = offsets
        self.items = items

    def bounds(self, rows: Ints) -> tuple[Ints, Ints]:
        self.offsets.need(rows, rows + 2)
        offsets = self.offsets.values
        return offsets.take(rows).astype(np.int64), offsets.take(rows + 1).astype(np.int64)

    def need(self, rows: Ints) -> None:
        if not (self.offsets.is_whole and self.items.is_whole):
            self.items.need(*self.bounds(rows))

    def take(self, rows: Ints) -> tuple[Runs, NDArray[Any]]:
        starts, ends = self.bounds(rows)
        self.items.need(starts, ends)
        runs = Runs(ends - starts)
        return runs, self.items.values.take(runs.rows_from(starts), axis=0)

    def records(self, rows: Ints) -> list[memoryview]:
        """For lists of bytes."""
        starts, ends = self.bounds(rows)
        self.items.need(starts, ends)
        content = self.items.values.data
        return [content[a:b] for a, b in zip(starts.tolist(), ends.tolist(), strict=True)]


class HashIndex:
    """The rows that have a 64-bit hash. Its low bits choose a bucket of (low, high, row)."""

    def __init__(self, buckets: Lists) -> None:
        self._buckets = buckets
        self._mask = len(buckets.offsets.values) - 2

    def find(self, hashes: Ints) -> tuple[Ints, Ints]:
        """Pairs of a place in `hashes` and a row, in the order of the places."""
        runs, entries = self._buckets.take(hashes & self._mask)
        wanted = hashes[runs.owner]
        equal = (entries[:, 0] == wanted.astype(np.int32)) & (entries[:, 1] == wanted >> 32)
        return runs.owner[equal], entries[:, 2][equal].astype(np.int64)


class ColumnFile:
    """`about` is the JSON document that was stored with the columns."""

    def __init__(self, file: PagedFile) -> None:
        self._file = file
        self._start = 8 + int.from_bytes(file.read(0, 8), "little")
        self._header = json.loads(file.read(8, self._start))
        self.about: Json = json.loads(self.column(_ABOUT).whole().tobytes().rstrip(b"\0"))

    def column(self, name: str) -> Column:
        array = self._header[name]
        start = self._start + array["data_offsets"][0]
        return Column(self._file, start, array["dtype"], array["shape"])

    def lists(self, name: str) -> Lists:
        return Lists(self.column(f"{name}.offsets"), self.column(f"{name}.items"))

    def hash_index(self, name: str) -> HashIndex:
        return HashIndex(self.lists(name))


class ColumnWriter:
    """Writes each array as it comes, which the safetensors library cannot, and the header last."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._header: Json = {}
        file.seek(_HEADER_BYTES)

    def column(self, name: str, *pieces: NDArray[Any]) -> None:
        (kind,) = (kind for kind, code in _TYPES.items() if pieces[0].dtype == code)
        start = self._file.tell() - _HEADER_BYTES
        size = sum(self._file.write(np.ascontiguousarray(p).reshape(-1).data) for p in pieces)
        padding = self._file.write(bytes(-size % 4))
        self._header[name] = {
            "dtype": kind,
            "shape": [sum(map(len, pieces)) + padding, *pieces[0].shape[1:]],
            "data_offsets": [start, start + size + padding],
        }

    def lists(self, name: str, sizes: NDArray[Any], *items: NDArray[Any]) -> None:
        offsets = np.append(0, sizes.cumsum(dtype=np.int64))
        if offsets[-1] > np.iinfo(np.uint32).max:
            raise InputError(
                f"the {name} of this vocabulary take over 4 GB; leave out languages or sources "
                "with --lang or --source"
            )
        self.column(f"{name}.offsets", offsets.astype(np.uint32))
        self.column(f"{name}.items", *items)

    def hash_index(self, name: str, hashes: Ints, rows: NDArray[Any]) -> None:
        count = 1 << (len(hashes) // 3).bit_length()
        buckets = (hashes & (count - 1)).astype(np.int32)
        order = np.sort(buckets.astype(np.int64) << 32 | np.arange(len(hashes))) & 0xFFFFFFFF
        entries = np.empty((len(hashes), 3), np.int32)
        entries[:, :2], entries[:, 2] = hashes[order].view(np.int32).reshape(-1, 2), rows[order]
        self.lists(name, np.bincount(buckets, minlength=count), entries)

    def finish(self, about: Json) -> None:
        self.column(_ABOUT, np.frombuffer(json.dumps(about).encode(), np.uint8))
        header = json.dumps(self._header).encode().ljust(_HEADER_BYTES - 8)
        assert len(header) == _HEADER_BYTES - 8, "the header has outgrown its pages"
        self._file.seek(0)
        self._file.write(len(header).to_bytes(8, "little") + header)
        self._file.flush()
