"""Finding the rows of a coded sheet whose answers are out of date."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from linker.coding.answers import COLUMNS, PREFIX
from linker.coding.sheets import CodedSheet
from linker.coding.terms import case_in
from linker.errors import InputError
from linker.tables.cells import Margin, Values, as_text
from linker.types import Concept

RECHECK_HEADER = [
    "row",
    "text",
    "change",
    "cui",
    "successor",
    "new_cui",
    "new_name",
    "new_status",
    "case",
    "name",
    "codes",
]


class _Coding(NamedTuple):
    """The columns that one run of `link` added: the place of its `cui`, and those of its codes."""

    cui: int
    codes: Sequence[int | None]


def changed_rows(
    coded: CodedSheet, concept: Callable[[str], Concept | None]
) -> Iterator[list[object]]:
    sheet, coder = coded.sheet, coded.coder
    codings = _codings(sheet.header, list(coder.code_columns))
    if not codings and (at := sheet.place("candidates")) is not None:
        codings = [_Coding(at, [None] * len(coder.code_columns))]
    if not codings:
        raise InputError(f"{sheet.path}: it has no cui and status; name a file that `link` wrote")
    coded.link()
    coded.decide()
    coding = _latest_of_these_terms(coded, codings) if codings[1:] else codings[0]

    @cache
    def fate(cui: str) -> tuple[str | None, str | None]:
        with suppress(InputError):
            if known := concept(cui):
                return None if known.status == "current" else known.status, known.successor
        return "removed", None

    for number, values in sheet.rows():
        if type(values) is Margin:
            continue
        mention, old = coded.terms.of_row(values), _cell(values, coding.cui)
        answer = coded.answers[mention]
        if coder.report.split:
            now = (fate(old)[1] if old else None) or old
            answer = next((part for part in answer.parts if part.cells[0] == now), answer)
        cui, name = answer.cells[:2]
        change, successor = fate(old) if old else (None, None)
        new_codes = {title: as_text(answer.cells[at]) for title, at in coder.code_columns.items()}
        codes = "; ".join(_code_changes(values, coding, new_codes))
        if mention and not change:
            change = "other answer" if old != (cui or "") else "other code" if codes else None
        if change:
            text = mention and mention.text
            more = case_in(values, coded.terms.case_column), _cell(values, coding.cui + 1), codes
            yield [number, text, change, old, successor, cui, name, answer.status, *more]


def _codings(header: Sequence[str], sources: Sequence[str]) -> list[_Coding]:
    """From left to right, which is the order in which they were added."""
    places = {title: at for at, title in enumerate(header)}
    prefixes = {
        title.removesuffix("cui") for title in header if re.fullmatch(f"({PREFIX})*cui", title)
    }
    starts = sorted(
        (places[f"{p}cui"], p) for p in prefixes if all(p + c in places for c in COLUMNS)
    )
    codings = []
    for (start, prefix), (end, _) in zip(starts, [*starts[1:], (len(header), "")], strict=False):
        columns = {header[at].upper(): at for at in range(start, end)}
        codings.append(
            _Coding(start, [columns.get(f"{prefix}{source}".upper()) for source in sources])
        )
    return codings


def _latest_of_these_terms(coded: CodedSheet, codings: Sequence[_Coding]) -> _Coding:
    """A coding of another column, such as the drugs beside the reactions, seldom agrees."""
    agreeing: Counter[int] = Counter()
    for _, values in coded.sheet.rows():
        if cui := coded.answers[coded.terms.of_row(values)].cells[0]:
            agreeing.update(coding.cui for coding in codings if _cell(values, coding.cui) == cui)
    most = max(agreeing.values(), default=0)
    return [coding for coding in codings if 2 * agreeing[coding.cui] >= most][-1]


def _code_changes(values: Values, coding: _Coding, new_codes: Mapping[str, str]) -> Iterator[str]:
    for column, (title, now) in zip(coding.codes, new_codes.items(), strict=True):
        if column is not None and not _still_holds(written := _cell(values, column), now):
            yield f"{title} was {written or 'blank'}, is {now or 'blank'}"


def _still_holds(written: str, now: str) -> bool:
    """A concept may have gained codes, and a spreadsheet may have made a number of one."""

    def codes(cell: str) -> set[str]:
        listed = (code.strip() for code in cell.split(";") if code.strip())
        return {code.lstrip("0") if code.isdecimal() else code for code in listed}

    return codes(written) <= codes(now) if written else not now


def _cell(values: Values, at: int) -> str:
    """In JSON Lines, a row's answer is the first of its candidates."""
    value: Any = values[at] if at < len(values) else None
    if isinstance(value, list):
        value = value[0].get("cui") if value and isinstance(value[0], dict) else None
    return as_text(value).strip()
