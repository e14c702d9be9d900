"""Counting events and distinct cases: for each concept, each level above it, and each SMQ."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from itertools import groupby
from typing import IO, NamedTuple

import jinja2

from linker.coding.events import CONCEPT, Event
from linker.errors import InputError
from linker.index.release import Release
from linker.index.terms import Levels, StandardQuery
from linker.tables.writing.grids import write_table
from linker.terminology.levels import MEDDRA, levels_of

log = logging.getLogger(__name__)

LIST_HEADER = ("smq_code", "smq_name", "case", "row", "code", "name", "status")
_SMQ, _ALL, _WITHOUT = "SMQ", "all", "none"


class Count(NamedTuple):
    """`events` and `cases` are of the `auto` rows.

    The others count under their suggested concept.
    """

    level: str
    code: str
    name: str
    events: int
    cases: int | None
    review_events: int
    review_cases: int | None
    note: str = ""


class Search(NamedTuple):
    """An SMQ at one scope. `codes` are those of its PTs and LLTs, and of its children's."""

    code: str
    name: str
    codes: frozenset[str]
    note: str

    def finds(self, event: Event) -> bool:
        return any(event.path.get(level, ("",))[0] in self.codes for level in ("PT", "LLT"))


@dataclass
class _Tally:
    events: int = 0
    cases: set[str] = field(default_factory=set)


def levels_to_count(release: Release, source: str | None, has_queries: bool) -> Levels | None:
    """Unless the user names a source, the release's only one with levels."""
    if has_queries and (source or MEDDRA.source).upper() != MEDDRA.source:
        raise InputError(f"--smq counts MedDRA's terms; give --levels {MEDDRA.source}")
    if source or has_queries:
        return levels_of(release, source or MEDDRA.source)
    return next(iter(release.terms.levels.values())) if len(release.terms.levels) == 1 else None


def searches(release: Release, wanted: Iterable[str], broad: bool) -> list[Search]:
    queries = release.terms.standard_queries
    by_code = {query.code: query for query in reversed(queries)}

    def search(text: str) -> Search:
        name = _plain(text)
        code = next((q.code for q in queries if name in (q.code, _plain(q.name))), None)
        if code is None:
            like = [query.name for query in by_code.values() if name in _plain(query.name)]
            remedy = f"did you mean {' or '.join(like[:5])}?" if like else "give its name or code"
            remedy = remedy if queries else "ingest MedDRA with smq_list.asc and smq_content.asc"
            raise InputError(f"release {release.name} has no SMQ {text[:60]!r}; {remedy}")
        family = [by_code[code]]
        for query in family:
            family += [
                by_code[c] for c in query.children if c in by_code and by_code[c] not in family
            ]
        codes = (code for q in family for code in (*q.narrow, *(q.broad if broad else ())))
        return Search(code, family[0].name, frozenset(codes), _note(family, broad))

    return list(dict.fromkeys(map(search, wanted)))


def counted(
    events: Iterable[Event], levels: Levels | None, queries: Sequence[Search]
) -> list[Count]:
    """The whole sheet first, and then from the highest level down, the commonest first."""
    tallies = {(_ALL, ""): (_Tally(), _Tally())} | {
        (_SMQ, q.code): (_Tally(), _Tally()) for q in queries
    }
    names = {(_ALL, ""): "All events", (_WITHOUT, ""): "Rows without a concept"}
    names |= {(_SMQ, query.code): query.name for query in queries}
    has_cases = False
    for event in events:
        named = {
            (level, code): name for level, (code, name) in event.path.items() if level != "LLT"
        }
        keys = [
            *named,
            *((_SMQ, query.code) for query in queries if query.finds(event)),
            (_ALL, ""),
        ]
        names |= named
        has_cases |= bool(event.case)
        for key in keys if event.status != "none" else [(_WITHOUT, "")]:
            tally = tallies.setdefault(key, (_Tally(), _Tally()))[event.status != "auto"]
            tally.events += 1
            tally.cases.update([event.case] if event.case else ())
    notes = {(_SMQ, query.code): query.note for query in queries}

    def figures(tally: _Tally) -> tuple[int, int | None]:
        return tally.events, len(tally.cases) if has_cases else None

    counts = [
        Count(*key, names[key], *figures(coded), *figures(doubtful), notes.get(key, ""))
        for key, (coded, doubtful) in tallies.items()
    ]
    order = [_ALL, _SMQ, *reversed(levels.names if levels else ()), CONCEPT, _WITHOUT]
    return sorted(counts, key=lambda c: (order.index(c.level), -(c.cases or 0), -c.events, c.name))


def listed(events: Iterable[Event], queries: Sequence[Search]) -> Iterator[Sequence[object]]:
    for event in events:
        for query in (query for query in queries if query.finds(event)):
            term = event.path.get("PT", ("", ""))
            yield query.code, query.name, event.case, event.row, *term, event.status


def write_counts(file: IO[bytes], suffix: str, counts: Sequence[Count], title: str) -> None:
    if suffix.lower() != ".html":
        write_table(file, suffix, Count._fields, counts)
        return
    template = files(__package__).joinpath("counts.html").read_text("utf-8")
    page = jinja2.Environment(autoescape=True).from_string(template)
    by_level = {level: list(rows) for level, rows in groupby(counts, lambda count: count.level)}
    file.write(page.render(title=title, levels=by_level).encode(errors="replace"))


def _plain(name: str) -> str:
    return " ".join(name.casefold().replace("(smq)", "").split())


def _note(family: Sequence[StandardQuery], broad: bool) -> str:
    note = "broad search" if broad else "narrow search"
    if algorithms := [query for query in family if query.algorithm]:
        note += f"; its algorithm, {algorithms[0].algorithm}, is not applied"
        log.warning("%s has an algorithm, which is not applied", algorithms[0].name)
    return note
