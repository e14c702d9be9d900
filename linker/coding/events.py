"""The events of a coded sheet, each with its case and its place among the levels."""

import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from linker.coding.answers import PREFIX
from linker.coding.terms import case_column, case_in
from linker.errors import InputError
from linker.index.release import Release
from linker.index.terms import Levels
from linker.tables.cells import FileOptions, Margin, Values, as_text
from linker.tables.reading.columns import first_of, places_of, plain
from linker.tables.reading.sheets import NoHeaderError, Sheet, open_sheet
from linker.terminology.concepts import one_concept, preferred_names
from linker.terminology.levels import Leveller

log = logging.getLogger(__name__)

CONCEPT = "concept"
_STATUSES = ("auto", "review", "none")
_SEVERAL_PARTS = re.compile(r": \S+ [^;]*; [^;]+: \S")
_MOST_CODINGS = 8


class Event(NamedTuple):
    """`path` has a code and a name for each level, lowest first. It is empty without a concept."""

    row: int
    case: str
    status: str
    path: Mapping[str, tuple[str, str]]


def events_of(
    path: Path, options: FileOptions, release: Release, levels: Levels | None
) -> Iterator[Event]:
    """The sheet's own columns of levels are counted if it has them, and else the release's."""
    sheet, prefix = _open_coded(path, options)
    if (cases := case_column(sheet.header, options.columns)) is None:
        if "case" in options.columns:
            raise InputError(
                f"{path}: no column is named {options.columns['case']!r}; check --column"
            )
        log.warning("%s has no column of cases; name it with --column case=HEADER", path)
    titles = {level: f"{levels.source}_{level}" for level in levels.names} if levels else {}
    of_levels = [title + ending for title in titles.values() for ending in ("", "_name")]
    ours = places_of(sheet.header, (prefix + t for t in ("cui", "status", "parts", *of_levels)))
    places = {title.removeprefix(prefix): at for title, at in ours.items()}
    in_sheet = places.keys() >= set(of_levels)

    @cache
    def from_release(cui: str) -> dict[str, tuple[str, str]]:
        with suppress(InputError):
            cui = one_concept(release, cui)
        place = Leveller(release, levels).place(cui).path if levels and not in_sheet else {}
        named = {level: (term.code, term.text) for level, term in place.items()}
        return named or {CONCEPT: (cui, preferred_names(release, [cui]).get(cui, ""))}

    def event(number: int, values: Values) -> Event:
        def cell(title: str) -> str:
            at = places.get(title, len(values))
            return as_text(values[at]).strip() if at < len(values) else ""

        status, case = cell("status").lower(), case_in(values, cases)
        if status not in _STATUSES or (status == "auto" and not cell("cui")):
            raise InputError(
                f"{path}, row {number}: it is not coded; run `linker link` on it again"
            )
        if cases is not None and not case and cell("cui"):
            raise InputError(f"{path}, row {number}: its case is blank; fill that in")
        # Version 0.5 called a row `auto` that showed only the first of its events.
        status = "review" if status == "auto" and _SEVERAL_PARTS.search(cell("parts")) else status
        own = {
            level: (cell(t), cell(f"{t}_name"))
            for level, t in titles.items()
            if in_sheet and cell(t)
        }
        return Event(
            number, case, status, own or (from_release(cell("cui")) if cell("cui") else {})
        )

    for number, values in sheet.rows():
        cells = [as_text(value).strip() for value in values]
        is_blank = not any(cell for at, cell in enumerate(cells) if at != places["status"])
        if type(values) is not Margin and not is_blank:
            yield event(number, values)


def _open_coded(path: Path, options: FileOptions) -> tuple[Sheet, str]:
    """Also gives the prefix of our columns. `--column cui=HEADER` chooses among several codings."""
    prefixes = [PREFIX * count for count in range(_MOST_CODINGS)]

    def coded(header: list[str]) -> list[str]:
        titles = set(map(plain, header))
        return [p for p in prefixes if {plain(p + c) for c in ("cui", "match", "status")} <= titles]

    try:
        sheet = open_sheet(
            path, options, lambda row: first_of(row, (f"{p}cui" for p in coded([*row])))
        )
    except NoHeaderError:
        raise InputError(
            f"{path}: it has no cui and status; name a file that `link` wrote"
        ) from None
    chosen = [
        p for p in coded([*sheet.header]) if options.columns.get("cui", f"{p}cui") == f"{p}cui"
    ]
    if len(chosen) != 1:
        titles = " or ".join(f"cui={prefix}cui" for prefix in coded([*sheet.header]))
        raise InputError(f"{path}: choose the coding to count, with --column {titles}")
    return sheet, chosen[0]
