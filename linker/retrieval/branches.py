"""Vector search within a branch of the hierarchy, of which the stores' filters know nothing."""

from functools import lru_cache, partial
from math import ceil

import numpy as np

from linker.index.name_table import UNDER
from linker.index.release import Release
from linker.store.protocol import Scored, Where
from linker.types import Flags, Ints, Vectors

MOST_SCANNED = 20_000
"""A branch with up to so many names in a group is scanned, and a larger one is searched for."""
_DEEPEST_SEARCH = 20_000
_HITS_AT_ONCE = 500_000


class Branches:
    """The vectors of the last few small branches stay in memory."""

    def __init__(self, release: Release) -> None:
        self.release = release
        self._vectors = lru_cache(4)(partial(_stored_vectors, release))

    def search(
        self, group: str, vectors: Vectors, limit: int, where: Where, lean: bool = False
    ) -> list[Scored]:
        """As `Release.search`, for a filter that may have the field `UNDER`."""
        if UNDER not in where:
            return self.release.search(group, vectors, limit, where, lean)
        table = self.release.table
        passing, rows = np.asarray(table.passing(where)), table.rows_of_group(group)
        kept = rows[passing[rows]]
        if not len(kept):
            return [[] for _ in vectors]
        if len(kept) <= MOST_SCANNED:
            return self._scan(group, vectors, limit, table.ids(kept))
        rest = {field: values for field, values in where.items() if field != UNDER}
        depth = ceil(limit * len(rows) / len(kept))
        return self._sift(group, vectors, limit, rest, passing, depth)

    def _scan(self, group: str, vectors: Vectors, limit: int, ids: Ints) -> list[Scored]:
        cosines = vectors @ self._vectors(group, ids.tobytes()).T
        nearest = np.argsort(-cosines, axis=1, kind="stable")[:, :limit]
        return [
            list(zip(ids[places].tolist(), own[places].tolist(), strict=True))
            for own, places in zip(cosines, nearest, strict=True)
        ]

    def _sift(
        self, group: str, vectors: Vectors, limit: int, where: Where, passing: Flags, depth: int
    ) -> list[Scored]:
        """Keep the hits that pass, and search deeper for a query that has too few of them."""
        depth, table, found = min(depth, _DEEPEST_SEARCH), self.release.table, []
        for some in np.array_split(vectors, ceil(len(vectors) * depth / _HITS_AT_ONCE)):
            for vector, hits in zip(
                some, self.release.search(group, some, depth, where), strict=True
            ):
                keep = passing[table.rows_of_ids(np.array([id_ for id_, _ in hits], np.int64))]
                own = [hits[at] for at in np.flatnonzero(keep)[:limit].tolist()]
                if len(own) < limit and len(hits) == depth < _DEEPEST_SEARCH:
                    (own,) = self._sift(group, vector[None], limit, where, passing, 4 * depth)
                found.append(own)
        return found


def _stored_vectors(release: Release, group: str, packed_ids: bytes) -> Vectors:
    ids = np.frombuffer(packed_ids, np.int64).tolist()
    stored = release.vectors(group, ids)
    return np.array([stored[id_] for id_ in ids], np.float32)
