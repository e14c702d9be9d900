"""What both stores offer: JSON records, collections of points, artifacts, and one writer's lock."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, Protocol, Self

import numpy as np

from linker.types import Vectors

Json = dict[str, Any]
Scored = list[tuple[int, float]]
Where = Mapping[str, Sequence[str]]
"""Keeps the points that have one of the values in each of these indexed fields."""

PAGE_BYTES = 4096
"""An artifact is checked and fetched in pages of this size."""


class Point(NamedTuple):
    id: int
    payload: Json
    vector: Vectors | None = None

    @classmethod
    def from_record(cls, record: Any) -> Self:
        """From a point as Qdrant gives it."""
        vector = None if record.vector is None else np.array(record.vector, dtype=np.float32)
        return cls(record.id, record.payload or {}, vector)


@dataclass(frozen=True)
class Layout:
    """How a server spreads a collection over its nodes."""

    shards: int = 1
    replicas: int = 1


@dataclass(frozen=True)
class CollectionConfig:
    """`indexed` maps each keyword field to whether the graph gets links for filtering on it.

    `points` is how many are expected, by which a folder chooses its graph.
    """

    dim: int
    indexed: Mapping[str, bool]
    layout: Layout = Layout()
    points: int = 0


@dataclass(frozen=True)
class Address:
    """The arguments with which `open_reader` opens the same store in another process."""

    location: str
    api_key: str | None = field(default=None, repr=False)
    patience: float = 3.0

    def __reduce__(self) -> tuple[object, ...]:
        """A pickle may be saved or sent anywhere, so it never holds the key."""
        return Address, (self.location, None, self.patience)


class Reader(Protocol):
    """All that a linker needs."""

    @property
    def address(self) -> Address: ...

    @property
    def location(self) -> str:
        """The folder or the URL. It holds no key, so it is safe to print."""

    @property
    def engine(self) -> str:
        """The storage format that this store reads and writes."""

    def read(self, key: str) -> Json | None:
        """None for a record that is missing, and an empty one for a record that is unreadable."""

    def records(self, kind: str) -> dict[str, Json]:
        """The records whose keys are `kind/NAME`, by name."""

    def record_names(self, kind: str) -> list[str]: ...

    def count_records(self, kind: str) -> int: ...

    def check(self, collection: str, points: int) -> None:
        """Raise `DamagedError` unless a finished collection looks whole and has this many points.

        In a folder a writer checks every byte, once, and a reader the start of each file.
        """

    def find(
        self,
        collection: str,
        field: str,
        values: Sequence[str],
        fields: Sequence[str],
        vectors: bool = False,
    ) -> list[Point]:
        """Every point whose indexed `field` holds one of `values`."""

    def fetch(
        self, collection: str, ids: Sequence[int], fields: Sequence[str], vectors: bool = False
    ) -> list[Point]: ...

    def scan(self, collection: str, fields: Sequence[str]) -> Iterator[list[Point]]:
        """Every point, in pages, by ascending id."""

    def search(
        self,
        collection: str,
        queries: Vectors,
        limit: int,
        where: Where | None = None,
        exact: bool = False,
        fast: bool = False,
    ) -> list[Scored]:
        """For each query, the ids and cosines of the nearest points, nearest first.

        A `fast` search looks at less of the graph, and rescores only the points that it gives.
        """

    def check_artifact(self, name: str, size: int) -> None:
        """Raise `DamagedError` unless the artifact is there, with this many bytes."""

    def artifact_path(self, name: str) -> Path | None:
        """None if the store is not on this machine."""

    def read_artifact(self, name: str, pages: Sequence[int]) -> Iterator[bytes]:
        """Each page's bytes, which are empty if the page cannot be read."""

    def unload(self, collection: str) -> None:
        """Free the memory and files held for a collection."""

    def close(self) -> None: ...


class Inspector(Reader, Protocol):
    """What describing, comparing and verifying an index need besides. It changes nothing."""

    @property
    def has_direct_readers(self) -> bool:
        """Whether other programs may read its collections, and so need whole payloads."""

    def collection_aliases(self) -> dict[str, str] | None:
        """The collection behind each group's alias, or None in a store without aliases."""

    def count(self, collection: str) -> int: ...

    def is_sealed(self, collection: str) -> bool:
        """Whether the collection has not been written to since `seal`."""

    def faults(self, collection: str, config: CollectionConfig) -> list[str]:
        """What is wrong with a finished collection's settings or indexes."""


class Writer(Inspector, Protocol):
    """All that a loader needs."""

    def opener(self) -> Callable[[], "Writer"]:
        """Opens this store again, in any process that it is pickled to. It may hold the key."""

    def lock(self) -> AbstractContextManager[Callable[[], None]]:
        """Become the only writer. Yields a check that raises if the lock has been lost."""

    def lock_corrections(self) -> AbstractContextManager[object]:
        """Wait to be the only one who records decisions. An ingest does not hold this lock."""

    def write(self, key: str, record: Json) -> None:
        """Replace a record, atomically and durably."""

    def erase(self, key: str) -> None: ...

    def point_collection_aliases(self, collections: Mapping[str, str | None]) -> None:
        """Aim each group's stable alias at a collection; None removes the alias."""

    def usual_layout(self) -> Layout:
        """For a new index. On a cluster it survives the loss of a node. It needs the lock."""

    def collection_name(self, suffix: str) -> str: ...

    def free_bytes(self) -> float:
        """Infinite on a server, which watches its own disk."""

    def create(self, collection: str, config: CollectionConfig) -> None: ...

    def clone(self, source: str, collection: str) -> bool:
        """Create a collection as a copy of another, or return False if that cannot be done here."""

    def upsert(self, collection: str, points: Sequence[Point]) -> None:
        """Write points. They survive a crash once this returns."""

    def delete(self, collection: str, ids: Sequence[int]) -> None: ...

    def finish(self, collection: str, config: CollectionConfig) -> None:
        """Build the graph and indexes, and wait. Until then `find` may be slow."""

    def seal(self, collection: str) -> None:
        """Record what a finished and verified collection consists of, for `check`."""

    def write_artifact(self, name: str, file: BinaryIO, layout: Layout) -> None: ...

    def drop(self, collection: str) -> None:
        """Remove a collection, or an artifact."""
