"""What retrieval found for a batch, as columns: names, and the concepts that they belong to."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum, IntFlag
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from linker.index.name_table import NameTable
from linker.index.terms import Heading
from linker.linking.retrieval.lexicon import Word
from linker.linking.retrieval.queries import Query
from linker.types import Flags, Floats, Ints


class HitKind(IntEnum):
    """How a name was found, strongest first. The first two are matches.

    A `CONFLICT` has the mention's words, but was refused as a match since it means something else.
    """

    EXACT = 0
    VARIANT = 1
    SOUND = 2
    JOINED = 3
    CONFLICT = 4
    SEARCH = 5


class Route(IntFlag):
    """The searches that found a name. `GLOSS` is by the spelling of the mention in English.

    `COMPOUND` is by the one Greek or Latin word for the mention's two.
    """

    LOOK_UP = 1
    VECTOR = 2
    SPELLING = 4
    GLOSS = 8
    COMPOUND = 16


class Hits(NamedTuple):
    """A row for each name that a query found. `name` is a row of the name table.

    `cosine` is NaN where it has not been measured. `short_form` marks the matches of a mention as
    it is written, where its document spells it out. `as_written` marks a name that some source
    writes exactly as the mention.
    """

    query: Ints
    name: Ints
    cosine: Floats
    kind: NDArray[np.int8]
    routes: NDArray[np.int8]
    short_form: Flags
    as_written: Flags

    @classmethod
    def of(cls, query: Ints, name: Ints, cosine: Any, kind: Any, routes: Any) -> Self:
        """The last three are columns, or one value for every row."""
        count = len(query)
        kind, routes = np.full(count, kind, np.int8), np.full(count, routes, np.int8)
        unmarked = np.zeros((2, count), bool)
        return cls(query, name, np.full(count, cosine, float), kind, routes, *unmarked)

    @classmethod
    def join(cls, parts: Iterable["Hits"]) -> Self:
        return cls(*map(np.concatenate, zip(NO_HITS, *parts, strict=True)))

    def take(self, rows: Ints | Flags) -> "Hits":
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        return Hits._make(column.take(rows) for column in self)

    def first_of_equal(self) -> Ints:
        """For each hit, the first of the same name for the same form of the same query."""
        return first_of_equal(within(2 * self.query + self.short_form, self.name))


NO_HITS = Hits.of(np.empty(0, np.int64), np.empty(0, np.int64), 0, 0, 0)


@dataclass(frozen=True)
class Matches:
    """What look-up found. A query that is `settled` needs no search."""

    queries: Sequence[Query]
    hits: Hits
    settled: Flags

    @property
    def matched(self) -> Flags:
        rows = self.hits.query[self.hits.kind <= HitKind.VARIANT]
        return np.bincount(rows, minlength=len(self.queries)) > 0

    def parts(self, size: int) -> Iterator["Matches"]:
        for start in range(0, len(self.queries), size):
            rows = slice(start, start + size)
            hits = self.hits.take(self.hits.query // size == start // size)
            renumbered = hits._replace(query=hits.query - start)
            yield Matches(self.queries[rows], renumbered, self.settled[rows])


@dataclass(frozen=True)
class Candidates:
    """One row for each concept that a query found, in the order of the concepts' first hits.

    A query's hits are together: exact matches first, then by similarity, and those of a short form
    last. `similarity`, which is the cosine or an estimate of it, and `facts` have a row for each
    hit. `words` and `settled` have a row for each query.
    """

    table: NameTable
    queries: Sequence[Query]
    words: Sequence[Sequence[Word]]
    settled: Flags
    hits: Hits
    similarity: Floats
    facts: NDArray[np.void]
    headings: NDArray[np.int8] | None = None

    @cached_property
    def _grouping(self) -> tuple[Ints, Ints]:
        first = first_of_equal(within(self.hits.query, self.facts["concept"]))
        is_first = first == np.arange(len(first))
        return np.flatnonzero(is_first), (is_first.cumsum() - 1)[first]

    @property
    def first_hit(self) -> Ints:
        return self._grouping[0]

    @property
    def of_hit(self) -> Ints:
        """Each hit's candidate."""
        return self._grouping[1]

    @cached_property
    def query(self) -> Ints:
        return self.hits.query[self.first_hit]

    def is_heading(self, kind: Heading) -> Flags:
        """Whether each candidate is this kind of heading in a classification."""
        if self.headings is None:
            return np.zeros(len(self), bool)
        return np.asarray(self.headings[self.facts["concept"][self.first_hit]] == kind)

    def __len__(self) -> int:
        return len(self.first_hit)

    def sum(self, values: NDArray[Any]) -> Floats:
        """Add up a column of the hits, for each candidate."""
        return np.bincount(self.of_hit, values, len(self)).astype(float)

    def any(self, flags: Flags) -> Flags:
        flagged = np.zeros(len(self), bool)
        flagged[self.of_hit[flags]] = True
        return flagged

    def first(self, flags: Flags, otherwise: Ints) -> Ints:
        """Each candidate's first flagged hit, or `otherwise` if it has none."""
        rows = np.flatnonzero(flags)
        firsts = np.full(len(self), len(flags))
        np.minimum.at(firsts, self.of_hit[rows], rows)
        return np.where(firsts < len(flags), firsts, otherwise)


def within(owner: Ints, item: NDArray[Any]) -> Ints:
    """A number for each pair of an owner, such as a query or a document, and a name or concept."""
    pairs: Ints = (owner << 32) + item
    return pairs


def first_of_equal(keys: Ints) -> Ints:
    """For each row, the first that has its key."""
    _, number = np.unique(keys, return_inverse=True)
    firsts = np.full(len(keys), len(keys))
    np.minimum.at(firsts, number, np.arange(len(keys)))
    return firsts[number]
