"""Vector search within a branch of the hierarchy, which the stores cannot filter by."""

from functools import lru_cache, partial
from math import ceil

import numpy as np

from linker.index.name_table import UNDER
from linker.index.release import Release
from linker.store.protocol import Scored, Where
from linker.types import Flags, Ints, Vectors

MOST_SCANNED = 20_000
"""A branch with up to this many names in a group is scanned. A larger one uses the graph."""
_DEEPEST_SEARCH = 20_000
_HITS_AT_ONCE = 500_000


class Branches:
    """The vectors of the last few small branches stay in memory."""

    def __init__(self, release: Release) -> None:
        self.release = release
        self._vectors = lru_cache(4)(partial(_stored_vectors, release))

    def search(
        self, group: str, vectors: Vectors, limit: int, where: Where, fast: bool
    ) -> list[Scored]:
        """As `Release.search`, for a filter that may have the field `UNDER`."""
        if UNDER not in where:
            return self.release.search(group, vectors, limit, where, fast)
        table = self.release.table
        passing, rows = np.asarray(table.passing(where)), table.rows_of_group(group)
        kept = rows[passing[rows]]
        if not len(kept):
            return [[] for _ in vectors]
        if len(kept) <= MOST_SCANNED:
            return self._scan(vectors, limit, kept)
        rest = {field: values for field, values in where.items() if field != UNDER}
        depth = ceil(limit * len(rows) / len(kept))
        return self._sift(group, vectors, limit, rest, passing, depth)

    def _scan(self, vectors: Vectors, limit: int, rows: Ints) -> list[Scored]:
        ids, cosines = self.release.table.ids(rows), vectors @ self._vectors(rows.tobytes()).T
        nearest = np.argsort(-cosines, axis=1, kind="stable")[:, :limit]
        return [
            list(zip(ids[places].tolist(), of_query[places].tolist(), strict=True))
            for of_query, places in zip(cosines, nearest, strict=True)
        ]

    def _sift(
        self, group: str, vectors: Vectors, limit: int, where: Where, passing: Flags, depth: int
    ) -> list[Scored]:
        """Keep the hits that pass, and search deeper for a query that has too few of them."""
        depth, table, results = min(depth, _DEEPEST_SEARCH), self.release.table, []
        for batch in np.array_split(vectors, ceil(len(vectors) * depth / _HITS_AT_ONCE)):
            searched = self.release.search(group, batch, depth, where)
            for vector, hits in zip(batch, searched, strict=True):
                passes = passing[table.rows_of_ids(np.array([id_ for id_, _ in hits], np.int64))]
                kept = [hits[place] for place in np.flatnonzero(passes)[:limit].tolist()]
                if len(kept) < limit and len(hits) == depth < _DEEPEST_SEARCH:
                    (kept,) = self._sift(group, vector[None], limit, where, passing, 4 * depth)
                results.append(kept)
        return results


def _stored_vectors(release: Release, packed_rows: bytes) -> Vectors:
    return np.array(release.vectors_of_rows(np.frombuffer(packed_rows, np.int64)), np.float32)
