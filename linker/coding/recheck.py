"""Finding the rows of a coded sheet whose answers are out of date."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from linker.coding.answers import COLUMNS, PREFIX, Coder
from linker.coding.sheets import CodedSheet
from linker.errors import InputError
from linker.formats import Sheet, Values, as_text
from linker.types import Concept

RECHECK_HEADER = ["row", "text", "change", "cui", "successor", "new_cui", "new_name", "new_status"]


def changed_rows(
    coded: CodedSheet, coder: Coder, concept: Callable[[str], Concept | None]
) -> Iterator[list[object]]:
    sheet, prefix = coded.sheet, _prefix(coded.sheet)
    at = sheet.place("candidates" if prefix is None else f"{prefix}cui")
    if at is None:
        raise InputError(f"{sheet.path}: it has no cui and status; name a file that `link` wrote")
    code_places = [sheet.place(f"{prefix or ''}{source}") for source in coder.sources]
    coded.link(coder)

    @cache
    def fate(cui: str) -> tuple[str | None, str | None]:
        with suppress(InputError):
            if found := concept(cui):
                return None if found.status == "current" else found.status, found.successor
        return "removed", None

    for number, values in sheet.rows():
        mention, old = coded.terms.of_row(values), _cell(values, at)
        answer = coded.answers[mention]
        cui, name = answer.cells[:2]
        codes = zip(code_places, answer.cells[len(COLUMNS) :], strict=True)
        change, successor = fate(old) if old else (None, None)
        if not change and mention and old != (cui or ""):
            change = "other answer"
        if not change and any(
            _cell(values, p) != (code or "") for p, code in codes if p is not None
        ):
            change = "other code"
        if change:
            text = mention and mention.text
            yield [number, text, change, old, successor, cui, name, answer.status]


def _prefix(sheet: Sheet) -> str | None:
    """The header prefix of the columns that the latest coding added."""
    prefixes = (PREFIX * times for times in range(9, -1, -1))
    return next((p for p in prefixes if {p + name for name in COLUMNS} <= set(sheet.header)), None)


def _cell(values: Values, at: int) -> str:
    """In JSON Lines, a row's answer is the first of its candidates."""
    value: Any = values[at] if at < len(values) else None
    if isinstance(value, list):
        value = value[0].get("cui") if value and isinstance(value[0], dict) else None
    return as_text(value).strip()
