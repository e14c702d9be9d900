"""What a person has written in a review file."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from linker.errors import InputError
from linker.formats import FileOptions, Sheet, Values, as_text, plain, read_sheet, tidy

BETWEEN = " | "
"""It follows the identifier in a candidate's cell."""


class Decision(NamedTuple):
    """`choice` is an identifier, a code or `none`. A row that cannot be read has a `problem`.

    An export of corrections also says `who` decided, and `when`.
    """

    where: str
    text: str
    type: str | None
    choice: str
    note: str = ""
    problem: str | None = None
    who: str = ""
    when: str = ""


def open_review(path: Path, options: FileOptions) -> Sheet:
    sheet = read_sheet(path, replace(options, columns={"text": "text"}))
    if sheet.place("decision") is None:
        raise InputError(f"{path}: the header has no decision column; add it, or rename yours")
    return sheet


def review_rows(sheet: Sheet) -> Iterator[tuple[Decision, Values]]:
    """Every row, decided or not. A candidate's number has become its identifier."""
    places = {plain(title): at for at, title in reversed(list(enumerate(sheet.header)))}
    for number, values in sheet.rows():
        cells = {
            title: tidy(as_text(values[at])) for title, at in places.items() if at < len(values)
        }
        yield _decision(f"{sheet.path}, row {number}", cells), values


def read_decisions(path: Path, options: FileOptions) -> Iterator[Decision]:
    """The rows that have a decision."""
    return (decision for decision, _ in review_rows(open_review(path, options)) if decision.choice)


def _decision(where: str, cells: Mapping[str, str]) -> Decision:
    text, group, choice, note, who, when = (
        cells.get(title, "") for title in ("text", "type", "decision", "note", "who", "when")
    )
    problem = None
    if numbered := re.fullmatch(r"([+-]?[0-9]{1,20})(?:[.,]0*)?", choice):
        if numbered[1].isdecimal() and (shown := cells.get(f"candidate{numbered[1]}")):
            choice = shown.partition(BETWEEN)[0]
        else:
            problem = f"there is no candidate {numbered[1]}; for a code, write SAB:CODE"
    return Decision(where, text, group or None, choice, note, problem, who, when)
