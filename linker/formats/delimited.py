"""Rows of delimited text.

The `csv` module does the parsing, strictly. Left to itself it would let an unpaired quote run on
over later rows, so where it fails, or would take in lines that are rows, quotes are only text.
"""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache

from linker.formats.streams import MAX_LINE_LENGTH

DELIMITERS = "\t,;|"

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))


def split(line: str, delimiter: str) -> list[str]:
    """The cells of one line, without its line end."""
    if '"' not in line:
        return line.split(delimiter)
    return _strictly([line], delimiter, line) or _with_stray_quotes(line, delimiter)


def rows(
    lines: Iterator[str], delimiter: str, width: int, first: int, prose: int | None
) -> Iterator[tuple[int, list[str], int, bool]]:
    """Each row's first line number, cells and count of lines, and whether a newline ends it.

    `prose` is the column, if any, that is expected to hold running text.
    """
    ahead: deque[str] = deque()

    def onwards(taken: list[str]) -> Iterator[str]:
        yield taken[0]
        while line := ahead.popleft() if ahead else next(lines, ""):
            taken.append(line)
            yield line

    number = first
    while line := ahead.popleft() if ahead else next(lines, ""):
        text, taken = line.rstrip("\r\n"), [line]
        cells = _strictly(onwards(taken), delimiter, line) if '"' in line else text.split(delimiter)
        if len(taken) > 1 and not (cells and _is_one_row(cells, taken, delimiter, width, prose)):
            ahead.extendleft(reversed(taken[1:]))
            cells, taken = None, [line]
        cells = cells or _with_stray_quotes(text, delimiter)
        if len(taken) == 1 and len(cells) < width == text.count(delimiter) + 1:
            cells = text.split(delimiter)  # stray quotes in two cells only looked like a pair
        yield number, cells, len(taken), taken[-1].endswith(("\n", "\r"))
        number += len(taken)


def _strictly(lines: Iterable[str], delimiter: str, first: str) -> list[str] | None:
    spaced = f'{delimiter} "' in first
    try:
        return next(csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=spaced))
    except csv.Error:
        return None


def _is_one_row(
    cells: list[str], lines: list[str], delimiter: str, width: int, prose: int | None
) -> bool:
    """Whether the lines are one row with a quoted line break, not rows with stray quotes."""
    if len(cells) > width:
        return False
    broken = [at for at, cell in enumerate(cells) if "\n" in cell or "\r" in cell]
    if width == 1 or (broken == [prose] and delimiter != "\t"):
        return True
    # In running text a space follows a comma or a semicolon; between cells it seldom does.
    between_cells = "\t" if delimiter == "\t" else rf"{re.escape(delimiter)}(?! )"
    if not re.search(between_cells, lines[0]):
        between_cells = re.escape(delimiter)
    whole = [len(re.findall(between_cells, line)) + 1 >= width for line in lines if line.strip()]
    return not (whole[0] and whole[-1]) and sum(whole[1:-1]) <= len(whole[1:-1]) / 2


@cache
def _cell_pattern(delimiter: str) -> re.Pattern[str]:
    mark = re.escape(delimiter)
    return re.compile(rf' *"((?:[^"]|"")*+)" *(?={mark}|\Z)|([^{mark}]*)')


def _with_stray_quotes(line: str, delimiter: str) -> list[str]:
    """A cell is quoted only if its quotes pair up."""
    cells, at = [], 0
    while at <= len(line) and (found := _cell_pattern(delimiter).match(line, at)):
        quoted, plain = found.groups()
        cells.append(plain if quoted is None else quoted.replace('""', '"'))
        at = found.end() + 1
    return cells
