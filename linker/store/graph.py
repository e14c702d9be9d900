"""The settings of the search graph in both stores, and the check that a collection has them."""

from collections.abc import Container
from typing import NamedTuple

from linker.store.protocol import CollectionConfig, Where


class SearchBeams(NamedTuple):
    """How many candidates a search keeps as it walks the graph. Mode best searches `fast`."""

    fast: int
    full: int


LINKS = 16
SERVER_BUILD_BEAM = 100
SERVER_BEAMS = SearchBeams(100, 192)
"""The docs tell direct readers to use the full beam, so a server's graph must suit it."""
FOLDER_BEAMS = SearchBeams(192, 448)
"""The loader's cores build a folder's graph, so it is built cheaply and searched more widely."""
_LEAST_BUILD_BEAM, _LEAST_BEAM_POINTS = 48, 200_000
OVERSAMPLING = 2.0
"""int8 misorders near ties, so twice the wanted points are rescored with the stored vectors."""
INDEXING_THRESHOLD_KB = 10_000
SEGMENT_LIMIT_KB = 16_000_000


def folder_build_beam(points: int) -> int:
    """Recall falls as a graph grows, so the beam doubles for sixteen times the points."""
    growth = max(points / _LEAST_BEAM_POINTS, 1) ** 0.25
    return min(int(_LEAST_BUILD_BEAM * growth), SERVER_BUILD_BEAM)


def beam(beams: SearchBeams, limit: int, fast: bool) -> tuple[int, float]:
    """The width of a search in the graph, and its oversampling."""
    return (max(beams.fast, limit), 1.0) if fast else (beams.full, OVERSAMPLING)


def graph_faults(points: int, indexed: int, dim: int, segments: int) -> list[str]:
    """Small segments never get a graph, so each may hold some unindexed points."""
    if points - indexed <= segments * INDEXING_THRESHOLD_KB * 1024 // (2 * dim):
        return []
    return [f"only {indexed} of {points} points are in the graph"]


def index_faults(config: CollectionConfig, indexed_fields: Container[str]) -> list[str]:
    return [f"no index on {field}" for field in config.indexed if field not in indexed_fields]


def needs_acorn(where: Where | None) -> bool:
    """The graph has links for languages only. For other filters, ACORN looks two steps ahead."""
    return any(field != "langs" for field in where or ())
