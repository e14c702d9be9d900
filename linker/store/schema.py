"""The points of a collection: their ids, payloads and index settings. See docs/direct-read.md."""

import hashlib
from dataclasses import dataclass, field, fields

# Keyword indexes, and whether the graph gets extra links for searches filtered on each.
INDEXED_FIELDS = {
    "norm": False,
    "cui": False,
    "keys": False,
    "annotated_by": False,
    "lang": False,
    "langs": True,
}

GRAPH_LINKS = 16
GRAPH_BUILD_BEAM = 100
SEARCH_BEAM = 192
"""At 1.8 million points, 128 leaves recall@20 under 0.98 with a filter."""
OVERSAMPLING = 2.0
"""int8 misorders near ties, so twice the wanted points are rescored with the stored vectors."""
INDEXING_THRESHOLD_KB = 10_000
SEGMENT_LIMIT_KB = 16_000_000
EXACT_SEARCH_POINTS = 50_000
"""A collection up to this size is scanned: as fast, and the same answer in every store."""


def point_id(group: str, norm: str, cui: str) -> int:
    digest = hashlib.blake2b(f"{group}\0{norm}\0{cui}".encode(), digest_size=8).digest()
    return int.from_bytes(digest) >> 1


def graph_faults(points: int, indexed: int, dim: int, segments: int) -> list[str]:
    """Small segments never get a graph, so each may hold some unindexed points."""
    allowed = segments * INDEXING_THRESHOLD_KB * 1024 // (2 * dim)
    return [f"only {indexed} of {points} points are in the graph"] * (points - indexed > allowed)


def index_faults(indexed_fields: set[str]) -> list[str]:
    return [f"no index on {name}" for name in INDEXED_FIELDS if name not in indexed_fields]


@dataclass(slots=True, weakref_slot=True)
class Entry:
    """One normalised name of one concept: the part of a payload that linking reads."""

    cui: str
    norm: str
    lang: str
    names: list[str]
    langs: list[str] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)
    order: int = 0
    listed: int = 0
    is_preferred: bool = False
    counts: dict[str, int] = field(default_factory=dict)
    concept_listed: int = 0
    concept_counts: dict[str, int] = field(default_factory=dict)
    preferred: dict[str, str] = field(default_factory=dict)
    semantic_types: list[str] = field(default_factory=list)
    codes: dict[str, list[str]] = field(default_factory=dict)


ENTRY_FIELDS = [f.name for f in fields(Entry)]
