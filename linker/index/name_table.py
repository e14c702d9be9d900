"""A release's name table: all that linking asks of a name, worked out once and found by row.

There is a row for each point of the groups' collections. The number in `NAME_TABLE` is the version
of what the columns mean, the output of the `linker.text` functions behind them included. A further
column or fact needs no new version.
"""

import threading
import zlib
from array import array
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import msgspec
import numpy as np
from cachetools import LRUCache, cachedmethod
from numpy.typing import NDArray

from linker.index.columns import ColumnFile, hashes_of
from linker.index.lexical import Entry
from linker.index.postings import Postings
from linker.index.runs import Runs
from linker.store.protocol import Where
from linker.text.stored.spelling import trigrams
from linker.text.stored.stems import family, headword
from linker.types import Flags, Ints

NAME_TABLE = "names2"
NORM_MARK = "\0"
"""Starts a normal form among the keys for look-up."""

UNDER = "under"
"""The field of a filter that keeps the descendants of some concepts. No store knows it."""

_CACHED_FILTERS = 16


class Facts(NamedTuple):
    """One row of integers. The facts lie side by side, since ranking reads them all together.

    A document is counted only if its source is not doubted. `place` orders names by normal form,
    and then as the sources do. `words` and `preferred_words` are rows of `NameTable.texts`.
    """

    id_low: int
    id_high: int
    sides_low: int
    sides_high: int
    concept: int
    place: int
    listed: int
    documents: int
    concept_listed: int
    concept_documents: int
    is_preferred: int
    is_ascii: int
    is_acronym: int
    marks: int
    words: int
    preferred_words: int
    preferred_length: int


class NameRecord(msgspec.Struct, array_like=True, gc=False):
    """`spellings` are the name as its sources write it, best first."""

    norm: str
    lang: str
    spellings: list[str]
    langs: Sequence[str] = ()


class ConceptRecord(msgspec.Struct, array_like=True, gc=False):
    """What a result shows of a concept."""

    cui: str
    preferred: dict[str, str]
    semantic_types: list[str]
    codes: dict[str, list[str]]
    term_types: dict[str, dict[str, str]]


class ConceptDetails(msgspec.Struct, gc=False):
    """What only a look-up of the concept shows, by source. A field that would be empty is None."""

    obsolete_codes: dict[str, list[str]] | None = None
    parents: dict[str, list[str]] | None = None
    children: dict[str, list[str]] | None = None


class Annotations(msgspec.Struct, gc=False):
    """Each of `uses` is a source, its document that gave the name, and the spelling there.

    Vocabularies list the first `listed_names` of the name's spellings.
    """

    uses: list[tuple[str, str, str]] = []
    listed_names: int = 0


class Fate(msgspec.Struct, gc=False):
    """What became of a retired concept: it has a `successor`, or at most `related` concepts."""

    cui: str
    successor: str | None = None
    related: list[str] = []


_NAME = msgspec.json.Decoder(NameRecord)
_CONCEPT = msgspec.json.Decoder(ConceptRecord)
_DETAILS = msgspec.json.Decoder(ConceptDetails)
_ANNOTATIONS = msgspec.json.Decoder(Annotations)
_FATE = msgspec.json.Decoder(Fate)
_ENTRY = msgspec.msgpack.Decoder(Entry)


class NameTable:
    """Names are found by row, and concepts by number. Threads may share the table.

    `texts` holds lists of words. For each word, `word_keys` holds what `keys_of_word` gives, and
    `word_concepts` the number of concepts that use it, or -1 for a function word.
    """

    def __init__(self, file: ColumnFile, lexicon: ColumnFile) -> None:
        self.file = file
        self.groups: list[str] = list(file.about["groups"])
        self._group_ends = np.cumsum(list(file.about["groups"].values()))
        self._fact_type = np.dtype([(name, "<i4") for name in file.about["facts"]])
        self._filter_values = {tuple(pair): n for n, pair in enumerate(file.about["filters"])}
        self._facts, self._filters = file.column("facts"), file.lists("filters")
        self._names, self._concepts = file.lists("names"), file.lists("concepts")
        self._by_id, self._by_key = file.hash_index("ids"), file.hash_index("keys")
        self._entries, self._by_headword = lexicon.lists("entries"), lexicon.hash_index("headwords")
        self.texts, self.word_keys = file.lists("texts"), file.lists("word_keys")
        self.word_concepts = file.column("word_concepts")
        self.spellings = Postings(file, "spellings", len(self))
        self.entry_spellings = Postings(lexicon, "entry_spellings", lexicon.about["entries"])
        self.concept_count = len(self._concepts.offsets.values) - 1
        self._passing: LRUCache[Any, Flags] = LRUCache(_CACHED_FILTERS)
        self._branches: LRUCache[Any, Flags] = LRUCache(_CACHED_FILTERS)
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._facts.values)

    def rows_of_ids(self, ids: Ints) -> Ints:
        return self._by_id.find(ids)[1]

    def rows_of_keys(self, keys: Iterable[str]) -> tuple[Ints, Ints]:
        """Pairs of a place in `keys` and a row that has the key."""
        return self._by_key.find(hashes_of(keys))

    def rows_of_norms(self, norms: Iterable[str]) -> tuple[Ints, Ints]:
        """Pairs of a place in `norms` and a row that has the normal form."""
        return self.rows_of_keys(NORM_MARK + norm for norm in norms)

    def facts(self, rows: Ints) -> NDArray[np.void]:
        """An array with the fields of `Facts`."""
        return self._facts.take(rows).view(self._fact_type)[:, 0]

    def is_alias(self, rows: Ints) -> Flags:
        """Whether only a table of aliases gives each name."""
        if "aliases" not in self.file.about:
            return np.zeros(len(rows), bool)
        aliases = self.file.column("aliases").whole()
        nearest = np.searchsorted(aliases, rows).clip(max=len(aliases) - 1)
        return np.asarray(aliases[nearest] == rows)

    def ids(self, rows: Ints) -> Ints:
        return whole_fact(self.facts(rows), "id")

    def group_of(self, rows: Ints) -> Ints:
        """Places in `groups`."""
        return np.searchsorted(self._group_ends, rows, side="right")

    def rows_of_group(self, group: str) -> Ints:
        end = self._group_ends[self.groups.index(group)]
        return np.arange(end - self.file.about["groups"][group], end)

    def names(self, rows: Ints) -> list[NameRecord]:
        return list(map(_NAME.decode, self._names.records(rows)))

    def annotations(self, rows: Ints) -> list[Annotations]:
        records = self.file.lists("annotations").records(rows)
        return [_ANNOTATIONS.decode(record or b"{}") for record in records]

    def concepts(self, numbers: Ints) -> list[ConceptRecord]:
        """By the fact `concept`. Each call gives new objects, which the caller may keep."""
        return list(map(_CONCEPT.decode, self._concepts.records(numbers.astype(np.int64))))

    def details(self, numbers: Ints) -> list[ConceptDetails]:
        records = self.file.lists("details").records(numbers.astype(np.int64))
        return [_DETAILS.decode(record or b"{}") for record in records]

    def concept_numbers(self, cuis: Iterable[str]) -> Ints:
        """A concept that the table lacks is left out."""
        return self.file.hash_index("cui").find(hashes_of(cuis))[1]

    def concepts_with_code(self, key: str) -> Ints:
        """The numbers of those that have a current or obsolete code with this `code_key`."""
        return np.unique(self.file.hash_index("all_codes").find(hashes_of([key]))[1])

    def rows_of_concepts(self, numbers: Ints) -> tuple[Runs, Ints]:
        """A run of ascending rows for each concept."""
        runs, rows = self.file.lists("concept_rows").take(numbers.astype(np.int64))
        return runs, rows.astype(np.int64)

    def fates(self, cuis: Iterable[str]) -> dict[str, Fate]:
        """Of those of `cuis` that have been retired."""
        _, rows = self.file.hash_index("retired_cuis").find(hashes_of(cuis))
        fates = map(_FATE.decode, self.file.lists("retired").records(rows))
        return {fate.cui: fate for fate in fates}

    @cached_property
    def has_hierarchy(self) -> bool:
        """This may read every concept's details, so ask only if a concept has no children."""
        count, details = self.concept_count, self.file.lists("details")
        pages = np.split(np.arange(count), range(10_000, count, 10_000))
        return any(b'"children":{' in b"".join(details.records(page)) for page in pages)

    def descendants(self, cuis: Iterable[str], source: str | None = None) -> set[str]:
        """With `cuis` themselves, along every path of one `source` or of all.

        A cycle does no harm.
        """
        reached, generation = set[str](), set(cuis)
        while generation:
            reached |= generation
            details = self.details(self.concept_numbers(generation))
            below = (
                (d.children or {}).get(source, ()) if source else of_all_sources(d.children)
                for d in details
            )
            generation = {cui for children in below for cui in children} - reached
        return reached

    @cachedmethod(lambda self: self._branches, lock=lambda self: self._lock)
    def branch(self, cuis: tuple[str, ...]) -> Flags:
        """For each concept, whether it is among the descendants."""
        kept = np.zeros(self.concept_count, bool)
        kept[self.concept_numbers(self.descendants(cuis))] = True
        return kept

    def passing(self, where: Where) -> Flags | None:
        """Which rows a filter keeps; None if it is empty."""
        conditions = [(field, tuple(values)) for field, values in where.items()]
        return self._kept_by(*conditions) if conditions else None

    def entries(self, rows: Ints) -> list[Entry]:
        return list(map(_ENTRY.decode, self._entries.records(rows)))

    def entries_of(self, words: Iterable[str]) -> dict[str, Entry]:
        """A word that the lexicon lacks gets an empty entry."""
        distinct = list(dict.fromkeys(words))
        places, rows = self._by_headword.find(hashes_of(map(headword, distinct)))
        entries = dict(zip(places.tolist(), self.entries(rows), strict=True))
        return {word: entries.get(place) or Entry(word) for place, word in enumerate(distinct)}

    @cachedmethod(lambda self: self._passing, lock=lambda self: self._lock)
    def _kept_by(self, *conditions: tuple[str, tuple[str, ...]]) -> Flags:
        kept = np.ones(len(self), bool)
        for field, values in conditions:
            if field == UNDER:
                _, rows = self.rows_of_concepts(np.flatnonzero(self.branch(values)))
            else:
                numbers = [self._filter_values.get((field, value), -1) for value in values]
                _, rows = self._filters.take(np.array([n for n in numbers if n >= 0], np.int64))
            has_one = np.zeros(len(self), bool)
            has_one[rows] = True
            kept &= has_one
        return kept


def of_all_sources(by_source: Mapping[str, list[str]] | None) -> list[str]:
    return [item for items in (by_source or {}).values() for item in items]


def whole_fact(facts: NDArray[np.void], name: str) -> Ints:
    """A fact of 64 bits, from its two halves."""
    low: Ints = facts[f"{name}_low"].astype(np.uint32).astype(np.int64)
    return facts[f"{name}_high"].astype(np.int64) << 32 | low


def marks_hash(marks: Iterable[str]) -> int:
    return zlib.crc32(" ".join(sorted(marks)).encode()) >> 1


@lru_cache(maxsize=200_000)
def keys_of_word(word: str) -> bytes:
    """Hashes of 32 bits by which words are compared: of the family, and then of each trigram."""
    keys = f"family {family(word)}", *(trigrams(headword(word)) or [""])
    return array("I", [zlib.crc32(key.encode()) for key in keys]).tobytes()
