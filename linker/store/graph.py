"""The settings of the search graph in both stores, and the check that a collection has them."""

from collections.abc import Container
from typing import NamedTuple

from linker.store.protocol import CollectionConfig, Where


class Beams(NamedTuple):
    """How many points are kept in view while a graph is built, and while it is searched."""

    building: int
    searching: int


LINKS = 16
FOLDER_BEAMS = Beams(48, 448)
"""The loader's own cores build this graph, so it is a cheap one with a wide search."""
SERVER_BEAMS = Beams(100, 192)
"""Direct readers have been given this search beam, so the graph must suit it."""
OVERSAMPLING = 2.0
"""int8 misorders near ties, so twice the wanted points are rescored with the stored vectors."""
INDEXING_THRESHOLD_KB = 10_000
SEGMENT_LIMIT_KB = 16_000_000


def beam(beams: Beams, limit: int, lean: bool) -> tuple[int, float]:
    """The width of a search in the graph, and its oversampling."""
    return (limit, 1.0) if lean else (beams.searching, OVERSAMPLING)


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
