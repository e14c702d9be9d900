"""What a person has written in a review file, or approved in Usagi."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from linker.coding.sssom_reading import curated_rows, is_mapping_set
from linker.corrections.choices import NONE, PARTS
from linker.errors import InputError
from linker.tables.cells import FileOptions, Values, as_text
from linker.tables.reading.columns import plain
from linker.tables.reading.roles import tidy
from linker.tables.reading.sheets import Sheet, read_sheet
from linker.text.lists import parts_of

BETWEEN = " | "
"""It follows the identifier in a candidate's cell."""
_NUMBER = re.compile(r"([+-]?[0-9]{1,20})(?:[.,]0*)?")
_SHORTEST_CODE = 4
_USAGI_TARGETS = ("", "MAPS_TO", "EVENT")
_USAGI_VALUES = ("MAPS_TO_VALUE", "VALUE")


class Decision(NamedTuple):
    """`choice` is as `choices_of` takes it, or `parts`. An unreadable row has a `problem`.

    An export of corrections also says `who` decided, `when`, and whether it `replaces_one`.
    `shown_parts` holds each part's text and concept, if the file shows them. One with a `case`
    holds for that case alone. One that `insists` outranks a correction for one run.
    """

    where: str
    text: str
    type: str | None
    choice: str
    note: str = ""
    problem: str | None = None
    who: str = ""
    when: str = ""
    shown_parts: tuple[tuple[str, str], ...] = ()
    replaces_one: bool = False
    case: str = ""
    insists: bool = False


def open_review(path: Path, options: FileOptions) -> Sheet:
    sheet = read_sheet(path, replace(options, columns={"text": "text"}))
    if sheet.place("decision") is None:
        raise InputError(f"{path}: the header has no decision column; add it, or rename yours")
    return sheet


def review_rows(sheet: Sheet) -> Iterator[tuple[Decision, Values]]:
    """Every row, decided or not. A candidate's number has become its identifier."""
    return ((_decision(where, cells), values) for where, cells, values in _rows(sheet))


def read_decisions(path: Path, options: FileOptions) -> Iterator[Decision]:
    """The rows that have a decision."""
    if is_mapping_set(path, options.encoding):
        return (Decision(**row) for row in curated_rows(path, options.encoding))
    try:
        sheet = open_review(path, options)
    except InputError:
        if usagi := _open_usagi(path, options):
            return _approved(usagi)
        raise
    return (decision for decision, _ in review_rows(sheet) if decision.choice)


def _rows(sheet: Sheet) -> Iterator[tuple[str, dict[str, str], Values]]:
    places = {plain(title): at for at, title in reversed(list(enumerate(sheet.header)))}
    for number, values in sheet.rows():
        cells = {
            title: tidy(as_text(values[at])) for title, at in places.items() if at < len(values)
        }
        yield f"{sheet.path}, row {number}", cells, values


def _decision(where: str, cells: Mapping[str, str]) -> Decision:
    text, group, choice, note, who, when = (
        cells.get(title, "") for title in ("text", "type", "decision", "note", "who", "when")
    )
    problem, items = None, choice.split(";")
    for at, item in enumerate(items):
        if numbered := _NUMBER.fullmatch(item.strip()):
            if numbered[1].isdecimal() and (shown := cells.get(f"candidate{numbered[1]}")):
                items[at] = shown.partition(BETWEEN)[0]
            elif numbered[1].isdecimal() and len(numbered[1]) >= _SHORTEST_CODE:
                items[at] = numbered[1]
            else:
                problem = f"there is no candidate {numbered[1]}; for a code, write SAB:CODE"
    parts = _shown_parts(text, cells.get("parts", "")) if choice.lower() == PARTS else ()
    choice, replaces_one = ";".join(items), bool(cells.get("replaced"))
    return Decision(
        where,
        text,
        group or None,
        choice,
        note,
        problem,
        who,
        when,
        parts,
        replaces_one,
        cells.get("case", ""),
    )


def _shown_parts(text: str, cell: str) -> tuple[tuple[str, str], ...]:
    matches = {p: re.search(rf"(?:^|; ){re.escape(p)}: ([^\s;]+)", cell) for p in parts_of(text)}
    return tuple((p, shown[1]) for p, shown in matches.items() if shown and all(matches.values()))


def _open_usagi(path: Path, options: FileOptions) -> Sheet | None:
    with suppress(InputError):
        sheet = read_sheet(path, replace(options, columns={"text": "sourceName"}))
        if None not in map(sheet.place, ("mappingStatus", "conceptId")):
            return sheet
    return None


def _approved(sheet: Sheet) -> Iterator[Decision]:
    """The rows of one source code are one decision. A unit is no part of it."""
    decisions: dict[tuple[str, str], Decision] = {}
    values: dict[tuple[str, str], str] = {}
    for where, cells, _ in _rows(sheet):
        status, kind = (cells.get(t, "").upper() for t in ("mappingstatus", "mappingtype"))
        text, target = cells.get("sourcename", ""), cells.get("conceptid", "").removesuffix(".0")
        key, choice = (
            (cells.get("sourcecode", ""), text),
            NONE if target == "0" else f"OMOP:{target}",
        )
        if status == "APPROVED" and kind in _USAGI_VALUES and choice != NONE:
            values[key] = f"{values.get(key, '')} = {choice}"
        if status != "APPROVED" or kind not in _USAGI_TARGETS:
            continue
        if earlier := decisions.get(key):
            choices = [item for item in (earlier.choice, choice) if item != NONE]
            decisions[key] = earlier._replace(choice="; ".join(choices) or NONE)
        else:
            who, when = cells.get("statussetby", ""), _time(cells.get("statusseton", ""))
            decisions[key] = Decision(
                where, text, None, choice, cells.get("comment", ""), None, who, when
            )
    for key, decision in decisions.items():
        choices = [item + values.get(key, "") for item in decision.choice.split("; ")]
        yield decision if decision.choice == NONE else decision._replace(choice="; ".join(choices))


def _time(milliseconds: str) -> str:
    milliseconds = re.sub(r"\.0$|[\s,.]", "", milliseconds)
    if not (milliseconds.isdecimal() and len(milliseconds) == 13):
        return ""
    return datetime.fromtimestamp(int(milliseconds) // 1000, UTC).isoformat()
