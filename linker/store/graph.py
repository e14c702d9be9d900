"""The settings of the search graph in both stores, and the check that a collection has them."""

from collections.abc import Container

from linker.store.protocol import CollectionConfig, Where

LINKS = 16
BUILD_BEAM = 64
SEARCH_BEAM = 192
"""At 1.8 million points, 128 leaves recall@20 under 0.98 with a filter."""
OVERSAMPLING = 2.0
"""int8 misorders near ties, so twice the wanted points are rescored with the stored vectors."""
INDEXING_THRESHOLD_KB = 10_000
SEGMENT_LIMIT_KB = 16_000_000


def beam(limit: int, lean: bool) -> tuple[int, float]:
    """The width of a search in the graph, and its oversampling."""
    return (limit, 1.0) if lean else (SEARCH_BEAM, OVERSAMPLING)


def graph_faults(points: int, indexed: int, dim: int, segments: int) -> list[str]:
    """Small segments never get a graph, so each may hold some unindexed points."""
    if not dim:
        return []
    allowed = segments * INDEXING_THRESHOLD_KB * 1024 // (2 * dim)
    return [f"only {indexed} of {points} points are in the graph"] * (points - indexed > allowed)


def index_faults(config: CollectionConfig, found: Container[str]) -> list[str]:
    return [f"no index on {name}" for name in config.indexed if name not in found]


def is_unlinked(where: Where | None) -> bool:
    """The graph has links for languages only, so other filters must look two steps ahead."""
    return any(field != "langs" for field in where or ())
