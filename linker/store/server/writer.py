"""Writing an index on a server."""

import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import partial
from itertools import islice
from typing import Any, BinaryIO, TypeVar

from qdrant_client import QdrantClient, models

from linker.errors import StoreError
from linker.store import graph
from linker.store.protocol import PAGE_BYTES, CollectionConfig, Layout, Point, Writer
from linker.store.server import snapshots
from linker.store.server.connection import CONSENSUS_SECONDS, tolerating
from linker.store.server.lease import Lease
from linker.store.server.messages import for_grpc, for_rest
from linker.store.server.reader import ServerReader, packed
from linker.store.server.records import completed
from linker.system.workers import map_lazily

T = TypeVar("T")

_WRITE_BATCH = 512  # about a quarter of REST's 32 MiB at 768 dimensions
_STREAMS = 4
_SETTLED_POLLS = 3


class ServerWriter(ServerReader):
    has_direct_readers = True
    _needs_quorum = True  # A loader must see the last write.

    def opener(self) -> Callable[[], Writer]:
        return partial(ServerWriter, self.connection)

    def lock(self) -> AbstractContextManager[Callable[[], None]]:
        self._create_meta_collection()
        return Lease(self).held()

    def lock_corrections(self) -> AbstractContextManager[object]:
        return Lease(self, "deciding", waits=True).held()

    def free_bytes(self) -> float:
        return math.inf

    def usual_layout(self) -> Layout:
        return Layout(replicas=max(self.connection.nodes(), 1))

    def collection_name(self, suffix: str) -> str:
        return f"{self.connection.namespace}__{suffix}"

    def create(self, collection: str, config: CollectionConfig) -> None:
        self._reserve_space()
        # Names are never reused, so a conflict means that an earlier try of this call succeeded.
        settings = _vector_settings(config.dim) | _storage_settings(config.layout)
        with tolerating(409):
            self._call(lambda client: client.create_collection(collection, **settings))
        # Payload indexes come first: one made after the graph gets no links in it.
        for field, links in config.indexed.items():
            self._call(partial(_index_field, collection, field, links))

    def clone(self, source: str, collection: str) -> bool:
        self._reserve_space()
        return snapshots.clone(self.connection, source, collection)

    def write_artifact(self, name: str, file: BinaryIO, layout: Layout) -> None:
        """It becomes a collection without vectors, with a point for each page."""
        with tolerating(409):
            self._call(
                lambda client: client.create_collection(
                    name, vectors_config={}, **_storage_settings(layout)
                )
            )
        file.seek(0)
        pages = iter(partial(file.read, PAGE_BYTES), b"")
        self._upsert_in_batches(name, enumerate(pages), _page_points)

    def drop(self, collection: str) -> None:
        """Snapshots outlive their collection, and a killed clone may have left one."""
        with tolerating(404):
            for snapshot in self._call(lambda client: client.list_snapshots(collection)):
                self._call(partial(_delete_snapshot, collection, snapshot.name))
        self._call(lambda client: client.delete_collection(collection, 3 * CONSENSUS_SECONDS))

    def upsert(self, collection: str, points: Sequence[Point]) -> None:
        encode = for_grpc if self.location.startswith("grpc") else for_rest
        self._upsert_in_batches(collection, points, encode)

    def delete(self, collection: str, ids: Sequence[int]) -> None:
        selector = models.PointIdsList(points=list(ids))
        if ids:  # The server refuses an empty request.
            self._call(lambda client: completed(client.delete(collection, selector, wait=True)))

    def finish(self, collection: str, config: CollectionConfig) -> None:
        indexing = models.OptimizersConfigDiff(indexing_threshold=graph.INDEXING_THRESHOLD_KB)
        status, settled, pause = models.CollectionStatus.GREY, 0, 0.02
        # The first poll after a change can be a stale green, and a restart leaves grey.
        while settled < _SETTLED_POLLS:
            if status == models.CollectionStatus.GREY:
                self._call(
                    lambda client: client.update_collection(collection, optimizers_config=indexing)
                )
            time.sleep(pause)
            info = self._call(lambda client: client.get_collection(collection))
            status = info.status
            if status == models.CollectionStatus.RED:
                raise StoreError(
                    f"the server at {self.location} could not index {collection}: "
                    f"{info.optimizer_status}; check its log and free space, then rerun"
                )
            settled = settled + 1 if status == models.CollectionStatus.GREEN else 0
            pause = 0.5 if _graph_faults(info, config) else 0.02

    def seal(self, collection: str) -> None:
        """The server looks after its own files."""

    def is_sealed(self, collection: str) -> bool:
        return True

    def faults(self, collection: str, config: CollectionConfig) -> list[str]:
        info = self._call(lambda client: client.get_collection(collection))
        faults = graph.index_faults(config, info.payload_schema) + _graph_faults(info, config)
        # A server ignores settings that it does not know, so they are read back.
        dim = getattr(info.config.params.vectors, "size", None)
        if dim != config.dim or not info.config.quantization_config:
            faults.append("its vector settings are not the ones it was created with")
        if info.status == models.CollectionStatus.RED:
            faults.append(f"the server reports {info.optimizer_status}")
        return faults

    def point_collection_aliases(self, collections: Mapping[str, str | None]) -> None:
        changes = [
            _alias_change(self._collection_alias(group), name)
            for group, name in collections.items()
        ]
        self._call(lambda client: client.update_collection_aliases(changes, CONSENSUS_SECONDS))

    def collection_aliases(self) -> dict[str, str]:
        prefix = self._collection_alias("")
        return {
            alias.alias_name.removeprefix(prefix): alias.collection_name
            for alias in self._call(lambda client: client.get_aliases()).aliases
            if alias.alias_name.startswith(prefix) and alias.collection_name != self.meta
        }

    def count(self, collection: str) -> int:
        return self._count(collection, exact=True)

    def _upsert_in_batches(
        self, collection: str, items: Iterable[T], encode: Callable[[list[T]], Any]
    ) -> None:
        """Several batches at a time, so that one is encoded while the server stores another."""

        def upsert(batch: list[T]) -> None:
            points = encode(batch)
            self._call(lambda client: completed(client.upsert(collection, points, wait=True)))

        remaining = iter(items)
        batches = iter(lambda: list(islice(remaining, _WRITE_BATCH)), [])
        with ThreadPoolExecutor(_STREAMS) as streams:
            list(map_lazily(streams, upsert, batches, ahead=_STREAMS - 1))

    def _collection_alias(self, group: str) -> str:
        return f"{self.connection.namespace}_{group}"


def _vector_settings(dim: int) -> dict[str, Any]:
    return {
        "vectors_config": models.VectorParams(
            size=dim,
            distance=models.Distance.COSINE,
            datatype=models.Datatype.FLOAT16,
            on_disk=True,
        ),
        "hnsw_config": models.HnswConfigDiff(m=graph.LINKS, ef_construct=graph.SERVER_BUILD_BEAM),
        "quantization_config": models.ScalarQuantization(
            scalar=models.ScalarQuantizationConfig(type=models.ScalarType.INT8, always_ram=True)
        ),
    }


def _storage_settings(layout: Layout) -> dict[str, Any]:
    return {
        # No graph while loading: `finish` builds it once.
        "optimizers_config": models.OptimizersConfigDiff(
            indexing_threshold=0, default_segment_number=1, max_segment_size=graph.SEGMENT_LIMIT_KB
        ),
        "on_disk_payload": True,
        "timeout": 3 * CONSENSUS_SECONDS,
        "shard_number": layout.shards,
        "replication_factor": layout.replicas,
        # A copy that misses a write is marked as dead, and is recovered when its node is back.
        "write_consistency_factor": max(layout.replicas - 1, 1),
    }


def _index_field(collection: str, field: str, links: bool, client: QdrantClient) -> None:
    index = models.KeywordIndexParams(
        type=models.KeywordIndexType.KEYWORD, on_disk=True, enable_hnsw=links
    )
    completed(client.create_payload_index(collection, field, index, wait=True))


def _delete_snapshot(collection: str, name: str, client: QdrantClient) -> None:
    client.delete_snapshot(collection, name)


def _alias_change(collection_alias: str, collection: str | None) -> Any:
    if not collection:
        return models.DeleteAliasOperation(
            delete_alias=models.DeleteAlias(alias_name=collection_alias)
        )
    # Creating an alias overwrites it; deleting it first would leave readers a gap.
    target = models.CreateAlias(collection_name=collection, alias_name=collection_alias)
    return models.CreateAliasOperation(create_alias=target)


def _page_points(pages: Sequence[tuple[int, bytes]]) -> list[models.PointStruct]:
    return [
        models.PointStruct(id=number, vector={}, payload=packed(page)) for number, page in pages
    ]


def _graph_faults(info: models.CollectionInfo, config: CollectionConfig) -> list[str]:
    points, indexed = info.points_count or 0, info.indexed_vectors_count or 0
    return graph.graph_faults(points, indexed, config.dim, info.segments_count)
