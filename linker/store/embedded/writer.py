"""Writing an index in a folder."""

import os
import shutil
from array import array
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
import numpy as np
import qdrant_edge as edge

from linker.store import graph
from linker.store.embedded import regions
from linker.store.embedded.files import copy_collection, unshared_bytes
from linker.store.embedded.inventory import Inventory
from linker.store.embedded.reader import EmbeddedReader
from linker.store.protocol import CollectionConfig, Layout, Point, Writer
from linker.system.scratch import sync
from linker.types import Vectors


class EmbeddedWriter(EmbeddedReader):
    has_direct_readers = False

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self._regions: dict[str, regions.Regions] = {}
        self._fully_checked: set[str] = set()

    def opener(self) -> Callable[[], Writer]:
        return partial(EmbeddedWriter, self.root)

    def usual_layout(self) -> Layout:
        return Layout()

    def collection_name(self, suffix: str) -> str:
        return suffix

    def create(self, collection: str, config: CollectionConfig) -> None:
        self._require_room(0)
        with self._reporting(f"create {collection}"):
            path = self._collection_path(collection)
            path.mkdir(parents=True)
            shard = edge.EdgeShard.create(str(path), _config(config))
            self._shards[collection] = shard
            shard.flush()

    def clone(self, source: str, collection: str) -> bool:
        self._check_files(source)
        with self._reporting(f"copy {source}"):
            old, new = map(self._collection_path, (source, collection))
            copy_collection(old, new, self._require_room)
        return True

    def write_artifact(self, name: str, file: BinaryIO, layout: Layout) -> None:
        self._require_room(file.seek(0, os.SEEK_END))
        file.seek(0)
        with self._reporting(f"write {name}"):
            path = self.artifact_path(name)
            path.parent.mkdir(exist_ok=True)
            with path.open("wb") as copy:
                shutil.copyfileobj(file, copy)
            sync(path)
            sync(path.parent)

    def drop(self, collection: str) -> None:
        self.unload(collection)
        with self._reporting(f"remove {collection}"), suppress(FileNotFoundError):
            self.artifact_path(collection).unlink(missing_ok=True)
            shutil.rmtree(self._collection_path(collection))
        self.erase(f"inventory/{collection}")

    def upsert(self, collection: str, points: Sequence[Point]) -> None:
        self._require_room(len(points) * 8192)
        batch = self._with_regions(collection, points)
        with self._changing(collection) as shard:
            shard.update(edge.UpdateOperation.upsert_points(batch))
            shard.flush()

    def delete(self, collection: str, ids: Sequence[int]) -> None:
        with self._changing(collection) as shard:
            shard.update(edge.UpdateOperation.delete_points(list(ids)))
            shard.flush()

    def finish(self, collection: str, config: CollectionConfig) -> None:
        # Indexing writes a new segment beside the old one. A shared segment is seldom rewritten,
        # and the engine checks for room before it does that.
        self._require_room(unshared_bytes(self._collection_path(collection)) * 3 // 2)
        with self._shard(collection, "index") as shard:
            _index_for_the_graph(shard, config)
            shard.optimize()
            if config.indexed.keys() - shard.info().payload_schema.keys():
                self._read_payloads_ahead(collection)  # Indexing leaves nothing in the cache.
                _index_fields(shard, config.indexed)
            shard.flush()
        self.unload(collection)
        self._warm(collection)  # for its verification

    def seal(self, collection: str) -> None:
        self.unload(collection)
        with self._reporting(f"list the files of {collection}"):
            inventory = Inventory.take(self._collection_path(collection), self._engine_version)
        self.write(f"inventory/{collection}", msgspec.to_builtins(inventory))
        self._fully_checked.add(collection)

    def is_sealed(self, collection: str) -> bool:
        return self.read(f"inventory/{collection}") is not None

    def faults(self, collection: str, config: CollectionConfig) -> list[str]:
        with self._shard(collection) as shard:
            info = shard.info()
        return graph.index_faults(config, info.payload_schema) + graph.graph_faults(
            info.points_count, info.indexed_vectors_count, config.dim, info.segments_count
        )

    def point_collection_aliases(self, collections: Mapping[str, str | None]) -> None:
        """A folder has no direct readers, so it needs no aliases."""

    def collection_aliases(self) -> None:
        return None

    def count(self, collection: str) -> int:
        with self._shard(collection) as shard:
            return shard.count(edge.CountRequest(exact=True))

    def _with_regions(self, collection: str, points: Sequence[Point]) -> list[edge.Point]:
        vectors = np.array([point.vector for point in points], dtype=np.float32)
        if collection not in self._regions:
            self._regions[collection] = regions.Regions(vectors)
        numbers = self._regions[collection].of(vectors)
        return [
            edge.Point(point.id, _floats(vector), regions.with_region(point.payload, region))
            for point, vector, region in zip(points, vectors, numbers, strict=True)
        ]

    def _check_files(self, collection: str, thorough: bool = False) -> None:
        """Damage must not pass into a new release, so a loader reads every byte, once."""
        super()._check_files(collection, collection not in self._fully_checked)
        self._fully_checked.add(collection)

    @contextmanager
    def _changing(self, collection: str) -> Iterator[edge.EdgeShard]:
        """A collection that is written to is no longer as it was sealed."""
        with self._shard(collection, "write") as shard:
            self.erase(f"inventory/{collection}")
            yield shard


def _config(config: CollectionConfig) -> edge.EdgeConfig:
    cold = edge.Memory.Cold
    return edge.EdgeConfig(
        vectors=edge.EdgeVectorParams(
            config.dim,
            edge.Distance.Cosine,
            datatype=edge.VectorStorageDatatype.Float16,
            memory=cold,
        ),
        hnsw_config=edge.HnswIndexConfig(
            graph.LINKS,
            graph.folder_build_beam(config.points),
            graph.INDEXING_THRESHOLD_KB,
            memory=cold,
        ),
        quantization_config=edge.ScalarQuantizationConfig(edge.ScalarType.Int8, memory=cold),
        optimizers=edge.EdgeOptimizersConfig(
            # The main segment, one for updates, and the empty one that the engine keeps.
            default_segment_number=3,
            max_segment_size=graph.SEGMENT_LIMIT_KB,
            indexing_threshold=graph.INDEXING_THRESHOLD_KB,
        ),
        payload_memory=cold,
        id_tracker_memory=cold,
        # The log would lock the shard against a second reader.
        wal_enabled=False,
    )


def _index_for_the_graph(shard: edge.EdgeShard, config: CollectionConfig) -> None:
    """The graph needs the fields that it has links for. Other indexes are cheaper to make after."""
    _index_fields(shard, {field: links for field, links in config.indexed.items() if links})
    if regions.FIELD not in shard.info().payload_schema:
        # The engine lays points out in the order of a principal field.
        order = edge.IntegerIndexParams(
            range=False, is_principal=True, enable_hnsw=False, memory=edge.Memory.Cold
        )
        shard.update(edge.UpdateOperation.create_field_index(regions.FIELD, order))
        flag = edge.BoolIndexParams(enable_hnsw=False, memory=edge.Memory.Cold)
        shard.update(edge.UpdateOperation.create_field_index(regions.RUSSIAN, flag))


def _index_fields(shard: edge.EdgeShard, fields: Mapping[str, bool]) -> None:
    for field in sorted(fields.keys() - shard.info().payload_schema.keys()):
        index = edge.KeywordIndexParams(memory=edge.Memory.Cold, enable_hnsw=fields[field])
        shard.update(edge.UpdateOperation.create_field_index(field, index))


def _floats(vector: Vectors) -> Any:
    """The engine takes any sequence, and this one is the quickest for it to read."""
    return array("f", vector.tobytes())
