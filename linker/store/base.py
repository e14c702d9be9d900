"""What both stores offer: small JSON records, collections of points, and one writer's lock."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from linker.types import Vectors

Json = dict[str, Any]
Scored = list[tuple[int, float]]


@dataclass(frozen=True, slots=True)
class Point:
    id: int
    payload: Json
    vector: Vectors | None = None


@dataclass(frozen=True)
class Layout:
    """How a server spreads a collection over its nodes."""

    shards: int = 1
    replicas: int = 1


class Store(Protocol):
    @property
    def location(self) -> str:
        """Safe to print."""

    @property
    def engine(self) -> str:
        """The storage format that this store reads and writes."""

    def opener(self) -> Callable[[], "Store"]:
        """Opens this store again, in any process that it is pickled to. It may hold the key."""

    def room(self) -> float:
        """Free bytes; infinite where they are not ours to watch."""

    def read(self, key: str) -> Json | None: ...

    def write(self, key: str, record: Json) -> None:
        """Replace a record, atomically and durably."""

    def erase(self, key: str) -> None: ...

    def records(self, kind: str) -> dict[str, Json]:
        """The records whose keys are `kind/NAME`, by name."""

    def lock(self) -> AbstractContextManager[Callable[[], None]]:
        """Become the only writer. Yields a check that raises if the lock has been lost."""

    def collection_name(self, suffix: str) -> str: ...

    def create(self, collection: str, dim: int, layout: Layout) -> None: ...

    def clone(self, source: str, collection: str) -> bool:
        """Create a collection as a copy of another, or return False if that is not cheap here."""

    def drop(self, collection: str) -> None: ...

    def upsert(self, collection: str, points: Sequence[Point]) -> None:
        """Write points. They survive a crash once this returns."""

    def delete(self, collection: str, ids: Sequence[int]) -> None: ...

    def finish(self, collection: str) -> None:
        """Build the graph and indexes, and wait. Until then `find` is quick on `norm` only."""

    def faults(self, collection: str, dim: int) -> list[str]:
        """What is wrong with a finished collection's settings or indexes."""

    def point_aliases(self, collections: Mapping[str, str | None]) -> None:
        """Aim each group's stable alias at a collection; None removes the alias."""

    def aliases(self) -> dict[str, str] | None:
        """The collection behind each group's alias, or None in a store without aliases."""

    def count(self, collection: str) -> int: ...

    def scan(self, collection: str, fields: Sequence[str]) -> Iterator[list[Point]]:
        """Every point, in pages, by ascending id."""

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

    def search(
        self,
        collection: str,
        queries: Vectors,
        limit: int,
        lang: str | None = None,
        exact: bool = False,
    ) -> list[Scored]:
        """For each query, the ids and cosines of the nearest points, nearest first."""

    def release(self, collection: str) -> None:
        """Let go of the memory and files held for a collection."""

    def close(self) -> None: ...
