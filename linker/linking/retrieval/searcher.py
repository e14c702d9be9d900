"""Running the searches for a batch, and merging what they find with look-up's matches."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from linker.index.filters import Filter
from linker.index.release import Release
from linker.index.runs import Runs
from linker.index.terms import Heading
from linker.linking.retrieval.branches import Branches
from linker.linking.retrieval.candidates import Candidates, HitKind, Hits, Matches
from linker.linking.retrieval.lexicon import Lexicon, Word
from linker.linking.retrieval.official import without_overruled_history
from linker.linking.retrieval.products import with_same_products
from linker.linking.retrieval.spellings import names_spelt_alike
from linker.linking.retrieval.vectors import cosines_to, nearest_names, query_vectors
from linker.system.caches import SharedCache
from linker.types import Floats, Ints, Mode, Vectors

CACHED_SEARCHES = 16_384
_BEYOND_THE_LAST = 0.2
"""A name that the vector search missed is taken to be this much farther than its last hit."""
_HIT = np.dtype([("name", "i4"), ("cosine", "f8"), ("routes", "i1")])


class _Search(NamedTuple):
    """All that the searches depend on. The mention's context is no part of it."""

    norm: str
    group: str | None
    lang: str | None
    words: tuple[Word, ...]
    concepts: int
    only: Filter


class Searcher:
    """Its caches are valid for one release.

    In mode best it may encode with a quantised model, looks at fewer vectors, and also searches by
    spelling.
    """

    def __init__(self, release: Release, mode: Mode) -> None:
        self.release = release
        self._is_best = mode == "best"
        self.lexicon = Lexicon(release) if self._is_best else None
        self._branches = Branches(release)
        self._vectors = SharedCache[tuple[str, str | None], Vectors](CACHED_SEARCHES)
        self._hits = SharedCache[_Search, bytes](CACHED_SEARCHES)

    def search(self, matches: Matches, concepts: int, only: Filter) -> Candidates:
        """Each query gets at least this many `concepts`, if the release has them."""
        queries, table = matches.queries, self.release.table
        rows = np.flatnonzero(~matches.settled)
        asked = [queries[row] for row in rows.tolist()]
        read = self.lexicon.read(asked) if self.lexicon else [()] * len(asked)
        searches = [
            _Search(query.meaning, query.group, query.only_lang, words, concepts, only)
            for query, words in zip(asked, read, strict=True)
        ]
        searched = self._cached_hits(searches)
        searched = searched._replace(query=rows[searched.query])
        hits = _merged(Hits.join([matches.hits, searched]))
        if self._is_best:
            hits = self._without_groupings(with_same_products(table, queries, hits))
            hits = without_overruled_history(self.release, queries, hits)
        facts = table.facts(hits.name)
        similarity = _estimated(hits, table.group_of(hits.name), (len(queries), len(table.groups)))
        # The last key sorts first. The fact `place` breaks ties, so that every run agrees.
        order = np.lexsort(
            (facts["place"], -similarity, hits.kind != HitKind.EXACT, hits.short_form, hits.query)
        )
        of_row = dict(zip(rows.tolist(), read, strict=True))
        words = [of_row.get(row, ()) for row in range(len(queries))]
        columns = hits.take(order), similarity[order], facts.take(order)
        return Candidates(table, queries, words, matches.settled, *columns, self._headings)

    def cosines(self, norms: Sequence[tuple[str, str | None]], names: Ints) -> Floats:
        """Of each normal form, given with its query's group, to one row of the name table."""
        return cosines_to(self.release, self._encoded(norms), names)

    def _without_groupings(self, hits: Hits) -> Hits:
        """Drop the grouping terms, such as `Headaches`, of a query that matches an event."""
        if not self.release.terms.groupings:
            return hits
        is_grouping = np.isin(self.release.table.facts(hits.name)["concept"], self._groupings)
        has_event = np.isin(hits.query, hits.query[~is_grouping & (hits.kind <= HitKind.VARIANT)])
        return hits.take(~(is_grouping & has_event))

    @cached_property
    def _groupings(self) -> Ints:
        return self.release.table.concept_numbers(self.release.terms.groupings)

    @cached_property
    def _headings(self) -> NDArray[np.int8] | None:
        terms = self.release.terms
        if not (known := dict.fromkeys(terms.groupings, Heading.GROUPING) | terms.headings):
            return None
        headings = np.zeros(len(self.release.table), np.int8)
        for kind in Heading:
            cuis = (cui for cui, heading in known.items() if heading == kind)
            headings[self.release.table.concept_numbers(cuis)] = kind
        return headings

    def _encoded(self, norms: Sequence[tuple[str, str | None]]) -> Vectors:
        encode = partial(query_vectors, self.release, exact=not self._is_best)
        known = self._vectors.get(norms, encode)
        return np.array([known[norm] for norm in norms])

    def _cached_hits(self, searches: Sequence[_Search]) -> Hits:
        known = self._hits.get(searches, self._run)
        packed = [known[search] for search in searches]
        hits = np.frombuffer(b"".join(packed), _HIT)
        sizes = np.fromiter(map(len, packed), np.int64) // _HIT.itemsize
        names = hits["name"].astype(np.int64)
        return Hits.of(Runs(sizes).owner, names, hits["cosine"], HitKind.SEARCH, hits["routes"])

    def _run(self, searches: Sequence[_Search]) -> Iterator[bytes]:
        """Each search's hits, packed for the cache. All have the same `concepts` and filter."""
        release, concepts, only = self.release, searches[0].concepts, searches[0].only
        batches: dict[tuple[str, str | None], list[int]] = {}
        for row, search in enumerate(searches):
            for group in release.groups:
                if search.group in (None, group):
                    batches.setdefault((group, search.lang), []).append(row)
        searched = sorted({row for batch in batches.values() for row in batch})
        encoded, parts = self._encoded([searches[row][:2] for row in searched]), []
        for (group, lang), batch in batches.items():
            vectors, where = encoded[np.searchsorted(searched, batch)], only.where(lang)
            near = nearest_names(self._branches, group, vectors, where, concepts, self._is_best)
            words = [searches[row].words for row in batch]
            alike = names_spelt_alike(release.table, group, words, where)
            parts += [part._replace(query=np.take(batch, part.query)) for part in (near, alike)]
        hits = Hits.join(parts)
        order, packed = np.argsort(hits.query, kind="stable"), np.empty(len(hits.name), _HIT)
        for field in ("name", "cosine", "routes"):
            packed[field] = getattr(hits, field)[order]
        offsets = Runs.of(hits.query, len(searches)).offsets.tolist()
        return (packed[start:end].tobytes() for start, end in pairwise(offsets))


def _merged(hits: Hits) -> Hits:
    """A query has each name once, as it was first found, with all its routes and any cosine."""
    first = hits.first_of_equal()
    again = np.flatnonzero(first != np.arange(len(first)))
    np.bitwise_or.at(hits.routes, first[again], hits.routes[again])
    np.fmax.at(hits.cosine, first[again], hits.cosine[again])
    return hits.take(first == np.arange(len(first)))


def _estimated(hits: Hits, group: Ints, shape: tuple[int, int]) -> Floats:
    """The hits' cosines, with estimates for those that were not measured."""
    measured = ~np.isnan(hits.cosine)
    last = np.ones(shape).ravel()
    search = np.ravel_multi_index((hits.query, group), shape)
    np.minimum.at(last, search[measured], hits.cosine[measured])
    beyond: Floats = last - _BEYOND_THE_LAST * (1 - last)
    return np.where(measured, hits.cosine, beyond[search])
