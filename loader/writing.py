"""The steps that write one collection. Each can be sent to a worker that has the store open."""

from collections.abc import Sequence

from linker.store.base import Layout, Point, Store
from linker.store.manifest import Collection
from linker.types import Vectors
from loader import verify
from loader.staging import StagedPoint


def create(store: Store, name: str, dim: int, layout: Layout) -> None:
    store.create(name, dim, layout)


def copy(store: Store, source: str, name: str, without: Sequence[int]) -> bool:
    """False if the store has no cheap way to copy."""
    if not store.clone(source, name):
        return False
    store.delete(name, without)
    return True


def upsert(store: Store, name: str, points: Sequence[StagedPoint], vectors: Vectors) -> None:
    store.upsert(name, [Point(p.id, p.payload(), v) for p, v in zip(points, vectors, strict=True)])


def finish(store: Store, collection: Collection, dim: int) -> list[str]:
    """Index and verify. Returns the faults found."""
    store.finish(collection.name)
    faults = verify.check(store, collection, dim).faults
    store.release(collection.name)
    return faults
