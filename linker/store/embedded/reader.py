"""Reading an index in a folder."""

import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import qdrant_edge as edge

from linker.errors import REPAIR, DamagedError, StoreError
from linker.store import graph, page_cache
from linker.store.embedded import inventory, regions
from linker.store.embedded.files import read_ahead
from linker.store.embedded.folder import Folder
from linker.store.protocol import PAGE_BYTES, Address, Json, Point, Scored, Where
from linker.types import Vectors

_PAGE = 10_000
_SEARCH_BATCH = 256
_MANY_QUERIES = 100
"""So many at once start a long job, which would read most of a collection a page at a time."""
_SEARCHED_FOLDERS = ("vector_storage", "vector_index")


class EmbeddedReader:
    def __init__(self, root: Path) -> None:
        self.location = str(root)
        self.address = Address(str(root.absolute()))
        self._folder = Folder(root)
        self._shards: dict[str, edge.EdgeShard] = {}
        self._abandoned: list[edge.EdgeShard] = []
        self._read_ahead: set[str] = set()
        self._opening = threading.Lock()

    @cached_property
    def engine(self) -> str:
        return "qdrant-edge-py " + ".".join(self._engine_version.split(".")[:2])

    @cached_property
    def _engine_version(self) -> str:
        return version("qdrant-edge-py")

    def read(self, key: str) -> Json | None:
        return self._folder.read(key)

    def records(self, kind: str) -> dict[str, Json]:
        return self._folder.records(kind)

    def record_names(self, kind: str) -> list[str]:
        return self._folder.names(kind)

    def count_records(self, kind: str) -> int:
        return len(self._folder.names(kind))

    def check(self, collection: str, points: int) -> None:
        if collection in self._shards:
            self._check_files(collection)
        with self._shard(collection) as shard:
            found = shard.info().points_count
        if found != points:
            raise self._damaged(collection, f"it has {found} points, not {points}")

    def find(
        self,
        collection: str,
        field: str,
        values: Sequence[str],
        fields: Sequence[str],
        vectors: bool = False,
    ) -> list[Point]:
        pages = (
            self._scroll(collection, _filter({field: values}), fields, vectors) if values else ()
        )
        return [point for page in pages for point in page]

    def fetch(
        self, collection: str, ids: Sequence[int], fields: Sequence[str], vectors: bool = False
    ) -> list[Point]:
        with self._shard(collection) as shard:
            return [_point(r) for r in shard.retrieve(list(ids), list(fields) or False, vectors)]

    def scan(self, collection: str, fields: Sequence[str]) -> Iterator[list[Point]]:
        if fields:
            self._read_payloads_ahead(collection)
        return self._scroll(collection, None, fields, vectors=False)

    def search(
        self,
        collection: str,
        queries: Vectors,
        limit: int,
        where: Where | None = None,
        exact: bool = False,
        lean: bool = False,
    ) -> list[Scored]:
        if len(queries) >= _MANY_QUERIES and not exact:
            self._warm(collection)
        only = _filter(where, flagged=bool(where) and self._has_flag(collection))
        beam, oversampling = graph.beam(graph.FOLDER_BEAMS, limit, lean)
        rescore = edge.QuantizationSearchParams(exact, rescore=True, oversampling=oversampling)
        acorn = edge.AcornSearchParams(graph.is_unlinked(where))
        params = edge.SearchParams(beam, exact, rescore, acorn=acorn)
        requests = (
            edge.QueryRequest(
                limit, query=edge.Query.Nearest(v.tolist()), filter=only, params=params
            )
            for v in queries
        )
        return self._query(collection, requests)

    def check_artifact(self, name: str, size: int) -> None:
        path = self.artifact_path(name)
        with self._folder.reporting(f"check {name}"):
            if not path.is_file():
                raise self._damaged(name, "it is missing")
            if (found := path.stat().st_size) != size:
                raise self._damaged(name, f"it has {found} bytes, not {size}")

    def artifact_path(self, name: str) -> Path:
        return self._folder.root / "artifacts" / f"{name}{_suffix(name)}"

    def read_artifact(self, name: str, pages: Sequence[int]) -> Iterator[bytes]:
        with self._folder.reporting(f"read {name}"), self.artifact_path(name).open("rb") as file:
            for page in pages:
                file.seek(page * PAGE_BYTES)
                yield file.read(PAGE_BYTES)

    def unload(self, collection: str) -> None:
        self._read_ahead.discard(collection)
        shard = self._shards.pop(collection, None)
        # Every write has been flushed, and the folder may have been pruned under a reader.
        if shard is not None:
            with suppress(StoreError), self._folder.reporting("close"):
                shard.close()

    def close(self) -> None:
        for collection, shard in list(self._shards.items()):
            if not page_cache.hold(shard):
                self.unload(collection)

    def _inventory(self, collection: str) -> inventory.Inventory | None:
        """Older and unfinished collections have none, and a later version's is not understood."""
        record = self.read(f"inventory/{collection}")
        if record is None or record.get("version", inventory.VERSION) != inventory.VERSION:
            return None
        try:
            return msgspec.convert(record, inventory.Inventory)
        except msgspec.ValidationError:
            raise self._damaged(collection, "the inventory of its files is unreadable") from None

    def _check_files(self, collection: str, thorough: bool = False) -> None:
        folder, listed = self._folder.collection(collection), self._inventory(collection)
        with self._folder.reporting(f"check {collection}"):
            if listed:
                faults = listed.faults(folder, thorough, self._engine_version)
            else:
                faults = inventory.structure_faults(folder)
            fault = next(faults, None)
        if fault:
            # Closing would write to the damaged files, so the shard is only set aside.
            if (shard := self._shards.pop(collection, None)) is not None:
                self._abandoned.append(shard)
            raise self._damaged(collection, fault)

    def _damaged(self, collection: str, fault: str) -> DamagedError:
        return DamagedError(f"{collection} in {self.location} is damaged ({fault}); {REPAIR}")

    @contextmanager
    def _shard(self, collection: str, action: str = "read") -> Iterator[edge.EdgeShard]:
        with self._folder.reporting(f"{action} {collection}"):
            with self._opening:
                if (shard := self._shards.get(collection)) is None:
                    self._check_files(collection)
                    path = self._folder.collection(collection)
                    shard = self._shards[collection] = self._loaded(path)
            yield shard

    def _loaded(self, path: Path) -> edge.EdgeShard:
        try:
            return edge.EdgeShard.load(str(path))
        except Exception:
            if os.access(path, os.W_OK):
                raise
            raise StoreError(
                f"the index {self.location} is read-only, and its engine must write to open it; "
                "copy the folder to a local disk of each machine, or use a Qdrant server"
            ) from None

    def _warm(self, collection: str) -> None:
        if collection not in self._read_ahead:
            self._read_ahead.add(collection)
            with self._shard(collection):
                for name in _SEARCHED_FOLDERS:
                    read_ahead(self._folder.collection(collection).glob(f"segments/*/{name}/*"))

    def _read_payloads_ahead(self, collection: str) -> None:
        with self._folder.reporting(f"read {collection}"):
            read_ahead(self._folder.collection(collection).glob("segments/*/payload_storage/*"))

    def _has_flag(self, collection: str) -> bool:
        with self._shard(collection) as shard:
            return regions.RUSSIAN in shard.info().payload_schema

    def _query(self, collection: str, requests: Iterator[edge.QueryRequest]) -> list[Scored]:
        found: list[Scored] = []
        with self._shard(collection) as shard:
            while batch := list(islice(requests, _SEARCH_BATCH)):
                answers: Iterable[Any] = shard.query_batch(edge.QueryBatchRequest(batch))
                found += [[(hit.id, hit.score) for hit in hits] for hits in answers]
        return found

    def _scroll(
        self, collection: str, only: edge.Filter | None, fields: Sequence[str], vectors: bool
    ) -> Iterator[list[Point]]:
        offset = None
        while True:
            request = edge.ScrollRequest(offset, _PAGE, only, list(fields) or False, vectors)
            with self._shard(collection) as shard:
                records, offset = shard.scroll(request)
            yield [_point(record) for record in records]
            if offset is None:
                return


def _suffix(artifact: str) -> str:
    """Version 0.3 had one kind of artifact, and named its format."""
    return ".safetensors" if artifact.startswith("names1_") else ""


def _filter(where: Where | None, flagged: bool = False) -> edge.Filter | None:
    def condition(field: str, values: Sequence[str]) -> Any:
        if flagged and (field, *values) == ("langs", "RUS"):
            # The engine's Python interface turns a match on True into one on the number 1.
            return edge.FieldCondition(regions.RUSSIAN, is_empty=False)
        match = edge.MatchValue(values[0]) if len(values) == 1 else edge.MatchAny(list(values))
        return edge.FieldCondition(field, match=match)

    return edge.Filter(must=[condition(*pair) for pair in where.items()]) if where else None


def _point(record: Any) -> Point:
    stored = None if record.vector is None else np.array(record.vector, dtype=np.float32)
    return Point(record.id, record.payload or {}, stored)
