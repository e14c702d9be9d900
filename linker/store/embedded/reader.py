"""Reading an index in a folder."""

import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
import qdrant_edge as edge

from linker.errors import REPAIR, DamagedError, StoreError
from linker.store import graph, page_cache
from linker.store.embedded import inventory, regions
from linker.store.embedded.files import read_ahead
from linker.store.embedded.folder import Folder
from linker.store.protocol import PAGE_BYTES, Address, Point, Scored, Where
from linker.types import Vectors

_SCROLL_POINTS = 10_000
_SEARCH_BATCH = 256
_MANY_QUERIES = 100
"""A call with this many will read most of a collection, so its files are read in order first."""
_SEARCHED_FOLDERS = ("vector_storage", "vector_index")


class EmbeddedReader(Folder):
    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self.address = Address(str(self.root))
        self._shards: dict[str, edge.EdgeShard] = {}
        self._abandoned: list[edge.EdgeShard] = []
        self._warmed: set[str] = set()
        self._opening = threading.Lock()

    @cached_property
    def engine(self) -> str:
        return "qdrant-edge-py " + ".".join(self._engine_version.split(".")[:2])

    @cached_property
    def _engine_version(self) -> str:
        return version("qdrant-edge-py")

    def check(self, collection: str, points: int) -> None:
        if collection in self._shards:
            self._check_files(collection)
        with self._shard(collection) as shard:
            count = shard.info().points_count
        if count != points:
            raise self._damaged(collection, f"it has {count} points, not {points}")

    def find(
        self,
        collection: str,
        field: str,
        values: Sequence[str],
        fields: Sequence[str],
        vectors: bool = False,
    ) -> list[Point]:
        if not values:
            return []
        pages = self._scroll(collection, _filter({field: values}), fields, vectors)
        return [point for page in pages for point in page]

    def fetch(
        self, collection: str, ids: Sequence[int], fields: Sequence[str], vectors: bool = False
    ) -> list[Point]:
        with self._shard(collection) as shard:
            records = shard.retrieve(list(ids), list(fields) or False, vectors)
        return [Point.from_record(record) for record in records]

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
        fast: bool = False,
    ) -> list[Scored]:
        if len(queries) >= _MANY_QUERIES and not exact:
            self._warm(collection)
        has_flag = bool(where) and self._has_russian_flag(collection)
        filter_ = _filter(where, has_flag)
        beam, oversampling = graph.beam(graph.FOLDER_BEAMS, limit, fast)
        rescore = edge.QuantizationSearchParams(exact, rescore=True, oversampling=oversampling)
        acorn = edge.AcornSearchParams(graph.needs_acorn(where))
        params = edge.SearchParams(beam, exact, rescore, acorn=acorn)
        results: list[Scored] = []
        for start in range(0, len(queries), _SEARCH_BATCH):
            nearest = map(edge.Query.Nearest, queries[start : start + _SEARCH_BATCH].tolist())
            requests = [
                edge.QueryRequest(limit, query=query, filter=filter_, params=params)
                for query in nearest
            ]
            with self._shard(collection) as shard:
                answers: Iterable[Any] = shard.query_batch(edge.QueryBatchRequest(requests))
            results += [[(hit.id, hit.score) for hit in hits] for hits in answers]
        return results

    def check_artifact(self, name: str, size: int) -> None:
        path = self.artifact_path(name)
        with self._reporting(f"check {name}"):
            if not path.is_file():
                raise self._damaged(name, "it is missing")
            if (actual := path.stat().st_size) != size:
                raise self._damaged(name, f"it has {actual} bytes, not {size}")

    def artifact_path(self, name: str) -> Path:
        return self.root / "artifacts" / name

    def read_artifact(self, name: str, pages: Sequence[int]) -> Iterator[bytes]:
        with self._reporting(f"read {name}"), self.artifact_path(name).open("rb") as file:
            for page in pages:
                file.seek(page * PAGE_BYTES)
                yield file.read(PAGE_BYTES)

    def unload(self, collection: str) -> None:
        self._warmed.discard(collection)
        shard = self._shards.pop(collection, None)
        # Every write has been flushed, and the folder may have been pruned under a reader.
        if shard is not None:
            with suppress(StoreError), self._reporting("close"):
                shard.close()

    def close(self) -> None:
        for collection, shard in list(self._shards.items()):
            if not page_cache.hold(shard):
                self.unload(collection)

    def _inventory(self, collection: str) -> inventory.Inventory | None:
        """None if the collection is not sealed, or if a later version sealed it."""
        record = self.read(f"inventory/{collection}")
        if record is None or record.get("version", inventory.VERSION) != inventory.VERSION:
            return None
        try:
            return msgspec.convert(record, inventory.Inventory)
        except msgspec.ValidationError:
            raise self._damaged(collection, "the inventory of its files is unreadable") from None

    def _check_files(self, collection: str, thorough: bool = False) -> None:
        folder = self._collection_path(collection)
        expected = self._inventory(collection)
        with self._reporting(f"check {collection}"):
            if expected:
                faults = expected.faults(folder, thorough, self._engine_version)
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
        with self._reporting(f"{action} {collection}"):
            with self._opening:
                if (shard := self._shards.get(collection)) is None:
                    self._check_files(collection)
                    path = self._collection_path(collection)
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
        if collection not in self._warmed:
            self._warmed.add(collection)
            with self._shard(collection):
                for name in _SEARCHED_FOLDERS:
                    read_ahead(self._collection_path(collection).glob(f"segments/*/{name}/*"))

    def _read_payloads_ahead(self, collection: str) -> None:
        with self._reporting(f"read {collection}"):
            read_ahead(self._collection_path(collection).glob("segments/*/payload_storage/*"))

    def _has_russian_flag(self, collection: str) -> bool:
        with self._shard(collection) as shard:
            return regions.RUSSIAN in shard.info().payload_schema

    def _scroll(
        self, collection: str, filter_: edge.Filter | None, fields: Sequence[str], vectors: bool
    ) -> Iterator[list[Point]]:
        offset = None
        while True:
            request = edge.ScrollRequest(
                offset, _SCROLL_POINTS, filter_, list(fields) or False, vectors
            )
            with self._shard(collection) as shard:
                records, offset = shard.scroll(request)
            yield [Point.from_record(record) for record in records]
            if offset is None:
                return


def _filter(where: Where | None, has_russian_flag: bool = False) -> edge.Filter | None:
    def condition(field: str, values: Sequence[str]) -> Any:
        if has_russian_flag and (field, *values) == ("langs", "RUS"):
            # The engine's Python interface turns a match on True into one on the number 1.
            return edge.FieldCondition(regions.RUSSIAN, is_empty=False)
        match = edge.MatchValue(values[0]) if len(values) == 1 else edge.MatchAny(list(values))
        return edge.FieldCondition(field, match=match)

    return edge.Filter(must=[condition(*pair) for pair in where.items()]) if where else None
