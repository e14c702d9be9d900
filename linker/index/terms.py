"""A release's terms: what each code is called, its level, and the codes above it.

A concept's record lists its names and its codes, but not which name has which code. A report needs
that. Only a release whose sources have levels, or that comes from Athena, has this artifact.
"""

from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np

from linker.index.columns import ColumnFile, hashes_of
from linker.index.schema import code_key
from linker.types import Value

TERMS = "terms1"
_PAGE = 10_000


class Term(msgspec.Struct, array_like=True, gc=False):
    """One name of one code, and the concept to which that name leads.

    `above` has a code for each higher level of the primary path, where the source tells it. A name
    that has no `level` comes from past coding, not from the source. An OMOP concept has a
    `domain` and a `vocabulary`, and `together` lists the concepts that jointly carry a meaning.
    `values` are the concepts that a name maps to as values. Each has a term with its name.
    """

    source: str
    code: str
    cui: str
    level: str = ""
    lang: str = ""
    text: str = ""
    current: bool = True
    above: dict[str, str] = {}
    domain: str = ""
    vocabulary: str = ""
    together: list[str] = []
    values: list[str] = []

    @property
    def key(self) -> str:
        return code_key(self.source, self.code)


class Levels(NamedTuple):
    """A source's levels, lowest first. The terms of `groupings` are no codes for an event."""

    source: str
    names: Sequence[str]
    groupings: Sequence[str]


class StandardQuery(NamedTuple):
    """One of MedDRA's SMQs, with its active codes. `algorithm` is empty if it has none."""

    code: str
    name: str
    algorithm: str
    narrow: list[str]
    broad: list[str]
    children: list[str]


class Heading(IntEnum):
    """What a concept is in a classification that came as a table with parents."""

    PLAIN = 0
    GROUPING = 1
    DEFAULT = 2
    RESIDUAL = 3


_TERM = msgspec.json.Decoder(Term)


class TermTable:
    """`groupings` holds the concepts that are grouping terms and nothing else.

    `classifications` holds the prefixes of the ids of headings.
    """

    def __init__(self, file: ColumnFile | None) -> None:
        about = file.about if file else {}
        self._file = file
        self.levels = {row[0].upper(): Levels(*row) for row in about.get("levels", ())}
        self.groupings = frozenset[str](about.get("groupings", ()))
        self.headings: dict[str, int] = about.get("headings", {})
        self.classifications = {cui.partition(":")[0] for cui in self.headings}
        self.has_joint_meanings: bool = about.get("joint", False)
        self.has_values: bool = about.get("values", False)

    def is_grouping(self, cui: str) -> bool:
        return cui in self.groupings or self.headings.get(cui) == Heading.GROUPING

    @cached_property
    def standard_queries(self) -> list[StandardQuery]:
        if not (self._file and self._file.about.get("standard_queries")):
            return []
        content = self._file.column("standard_queries").whole().tobytes()
        return msgspec.json.decode(content, type=list[StandardQuery])

    def of_concepts(self, cuis: Iterable[str]) -> dict[str, list[Term]]:
        return self._look_up("cui", cuis)

    def of_codes(self, keys: Iterable[str]) -> dict[str, list[Term]]:
        """By `code_key`."""
        return self._look_up("code", keys)

    def named_values(self, cuis: Iterable[str]) -> tuple[Value, ...]:
        """A value need not be a concept of the release. Its name is empty if no term has it."""
        return tuple(
            Value(cui, next((term.text for term in terms if term.text and term.domain), ""))
            for cui, terms in self.of_concepts(cuis).items()
        )

    def __iter__(self) -> Iterator[Term]:
        if self._file:
            records = self._file.lists("terms")
            rows = np.arange(len(records.offsets.values) - 1)
            for start in range(0, len(rows), _PAGE):
                yield from map(_TERM.decode, records.records(rows[start : start + _PAGE]))

    def _look_up(self, index: str, values: Iterable[str]) -> dict[str, list[Term]]:
        terms: dict[str, list[Term]] = {value: [] for value in values}
        if self._file and (wanted := list(terms)):
            places, rows = self._file.hash_index(index).find(hashes_of(wanted))
            records = self._file.lists("terms").records(rows)
            for place, record in zip(places.tolist(), records, strict=True):
                terms[wanted[place]].append(_TERM.decode(record))
        return terms
