"""Vector search, and the vectors of queries."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from linker.index.release import Release
from linker.linking.retrieval.branches import Branches
from linker.linking.retrieval.candidates import HitKind, Hits, Route
from linker.store.protocol import Scored, Where
from linker.types import Floats, Ints, Vectors

_NAMES_PER_CONCEPT = 3
_FEWEST_NAMES_IF_FAST = 100
_DEEPEST_SEARCH = 5000
_SCORED = np.dtype([("id", "i8"), ("cosine", "f8")])


def query_vectors(
    release: Release, norms: Sequence[tuple[str, str | None]], exact: bool
) -> list[Vectors]:
    """For pairs of a normal form and the group in which it is searched for.

    The normal form is the encoder's input, so the stored vector of a name with that form is reused.
    """
    table, vectors = release.table, dict[str, Vectors]()
    places, rows = table.rows_of_norms(norm for norm, _ in norms)
    stored: dict[str, dict[str, int]] = {}
    groups = [table.groups[number] for number in table.group_of(rows)]
    for place, group, id_ in zip(places, groups, table.ids(rows).tolist(), strict=True):
        norm, wanted_group = norms[place]
        if wanted_group in (None, group):
            stored.setdefault(group, {})[norm] = id_
    for group, ids in stored.items():
        by_id = release.vectors(group, list(ids.values()))
        vectors |= {norm: by_id[id_] for norm, id_ in ids.items()}
    if missing := list(dict.fromkeys(norm for norm, _ in norms if norm not in vectors)):
        vectors |= zip(missing, map(np.copy, release.encode(missing, exact)), strict=True)
    return [vectors[norm] for norm, _ in norms]


def nearest_names(
    branches: Branches, group: str, vectors: Vectors, where: Where, concepts: int, fast: bool
) -> Hits:
    """A query whose nearest names belong to too few `concepts` is searched for again, deeper."""
    table, parts, rows = branches.release.table, [], np.arange(len(vectors))
    limit = max(concepts * _NAMES_PER_CONCEPT, _FEWEST_NAMES_IF_FAST if fast else 0)
    while len(rows):
        query, ids, cosines = _columns(branches.search(group, vectors[rows], limit, where, fast))
        names = table.rows_of_ids(ids)
        deeper = np.bincount(query, minlength=len(rows)) == limit
        spanned = np.sort(table.facts(names[deeper[query]])["concept"].reshape(-1, limit))
        too_few = np.count_nonzero(np.diff(spanned), axis=1) + 1 < concepts
        deeper[deeper] = too_few & (limit < _DEEPEST_SEARCH)
        hits = Hits.of(rows[query], names, cosines, HitKind.SEARCH, Route.VECTOR)
        parts.append(hits.take(~deeper[query]))
        rows, limit = rows[deeper], limit * 3
    return Hits.join(parts)


def cosines_to(release: Release, vectors: Vectors, names: Ints) -> Floats:
    """The cosine of each vector to the name at the same place in `names`."""
    return _rounded(np.einsum("ij,ij->i", vectors, release.vectors_of_rows(names)).astype(float))


def _columns(results: Sequence[Scored]) -> tuple[Ints, Ints, Floats]:
    pairs = np.fromiter(chain.from_iterable(results), _SCORED)
    query = np.repeat(np.arange(len(results)), list(map(len, results)))
    return query, pairs["id"], _rounded(pairs["cosine"])


def _rounded(cosines: Floats) -> Floats:
    """Vectors are stored as float16, so further digits are noise and can pass 1."""
    return np.minimum(cosines.round(5), 1.0)
