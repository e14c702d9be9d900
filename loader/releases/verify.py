"""Checking that a collection is whole, indexed and searchable, and that an artifact is whole."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from linker.errors import REPAIR, StoreError, UnavailableError
from linker.index.artifacts import Artifact
from linker.index.manifest import Collection
from linker.index.schema import FILTER_FIELDS
from linker.store.protocol import PAGE_BYTES, CollectionConfig, Inspector, Point, Reader
from linker.types import Vectors
from loader.releases.contents import Contents

LEAST_RECALL = 0.9
_SAMPLE = 32
_NEIGHBOURS = 20
_BROAD_FIELDS = ("lang", "langs", *FILTER_FIELDS)
"""One value of these may match most of a collection, which is too much to fetch."""


@dataclass(frozen=True)
class CollectionCheck:
    collection: str
    points: int
    recall: float | None
    faults: list[str]


def is_unit(vector: Vectors) -> bool:
    return bool(abs(float(vector @ vector) - 1) < 0.01)


def check_collection(
    store: Inspector, collection: Collection, config: CollectionConfig
) -> CollectionCheck:
    name = collection.name
    try:
        store.check(name, collection.points)
        contents = Contents.stored(store, name)
        faults = store.faults(name, config)
        if (count := store.count(name)) != collection.points:
            faults.append(f"it has {count} points, not {collection.points}")
        elif contents.digest_of_ids() != collection.ids:
            faults.append("its points are not the ones that were ingested")
        # Ids are hashes, so the lowest are a random sample.
        ids = contents.pairs["id"][:_SAMPLE].tolist()
        sample = store.fetch(name, ids, list(config.indexed), vectors=True) if ids else []
        faults += [
            f"its index on {field} misses points"
            for field in config.indexed
            if field not in _BROAD_FIELDS and not _finds(store, name, field, sample)
        ]
        vectors = np.array([point.vector for point in sample])
        if not all(map(is_unit, vectors)):
            faults.append("some of its vectors are damaged")
        recall = None if faults else _recall(store, name, vectors)
    except UnavailableError:
        raise
    except StoreError as error:
        return CollectionCheck(
            name, collection.points, None, [str(error).removesuffix(f"; {REPAIR}")]
        )
    if recall is not None and recall < LEAST_RECALL:
        faults.append(f"its sampled recall is {recall:.2f}, under {LEAST_RECALL}")
    return CollectionCheck(name, collection.points, recall, faults)


def check_artifact(store: Reader, artifact: Artifact) -> CollectionCheck:
    """Its pages are counted as its points."""
    faults = []
    try:
        artifact.verify(store)
    except UnavailableError:
        raise
    except StoreError as error:
        faults.append(str(error).removesuffix(f"; {REPAIR}"))
    return CollectionCheck(artifact.name, -(-artifact.size // PAGE_BYTES), None, faults)


def _finds(store: Inspector, name: str, field: str, sample: Sequence[Point]) -> bool:
    held = {point.id: np.ravel(point.payload[field]) for point in sample if field in point.payload}
    matches = store.find(name, field, [str(values[0]) for values in held.values()], [])
    return {point.id for point in matches}.issuperset(held)


def _recall(store: Inspector, name: str, vectors: Vectors) -> float:
    """Of the true nearest neighbours, the share that the graph finds or ties with."""
    truth = store.search(name, vectors, _NEIGHBOURS, exact=True)
    approximate = store.search(name, vectors, _NEIGHBOURS)
    good = sum(
        score >= best[-1][1] - 1e-4
        for best, hits in zip(truth, approximate, strict=True)
        for _, score in hits
    )
    return good / sum(map(len, truth))
