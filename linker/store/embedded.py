"""Qdrant's engine in-process: one Edge shard a collection, in a folder."""

import shutil
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import qdrant_edge as edge

from linker.errors import StoreError
from linker.store import regions, schema
from linker.store.base import Layout, Point, Scored, Store
from linker.store.folder import Folder, bytes_on_disk, copy_sparse, read_ahead
from linker.types import Vectors

_PAGE = 10_000
_SEARCH_BATCH = 256
# A rerun borrows vectors by `norm`, and the graph needs `langs`. Other indexes are cheaper later.
_INDEXED_WHILE_FILLING = ("norm", "langs")


class EmbeddedStore(Folder):
    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self._shards: dict[str, edge.EdgeShard] = {}
        self._regions: dict[str, regions.Regions] = {}
        self._opening = threading.Lock()

    @cached_property
    def engine(self) -> str:
        return "qdrant-edge-py " + ".".join(version("qdrant-edge-py").split(".")[:2])

    def opener(self) -> Callable[[], Store]:
        return partial(EmbeddedStore, self._root)

    def collection_name(self, suffix: str) -> str:
        return suffix

    def create(self, collection: str, dim: int, layout: Layout) -> None:
        self._require_room(0)
        with self._reporting(f"create {collection}"):
            self._path(collection).mkdir(parents=True)
            shard = edge.EdgeShard.create(str(self._path(collection)), _config(dim))
            self._shards[collection] = shard
            _index_fields(shard, _INDEXED_WHILE_FILLING)
            # The engine lays points out in the order of a principal field.
            order = edge.IntegerIndexParams(
                range=False, is_principal=True, enable_hnsw=False, memory=edge.Memory.Cold
            )
            shard.update(edge.UpdateOperation.create_field_index(regions.FIELD, order))
            shard.flush()

    def clone(self, source: str, collection: str) -> bool:
        with self._reporting(f"copy {source}"):
            self._require_room(bytes_on_disk(self._path(source)))
            shutil.copytree(
                self._path(source),
                self._path(collection),
                copy_function=copy_sparse,
                # Readers that open the source make these for a moment.
                ignore=shutil.ignore_patterns(".atomicwrite*", "*.tmp", ".tmp*"),
            )
        return True

    def drop(self, collection: str) -> None:
        self.release(collection)
        with self._reporting(f"remove {collection}"), suppress(FileNotFoundError):
            shutil.rmtree(self._path(collection))

    def upsert(self, collection: str, points: Sequence[Point]) -> None:
        self._require_room(len(points) * 8192)
        vectors = np.array([point.vector for point in points], dtype=np.float32)
        if collection not in self._regions:
            self._regions[collection] = regions.Regions(vectors)
        placed = zip(points, vectors, self._regions[collection].of(vectors), strict=True)
        with self._shard(collection, "write") as shard:
            batch = [
                edge.Point(point.id, _floats(vector), point.payload | {regions.FIELD: region})
                for point, vector, region in placed
            ]
            shard.update(edge.UpdateOperation.upsert_points(batch))
            shard.flush()

    def delete(self, collection: str, ids: Sequence[int]) -> None:
        with self._shard(collection, "write") as shard:
            shard.update(edge.UpdateOperation.delete_points(list(ids)))
            shard.flush()

    def finish(self, collection: str) -> None:
        # Indexing writes a new segment beside the old one.
        self._require_room(bytes_on_disk(self._path(collection)) * 3 // 2)
        with self._shard(collection, "index") as shard:
            shard.optimize()
            read_ahead(self._path(collection).rglob("*"))  # indexing leaves nothing in the cache
            _index_fields(shard, schema.INDEXED_FIELDS.keys() - shard.info().payload_schema.keys())
            shard.flush()
        self.release(collection)

    def faults(self, collection: str, dim: int) -> list[str]:
        with self._shard(collection) as shard:
            info = shard.info()
        return schema.index_faults(set(info.payload_schema)) + schema.graph_faults(
            info.points_count, info.indexed_vectors_count, dim, info.segments_count
        )

    def point_aliases(self, collections: Mapping[str, str | None]) -> None:
        """A folder has no direct readers, so it needs no aliases."""

    def aliases(self) -> None:
        return None

    def count(self, collection: str) -> int:
        with self._shard(collection) as shard:
            return shard.count(edge.CountRequest(exact=True))

    def scan(self, collection: str, fields: Sequence[str]) -> Iterator[list[Point]]:
        with self._reporting(f"read {collection}"):
            read_ahead(self._path(collection).glob("segments/*/payload_storage/*"))
        return self._scroll(collection, None, fields, vectors=False)

    def find(
        self,
        collection: str,
        field: str,
        values: Sequence[str],
        fields: Sequence[str],
        vectors: bool = False,
    ) -> list[Point]:
        pages = self._scroll(collection, _any_of(field, values), fields, vectors) if values else ()
        return [point for page in pages for point in page]

    def fetch(
        self, collection: str, ids: Sequence[int], fields: Sequence[str], vectors: bool = False
    ) -> list[Point]:
        with self._shard(collection) as shard:
            return [_point(r) for r in shard.retrieve(list(ids), list(fields) or False, vectors)]

    def search(
        self,
        collection: str,
        queries: Vectors,
        limit: int,
        lang: str | None = None,
        exact: bool = False,
    ) -> list[Scored]:
        only = _any_of("langs", [lang]) if lang else None
        rescore = edge.QuantizationSearchParams(
            ignore=exact, rescore=True, oversampling=schema.OVERSAMPLING
        )
        params = edge.SearchParams(schema.SEARCH_BEAM, exact=exact, quantization=rescore)
        found: list[Any] = []
        with self._shard(collection) as shard:
            for start in range(0, len(queries), _SEARCH_BATCH):
                batch = [
                    edge.QueryRequest(
                        limit, query=edge.Query.Nearest(v), filter=only, params=params
                    )
                    for v in queries[start : start + _SEARCH_BATCH].tolist()
                ]
                found += shard.query_batch(edge.QueryBatchRequest(batch))
        return [[(hit.id, hit.score) for hit in hits] for hits in found]

    def release(self, collection: str) -> None:
        self._regions.pop(collection, None)
        shard = self._shards.pop(collection, None)
        # Every write has been flushed, and the folder may have been pruned under a reader.
        if shard is not None:
            with suppress(StoreError), self._reporting("close"):
                shard.close()

    def close(self) -> None:
        for collection in list(self._shards):
            self.release(collection)

    def _path(self, collection: str) -> Path:
        return self._root / "collections" / collection

    @contextmanager
    def _shard(self, collection: str, action: str = "read") -> Iterator[edge.EdgeShard]:
        with self._reporting(f"{action} {collection}"):
            with self._opening:
                if collection not in self._shards:
                    path = self._path(collection)
                    if not (path / "segments").is_dir():
                        raise FileNotFoundError("its files are missing")
                    self._shards[collection] = edge.EdgeShard.load(str(path))
            yield self._shards[collection]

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


def _config(dim: int) -> edge.EdgeConfig:
    return edge.EdgeConfig(
        vectors=edge.EdgeVectorParams(
            dim,
            edge.Distance.Cosine,
            datatype=edge.VectorStorageDatatype.Float16,
            memory=edge.Memory.Cold,
        ),
        hnsw_config=edge.HnswIndexConfig(
            schema.GRAPH_LINKS,
            schema.GRAPH_BUILD_BEAM,
            schema.INDEXING_THRESHOLD_KB,
            memory=edge.Memory.Cold,
        ),
        quantization_config=edge.ScalarQuantizationConfig(
            edge.ScalarType.Int8, memory=edge.Memory.Cold
        ),
        optimizers=edge.EdgeOptimizersConfig(
            # The main segment, one for updates, and the empty one that the engine keeps.
            default_segment_number=3,
            max_segment_size=schema.SEGMENT_LIMIT_KB,
            indexing_threshold=schema.INDEXING_THRESHOLD_KB,
        ),
        payload_memory=edge.Memory.Cold,
        id_tracker_memory=edge.Memory.Cold,
        # The log would lock the shard against a second reader.
        wal_enabled=False,
    )


def _index_fields(shard: edge.EdgeShard, fields: Iterable[str]) -> None:
    for field in sorted(fields):
        links = schema.INDEXED_FIELDS[field]
        index = edge.KeywordIndexParams(memory=edge.Memory.Cold, enable_hnsw=links)
        shard.update(edge.UpdateOperation.create_field_index(field, index))


def _floats(vector: Vectors) -> Any:
    """The engine takes any sequence, and this one is the quickest for it to read."""
    return vector.data


def _any_of(field: str, values: Sequence[str]) -> edge.Filter:
    match = edge.MatchValue(values[0]) if len(values) == 1 else edge.MatchAny(list(values))
    return edge.Filter(must=[edge.FieldCondition(field, match=match)])


def _point(record: Any) -> Point:
    vector = record.vector
    stored = None if vector is None else np.array(vector, dtype=np.float32)
    return Point(record.id, record.payload or {}, stored)
