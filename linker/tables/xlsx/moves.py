"""Repeating rows of a worksheet, which moves every row and range below them."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import accumulate
from typing import Any

from linker.tables.xlsx import workbooks
from linker.tables.xlsx.worksheets import Worksheet

_RANGE = re.compile(r"([A-Z]+)([0-9]+)(?::([A-Z]+)([0-9]+))?")
_RULE_WITH_A_CELL = re.compile(r"[A-Z]\$?[0-9]")
_HARMLESS_NAMES = ("_xlnm._FilterDatabase", "_xlnm.Print_Titles")


class Moves:
    """Where rows move to. `sizes` has each row's number and how many rows it becomes, in order."""

    def __init__(self, sizes: Iterable[tuple[int, int]]) -> None:
        repeated = {number: size - 1 for number, size in sizes if size > 1}
        self._numbers = list(repeated)
        self._added = [0, *accumulate(repeated.values())]

    def __bool__(self) -> bool:
        return bool(self._numbers)

    def first(self, number: int) -> int:
        return number + self._added[bisect_left(self._numbers, number)]

    def last(self, number: int) -> int:
        return min(number + self._added[bisect_right(self._numbers, number)], workbooks.MOST_ROWS)

    def ranges(self, text: str) -> str:
        """Move the ranges in a reference. A range that held a row grows to hold all its copies."""

        def moved(match: re.Match[str]) -> str:
            start = f"{match[1]}{min(self.first(int(match[2])), workbooks.MOST_ROWS)}"
            end = f"{match[3] or match[1]}{self.last(int(match[4] or match[2]))}"
            return start if start == end else f"{start}:{end}"

        return _RANGE.sub(moved, text)

    def apply(self, root: Any) -> None:
        """Move the filters, merged cells, links and rules of a sheet or a Table."""
        for element in root.iter("{*}*"):
            for attribute in {"ref", "sqref"} & set(element.attrib):
                element.set(attribute, self.ranges(element.get(attribute)))


def what_cannot_move(worksheet: Worksheet) -> str | None:
    """Names a part of the workbook that may refer to rows and that `Moves` cannot update."""
    frame = worksheet.frame
    rules = frame.iter("{*}formula", "{*}formula1", "{*}formula2", "{*}f", "{*}sqref")
    if any(_RULE_WITH_A_CELL.search(rule.text or "") for rule in rules):
        return "rules for formatting or validation"
    if next(frame.iter("{*}drawing", "{*}legacyDrawing"), None) is not None:
        return "pictures, charts or comments"
    with worksheet.book.opened() as archive:
        if any(re.search("/(charts|pivotCache)/", member) for member in archive.namelist()):
            return "charts or pivot tables"
        names = workbooks.parsed(archive, worksheet.book.member).iter("{*}definedName")
        if any(name.get("name") not in _HARMLESS_NAMES for name in names):
            return "named ranges or print area"
        for member in worksheet.book.sheets.values():
            rows = workbooks.elements(archive, member, "row")
            if any(row.find("{*}c/{*}f") is not None for row in rows):
                return "formulas"
    return None
