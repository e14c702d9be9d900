"""Repeating rows of a worksheet, which moves every row and range below them."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import accumulate
from typing import Any

from linker.formats.tables import workbooks
from linker.formats.tables.worksheets import Worksheet

_RANGE = re.compile(r"([A-Z]+)([0-9]+)(?::([A-Z]+)([0-9]+))?")
_RULE_WITH_A_CELL = re.compile(r"[A-Z]\$?[0-9]")
_OUR_NAMES = ("_xlnm._FilterDatabase", "_xlnm.Print_Titles")


class Moves:
    """From each row's number and how many rows it becomes, in order."""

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
        """A range that held a row then holds all its copies."""

        def moved(found: re.Match[str]) -> str:
            start = f"{found[1]}{min(self.first(int(found[2])), workbooks.MOST_ROWS)}"
            end = f"{found[3] or found[1]}{self.last(int(found[4] or found[2]))}"
            return start if start == end else f"{start}:{end}"

        return _RANGE.sub(moved, text)

    def apply(self, root: Any) -> None:
        """To the filters, merged cells, links and rules of a sheet or a Table."""
        for element in root.iter("{*}*"):
            for attribute in {"ref", "sqref"} & set(element.attrib):
                element.set(attribute, self.ranges(element.get(attribute)))


def what_cannot_move(worksheet: Worksheet) -> str | None:
    """Whatever else in the workbook may point at a cell by its row."""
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
        if any(name.get("name") not in _OUR_NAMES for name in names):
            return "named ranges or print area"
        for member in worksheet.book.sheets.values():
            rows = workbooks.elements(archive, member, "row")
            if any(row.find("{*}c/{*}f") is not None for row in rows):
                return "formulas"
    return None
