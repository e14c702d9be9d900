"""What the columns `parent`, `level`, `current` and `replaced_by` of a vocabulary table say.

A table may have columns of its own with these names, so what makes no sense is only warned of.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import fmean

from linker.errors import InputError
from linker.index.terms import Heading, Levels, Term
from linker.tables.cells import Remarks
from linker.text.headings import is_default, is_residual, names_in_heading
from loader.sources.records import HeadingKind, Name, Record, Relation, Retirement

ROLES = ("parent", "level", "current", "replaced_by")
YES = frozenset({"y", "yes", "true", "t", "1", "x", "+", "p", "pt", "да", "истина"})
_NO = frozenset({"n", "no", "false", "f", "0", "нет", "ложь"})
_MOST_LEVELS = 20
_LEAST_CATCH_ALLS = 0.02
_GROUPING_SHARE = 0.98
"""A level is one of grouping terms if this share of its terms have children."""


@dataclass(slots=True)
class _Entry:
    """All that the rows of one id say."""

    row: int
    name: str = ""
    level: str = ""
    is_current: bool = False
    replaced_by: str = ""
    parents: list[str] = field(default_factory=list)


class Outline:
    """`add` takes every row first. A table that has a `prefix` is the authority on its ids."""

    def __init__(self, path: Path, source: str, prefix: str | None) -> None:
        self._path, self._source, self._prefix = path, source, prefix
        self._entries: dict[str, _Entry] = {}
        self._ids: dict[str, str] = {}
        self._remarks = Remarks()
        self._first_rows: dict[bool, int] = {}  # by whether `current` holds yes or no
        self._successors: dict[str, str] = {}

    def add(self, number: int, cui: str, cells: Mapping[str, str]) -> None:
        entry, current = self._entries.setdefault(cui, _Entry(number)), cells.get("current", "")
        if current:
            self._first_rows.setdefault(current.lower() in YES | _NO, number)
        entry.is_current |= current.lower() not in _NO
        entry.name = entry.name or cells["name"]
        entry.level = entry.level or cells.get("level", "")
        entry.replaced_by = entry.replaced_by or cells.get("replaced_by", "")
        entry.parents += filter(None, re.split(r"\s*[;|]\s*", cells.get("parent", "")))
        self._ids[cui.upper()] = cui
        self._ids[cui.upper().removeprefix(f"{self._prefix}:".upper())] = cui
        if code := cells.get("code"):
            self._ids.setdefault(code.upper(), cui)

    def records(self) -> Iterator[Record]:
        """Call it once, before `placed`."""
        if len(self._first_rows) > 1:
            raise InputError(
                f"{self._path}, row {self._first_rows[False]}: current is neither yes nor no, as "
                "it is in other rows; write one of them"
            )
        if unclear := self._first_rows.get(False):
            self._remark("current is neither yes nor no", unclear)
        for cui, entry in self._entries.items():
            parents = [self._id(text, cui, "parent") for text in entry.parents]
            entry.parents = [*dict.fromkeys(filter(None, parents))]
            if successor := entry.replaced_by and self._id(entry.replaced_by, cui, "replaced_by"):
                self._successors[cui] = successor
        for cui, entry in self._entries.items():
            if cui in self._successors and self._last_successor(cui) in self._successors:
                self._remark("replaced_by leads in a circle", entry.row)
                del self._successors[cui]
            if cui in self._successors:
                yield Retirement(cui, "SY", self._successors[cui])
            elif self._is_gone(cui):
                yield Retirement(cui, "DEL", "")
            else:
                yield from (Relation(cui, parent, self._source) for parent in entry.parents)
        if self._levels:
            yield self._levels
        self._remarks.warn(self._path)

    def placed(self, name: Name, cells: Mapping[str, str]) -> Iterator[Record]:
        """A replaced id's name leads to its successor, and a retired id's is dropped."""
        cui, entry = name.cui, self._entries[name.cui]
        if self._is_gone(self._last_successor(cui)):
            return
        if cui in self._successors or cells.get("current", "").lower() in _NO:
            yield name._replace(preferred=False, obsolete=True)
            return
        name = name._replace(term_type=entry.level) if self._levels else name
        is_heading = self._is_classification and name.group != "CHEM"
        yield from self._as_heading(name, entry) if is_heading else [name]
        if self._levels and entry.level:
            above: dict[str, str] = {}
            for parent in self._path_above(cui):
                above.setdefault(self._entries[parent].level, self._code(parent))
            for level in ("", entry.level):
                above.pop(level, None)
            yield Term(
                self._source, self._code(cui), cui, entry.level, name.lang, name.text, True, above
            )

    @cached_property
    def _is_classification(self) -> bool:
        """It has parents, and codes for what is unspecified or other, as ICD-10 has."""
        below = [entry.name for entry in self._entries.values() if entry.parents]
        catch_alls = sum(is_default(name) or is_residual(name) for name in below)
        is_meddra = self._levels is not None and "PT" in map(str.upper, self._levels.names)
        return catch_alls > _LEAST_CATCH_ALLS * len(below) and not is_meddra

    def _as_heading(self, name: Name, entry: _Entry) -> Iterator[Record]:
        groupings = self._levels.groupings if self._levels else ()
        parents = (self._entries[cui] for cui in entry.parents[:1])
        parent = next((above.name for above in parents if above.level not in groupings), "")
        # A code's own heading outranks the same words where they are only a part of another.
        yield name._replace(preferred=name.preferred or name.text == entry.name)
        for text in names_in_heading(name.text, parent):
            yield name._replace(text=text, preferred=False)
        if entry.level in groupings:
            yield HeadingKind(name.cui, Heading.GROUPING)
        elif is_default(name.text):
            yield HeadingKind(name.cui, Heading.DEFAULT)
        elif is_residual(name.text):
            yield HeadingKind(name.cui, Heading.RESIDUAL)

    @cached_property
    def _levels(self) -> Levels | None:
        """The deepest level comes first."""
        members = defaultdict[str, list[str]](list)
        for cui, entry in self._entries.items():
            if entry.level and entry.is_current and cui not in self._successors:
                members[entry.level].append(cui)
        parents = {parent for entry in self._entries.values() for parent in entry.parents}
        if not members:
            return None
        if len(members) > _MOST_LEVELS or not parents:
            self._remarks.add(
                f"levels need parents, and may be {_MOST_LEVELS} at most, so they are passed over",
                "the column level",
            )
            return None
        depth = {
            level: fmean(len(self._path_above(cui)) for cui in cuis)
            for level, cuis in members.items()
        }
        names = sorted(members, key=lambda level: -depth[level])
        share = {level: fmean(cui in parents for cui in cuis) for level, cuis in members.items()}
        # Every PT has LLTs below it, but it is an event and no grouping.
        groupings = [
            name for name in names if share[name] >= _GROUPING_SHARE and name.upper() != "PT"
        ]
        return Levels(self._source, names, groupings)

    def _path_above(self, cui: str) -> list[str]:
        """An id's first parent is its primary one."""
        path = {cui: None}
        while (parents := self._entries[cui].parents) and (cui := parents[0]) not in path:
            if len(path) > 10 * _MOST_LEVELS:
                break
            path[cui] = None
        return list(path)[1:]

    def _last_successor(self, cui: str) -> str:
        for _ in range(10 * _MOST_LEVELS if cui in self._successors else 0):
            cui = self._successors.get(cui, cui)
        return cui

    def _is_gone(self, cui: str) -> bool:
        return bool(self._prefix) and not self._entries[cui].is_current

    def _code(self, cui: str) -> str:
        return cui.removeprefix(f"{self._prefix}:")

    def _id(self, text: str, row_cui: str, column: str) -> str | None:
        if (cui := self._ids.get(text.upper())) is None:
            self._remark(f"{column} is no id of this table", self._entries[row_cui].row)
        return None if cui == row_cui else cui

    def _remark(self, problem: str, number: int) -> None:
        self._remarks.add(f"{problem}, and is passed over", f"row {number}")
