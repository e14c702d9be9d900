"""Candidate names for a batch of mentions: look-up first, then vector search."""

from collections import OrderedDict
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from linker.encoder import Encoder
from linker.store.base import Point, Scored, Store
from linker.store.manifest import Manifest
from linker.store.schema import ENTRY_FIELDS, EXACT_SEARCH_POINTS, Entry
from linker.text.likeness import SOUND_MARK
from linker.types import Match, Vectors

CACHED_QUERIES = 4096
_NAMES_PER_CONCEPT = 3
_DEEPEST_SEARCH = 5000


class Query(NamedTuple):
    """Everything that retrieval depends on, and so the cache key. Context is no part of it."""

    norm: str
    keys: tuple[str, ...]
    group: str | None
    lang: str | None
    concepts: int


class Hit(NamedTuple):
    entry: Entry
    group: str
    similarity: float
    match: Match


_LookedUp = dict[tuple[str, str, str], list[Point]]


class Retriever:
    def __init__(self, store: Store, manifest: Manifest, encoder: Encoder) -> None:
        self._store = store
        self._groups = manifest.groups
        self._encoder = encoder
        self._cache: OrderedDict[Query, list[Hit]] = OrderedDict()
        self._entries: WeakValueDictionary[int, Entry] = WeakValueDictionary()

    def retrieve(self, queries: Iterable[Query]) -> dict[Query, list[Hit]]:
        """Each query's names, most similar first. They span `concepts` CUIs if the index does."""
        wanted = list(dict.fromkeys(queries))
        found = {query: self._cache.pop(query, []) for query in wanted}
        if new := [query for query in wanted if not found[query] and self._scope(query)]:
            found |= self._retrieve_new(new)
        self._cache.update(found)
        while len(self._cache) > CACHED_QUERIES:
            self._cache.popitem(last=False)
        return found

    def _scope(self, query: Query) -> list[str]:
        return [group for group in self._groups if query.group in (None, group)]

    def _retrieve_new(self, queries: Sequence[Query]) -> dict[Query, list[Hit]]:
        looked_up = self._look_up(queries)
        vectors = self._vectors(queries, looked_up)
        hits: dict[Query, dict[int, Hit]] = {query: {} for query in queries}
        batches: dict[tuple[str, str | None, int], list[Query]] = {}
        for query in queries:
            for group in self._scope(query):
                batches.setdefault((group, query.lang, query.concepts), []).append(query)
                hits[query] |= self._matches(query, group, looked_up, vectors[query.norm])
        for (group, lang, concepts), batch in batches.items():
            matrix = np.array([vectors[query.norm] for query in batch])
            for query, near in zip(batch, self._search(group, matrix, lang, concepts), strict=True):
                hits[query] = near | hits[query]
        return {query: sorted(found.values(), key=_order) for query, found in hits.items()}

    def _look_up(self, queries: Sequence[Query]) -> _LookedUp:
        """Points by group, field and value."""
        found: _LookedUp = {}
        for group, collection in self._groups.items():
            here = [query for query in queries if query.group in (None, group)]
            wanted = {"norm": {q.norm for q in here}, "keys": {k for q in here for k in q.keys}}
            for field, values in wanted.items():
                if not values:
                    continue
                for point in self._store.find(
                    collection.name, field, list(values), ENTRY_FIELDS, True
                ):
                    for value in (
                        point.payload["keys"] if field == "keys" else [point.payload[field]]
                    ):
                        found.setdefault((group, field, value), []).append(point)
        return found

    def _vectors(self, queries: Sequence[Query], looked_up: _LookedUp) -> dict[str, Vectors]:
        """The normal form is the encoder's input, so an exact hit's vector is the mention's own."""
        vectors = {
            norm: points[0].vector
            for (_, field, norm), points in looked_up.items()
            if field == "norm" and points[0].vector is not None
        }
        if missing := list(dict.fromkeys(q.norm for q in queries if q.norm not in vectors)):
            vectors |= zip(missing, self._encoder.encode(missing), strict=True)
        return vectors

    def _matches(
        self, query: Query, group: str, looked_up: _LookedUp, vector: Vectors
    ) -> dict[int, Hit]:
        hits = {}
        # A sound key comes last, so going backwards lets a real match replace its suggestion.
        for key in reversed(query.keys):
            match: Match = "search" if key.startswith(SOUND_MARK) else "variant"
            for point in looked_up.get((group, "keys", key), ()):
                similarity = _rounded(float(vector @ np.asarray(point.vector)))
                hits[point.id] = Hit(self._entry(point), group, similarity, match)
        for point in looked_up.get((group, "norm", query.norm), ()):
            hits[point.id] = Hit(self._entry(point), group, 1.0, "exact")
        return {
            i: hit for i, hit in hits.items() if not query.lang or query.lang in hit.entry.langs
        }

    def _search(
        self, group: str, vectors: Vectors, lang: str | None, concepts: int
    ) -> list[dict[int, Hit]]:
        """Search deeper wherever the nearest names belong to too few concepts."""
        collection = self._groups[group]
        exact = collection.points <= EXACT_SEARCH_POINTS
        results: list[dict[int, Hit]] = [{} for _ in vectors]
        short, limit = list(range(len(vectors))), concepts * _NAMES_PER_CONCEPT
        while short:
            nearest = self._store.search(collection.name, vectors[short], limit, lang, exact)
            entries = self._fetch(collection.name, nearest)
            for row, scored in zip(short, nearest, strict=True):
                results[row] = {
                    i: Hit(entries[i], group, _rounded(score), "search") for i, score in scored
                }
            short = [
                row
                for row in short
                if len(results[row]) == limit < _DEEPEST_SEARCH
                and len({hit.entry.cui for hit in results[row].values()}) < concepts
            ]
            limit *= 3
        return results

    def _fetch(self, collection: str, nearest: Sequence[Scored]) -> dict[int, Entry]:
        """Neighbourhoods overlap, so each payload is read once, apart from the search."""
        ids = {i for scored in nearest for i, _ in scored}
        entries = {i: entry for i in ids if (entry := self._entries.get(i))}
        if missing := sorted(ids - entries.keys()):
            entries |= {
                p.id: self._entry(p) for p in self._store.fetch(collection, missing, ENTRY_FIELDS)
            }
        return entries

    def _entry(self, point: Point) -> Entry:
        return self._entries.setdefault(point.id, Entry(**point.payload))


def _rounded(cosine: float) -> float:
    """Vectors are stored as float16, so further digits are noise and can pass 1."""
    return min(round(cosine, 5), 1.0)


def _order(hit: Hit) -> tuple[bool, float, str, int, str]:
    return hit.match != "exact", -hit.similarity, hit.entry.norm, hit.entry.order, hit.group
