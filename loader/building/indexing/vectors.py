"""Vectors for the points to be written, gathered in a file ahead of the writers.

One thread copies vectors from collections that have them, and another encodes the rest. Neither
waits for a writer, and a run that is killed finds the file again.
"""

import hashlib
import logging
import threading
import zlib
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from linker.encoder.backends import Encoder
from linker.encoder.presets import EncoderSpec
from linker.errors import StoreError, UnavailableError
from linker.index.manifest import Manifest
from linker.index.name_table import NameTable
from linker.store.protocol import Inspector, Reader
from linker.system.scratch import reporting_no_room
from linker.types import Ints, Vectors
from loader.releases.records import collection_records, kept, staged, unpublished
from loader.releases.verify import is_unit

log = logging.getLogger(__name__)

VERSION = 1


@dataclass(frozen=True)
class VectorFile:
    """Records of a checksum, a normal form's hash and its vector in float16, one after another."""

    path: Path
    dim: int

    @classmethod
    def of(cls, folder: Path, spec: EncoderSpec) -> Self:
        space = hashlib.blake2b(spec.space.encode(), digest_size=8).hexdigest()
        return cls(folder / f"vectors{VERSION}-{space}", spec.dim)

    @property
    def _record(self) -> np.dtype[np.void]:
        return np.dtype([("checksum", "<u4"), ("norm", "<i8"), ("vector", "<f2", (self.dim,))])

    def recover(self) -> Ints:
        """The hashes of the records before the first damaged one. The rest is cut off."""
        hashes, size = [], self._record.itemsize
        if self.path.exists():
            with self.path.open("r+b") as file:
                while len(record := file.read(size)) == size and record[:4] == _checksum(
                    record[4:]
                ):
                    hashes.append(record[4:12])
                file.truncate(len(hashes) * size)
        return np.frombuffer(b"".join(hashes), "<i8")

    def append(self, hashes: Ints, vectors: Vectors) -> Ints:
        """Returns the places of the new records."""
        records = np.empty(len(hashes), self._record)
        records["norm"], records["vector"] = hashes, vectors
        content = records.view(np.uint8).reshape(len(records), -1)
        records["checksum"] = np.frombuffer(b"".join(_checksum(r[4:].data) for r in content), "<u4")
        with reporting_no_room(), self.path.open("ab") as file:
            start = file.tell() // self._record.itemsize
            file.write(content.data)
        return np.arange(start, start + len(records))

    def read(self, places: Ints) -> Vectors:
        records = np.memmap(self.path, self._record, "r", shape=int(places.max()) + 1)
        return np.asarray(records["vector"][places], np.float32)


def _checksum(content: bytes | memoryview) -> bytes:
    return zlib.crc32(content).to_bytes(4, "little")


class StoredVectors:
    """Earlier collections of the same encoder, as a cache. One that cannot be read is skipped."""

    def __init__(self, store: Reader, finished: Mapping[str, bool]) -> None:
        """Only a `finished` collection is searched by normal form; the others are asked by id."""
        self._store = store
        self._collections = dict(finished)

    @classmethod
    def for_ingest(
        cls, store: Inspector, spec: EncoderSpec, live: Manifest | None, rebuild: bool
    ) -> Self:
        """Those of live and staged releases and of interrupted runs, and for a repair all."""
        older = reversed(kept(store) if rebuild else staged(store))
        releases = [m for m in (live, *older) if m and m.encoder.space == spec.space]
        finished = {c.name: True for manifest in releases for c in manifest.collections}
        records = collection_records(store)
        for name in unpublished(store):
            if name in records and records[name].space == spec.space:
                finished[name] = records[name].verified
        return cls(store, finished)

    def __len__(self) -> int:
        return len(self._collections)

    def find(self, ids: Mapping[str, int]) -> dict[str, Vectors]:
        """The vectors of these normal forms. `ids` gives a point's id for each."""
        vectors: dict[str, Vectors] = {}
        for name, finished in list(self._collections.items()):
            norms = [norm for norm in ids if norm not in vectors]
            try:
                if finished:
                    points = self._store.find(name, "norm", norms, ["norm"], True)
                else:
                    points = self._store.fetch(name, [ids[norm] for norm in norms], ["norm"], True)
            except UnavailableError:
                raise
            except StoreError as error:
                log.debug("not reusing vectors from %s: %s", name, error)
                del self._collections[name]
                continue
            vectors |= {
                point.payload["norm"]: point.vector
                for point in points
                if point.payload and point.vector is not None and is_unit(point.vector)
            }
        return vectors


class VectorSources(NamedTuple):
    """Only what `stored` lacks is encoded. `norm_hashes` has an item for each row of the table.

    The last `encoded_early` records in the file of vectors are this run's own work.
    """

    stored: StoredVectors
    encoder: Encoder
    norm_hashes: Ints
    encoded_early: int = 0


class Embedder:
    """Gets each normal form's vector once, in the order in which rows are asked for."""

    def __init__(self, file: VectorFile, table: NameTable, sources: VectorSources) -> None:
        self._file = file
        self._stored, self._encoder, norm_hashes, encoded_early = sources
        self._table = table
        self._hashes, self._norm_of_row = np.unique(norm_hashes, return_inverse=True)
        self.distinct = len(self._hashes)
        self._places = np.full(self.distinct, -1)
        with reporting_no_room():
            recovered = file.recover()
        nearest = np.searchsorted(self._hashes, recovered).clip(max=self.distinct - 1)
        wanted = self._hashes[nearest] == recovered
        self._places[nearest[wanted]] = np.flatnonzero(wanted)
        self._claimed = self._places >= 0
        self.embedded = int((self._places >= len(recovered) - encoded_early).sum())
        self._looking, self._encoding = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._appending = threading.Lock()
        self._last: Future[Ints] | None = None

    def places(self, rows: Ints) -> Future[Ints]:
        """The places in the file of the rows' vectors, once they are all there."""
        norms, first = np.unique(self._norm_of_row[rows], return_index=True)
        new = rows[first[~self._claimed[norms]]]
        self._claimed[norms] = True
        missing = self._looking.submit(self._copy_stored, new)
        self._last = self._encoding.submit(self._encode, self._last, missing, rows)
        return self._last

    def close(self) -> None:
        for threads in (self._encoding, self._looking):
            threads.shutdown(wait=False, cancel_futures=True)
        for threads in (self._encoding, self._looking):
            threads.shutdown()

    def _copy_stored(self, rows: Ints) -> Ints:
        """Returns the rows whose vectors no collection has."""
        if not (self._stored and len(rows)):
            return rows
        norms = self._norms(rows)
        vectors = self._stored.find(dict(zip(norms, self._table.ids(rows).tolist(), strict=True)))
        is_stored = np.array([norm in vectors for norm in norms])
        if vectors:
            self._keep(rows[is_stored], np.array([vectors[n] for n in norms if n in vectors]))
        return rows.compress(~is_stored)

    def _encode(self, before: Future[Ints] | None, missing: Future[Ints], rows: Ints) -> Ints:
        if before:
            before.result()  # An encoder that has failed is not tried again.
        if len(new := missing.result()):
            self._keep(new, self._encoder.encode(self._norms(new)))
            self.embedded += len(new)
        places: Ints = self._places[self._norm_of_row[rows]]
        return places

    def _keep(self, rows: Ints, vectors: Vectors) -> None:
        norms = self._norm_of_row[rows]
        with self._appending:
            self._places[norms] = self._file.append(self._hashes[norms], vectors)

    def _norms(self, rows: Ints) -> Sequence[str]:
        return [name.norm for name in self._table.names(rows)]
