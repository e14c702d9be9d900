"""Vector search, and the vectors of queries."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from linker.index.name_table import NORM_MARK
from linker.index.release import Release
from linker.retrieval.branches import Branches
from linker.retrieval.candidates import Found, Hits, Route
from linker.store.protocol import Scored, Where
from linker.types import Floats, Ints, Vectors

_NAMES_PER_CONCEPT = 3
_LEAN_NAMES = 100
_DEEPEST_SEARCH = 5000
_SCORED = np.dtype([("id", "i8"), ("cosine", "f8")])


def query_vectors(
    release: Release, norms: Sequence[tuple[str, str | None]], exact: bool
) -> list[Vectors]:
    """For pairs of a normal form and the group in which it is searched for.

    The normal form is the encoder's input, so a name that has it has the query's own vector.
    """
    table, vectors = release.table, dict[str, Vectors]()
    places, rows = table.rows_of_keys(NORM_MARK + norm for norm, _ in norms)
    stored: dict[str, dict[str, int]] = {}
    for place, at, id_ in zip(places, table.group_of(rows), table.ids(rows).tolist(), strict=True):
        norm, group = norms[place]
        if group in (None, table.groups[at]):
            stored.setdefault(table.groups[at], {})[norm] = id_
    for group, ids in stored.items():
        found = release.vectors(group, list(ids.values()))
        vectors |= {norm: found[id_] for norm, id_ in ids.items()}
    if missing := list(dict.fromkeys(norm for norm, _ in norms if norm not in vectors)):
        vectors |= zip(missing, map(np.copy, release.encode(missing, exact)), strict=True)
    return [vectors[norm] for norm, _ in norms]


def nearest_names(
    branches: Branches, group: str, vectors: Vectors, where: Where, concepts: int, lean: bool
) -> Hits:
    """A query whose nearest names belong to too few `concepts` is searched for again, deeper."""
    table, parts, rows = branches.release.table, [], np.arange(len(vectors))
    limit = max(concepts * _NAMES_PER_CONCEPT, _LEAN_NAMES if lean else 0)
    while len(rows):
        query, ids, cosines = _columns(branches.search(group, vectors[rows], limit, where, lean))
        names = table.rows_of_ids(ids)
        deeper = np.bincount(query, minlength=len(rows)) == limit
        spanned = np.sort(table.facts(names[deeper[query]])["concept"].reshape(-1, limit))
        too_few = np.count_nonzero(np.diff(spanned), axis=1) + 1 < concepts
        deeper[deeper] = too_few & (limit < _DEEPEST_SEARCH)
        parts.append(
            Hits.of(rows[query], names, cosines, Found.SEARCH, Route.VECTOR).take(~deeper[query])
        )
        rows, limit = rows[deeper], limit * 3
    return Hits.join(parts)


def cosines_to(release: Release, vectors: Vectors, names: Ints) -> Floats:
    """Of each vector to the name whose row of the name table stands beside it."""
    table, cosines = release.table, np.empty(len(names))
    groups, ids = table.group_of(names), table.ids(names)
    for at in np.unique(groups).tolist():
        pairs = np.flatnonzero(groups == at)
        stored = release.vectors(table.groups[at], list(set(wanted := ids[pairs].tolist())))
        cosines[pairs] = np.einsum("ij,ij->i", vectors[pairs], [stored[i] for i in wanted])
    return _rounded(cosines)


def _columns(found: Sequence[Scored]) -> tuple[Ints, Ints, Floats]:
    pairs = np.fromiter(chain.from_iterable(found), _SCORED)
    query = np.repeat(np.arange(len(found)), list(map(len, found)))
    return query, pairs["id"], _rounded(pairs["cosine"])


def _rounded(cosines: Floats) -> Floats:
    """Vectors are stored as float16, so further digits are noise and can pass 1."""
    return np.minimum(cosines.round(5), 1.0)
