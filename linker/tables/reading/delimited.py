"""Rows of delimited text.

The `csv` module parses each row strictly. If it rejects a row, that row's first line is split on
its own, with unpaired quotes read as ordinary characters.
"""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain, islice
from pathlib import Path

from linker.errors import InputError
from linker.tables.cells import Records, Remarks, unguarded
from linker.tables.streams import TOO_LONG
from linker.types import MAX_TEXT_LENGTH

DELIMITERS = ",;\t|"
NO_DELIMITER = "\uffff"
"""The delimiter of a one-column table, where a comma is part of the term. No text contains it."""
CLOSING_LINES = ("\x1a", "```")  # left by DOS tools, and by copying from Markdown

_UNCLOSED = "a quote is never closed, and was read as a character; if it opens a cell, close it"
_SWALLOWED = (
    "quotes make one cell of lines that look like rows; remove the quotes, or if it is one cell, "
    "save the file as xlsx"
)

Lines = Callable[[], Iterator[str]]
"""Reads a file anew, keeping its line ends."""

csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_LENGTH))


class _TooLongError(Exception):
    pass


class _LineReader:
    """`position` counts the lines before the next one."""

    def __init__(self, reopen: Lines, position: int) -> None:
        self.reopen, self.position = reopen, position
        self._lines = islice(reopen(), position, None)
        self._put_back = deque[str]()

    def next(self) -> str:
        line = self._put_back.popleft() if self._put_back else next(self._lines, "")
        self.position += bool(line)
        return line

    def put_back(self, lines: list[str]) -> None:
        self._put_back.extendleft(reversed(lines))
        self.position -= len(lines)


def records(path: Path, reopen: Lines, delimiter: str, first: int, remarks: Remarks) -> Records:
    """The rows from the header's line, `first`, on. A row is numbered by its first line."""
    lines, number, width = _LineReader(reopen, first - 1), first, 0
    while line := lines.next():
        taken = [line]
        try:
            if '"' in line or len(line) > MAX_TEXT_LENGTH:
                cells = _quoted_cells(lines, taken, delimiter)
            else:
                cells = line.rstrip("\r\n").split(delimiter)
        except _TooLongError:
            yield number, [], TOO_LONG
            number += _pass_over_row(path, number, lines, taken, delimiter)
            continue
        if cells is None:
            if taken[1:]:
                remarks.add(_UNCLOSED, f"row {number}")
            lines.put_back(taken[1:])
            cells, taken = _with_stray_quotes(line.rstrip("\r\n"), delimiter), [line]
        width = width or len(cells)
        if len(cells) < width and taken[-1][-1] not in "\r\n" and "".join(cells).strip():
            if line not in CLOSING_LINES:
                raise cut_short(path, number)
        elif taken[1:] and _look_like_rows(taken, delimiter, len(cells)):
            yield number, [], _SWALLOWED
        elif len(cells) > 1 or line.rstrip("\r\n") not in CLOSING_LINES:
            yield number, [*map(unguarded, cells)] if "'" in "".join(taken) else cells, None
        number += len(taken)


def _quoted_cells(lines: _LineReader, taken: list[str], delimiter: str) -> list[str] | None:
    """The cells of the row that starts in `taken`, which gains its further lines.

    None if the quotes do not pair up.
    """
    start = lines.position - 1

    def onwards() -> Iterator[str]:
        length = len(taken[0])
        while length <= MAX_TEXT_LENGTH:
            yield taken[-1]
            if not (line := lines.next()):
                return
            taken.append(line)
            length += len(line)
        raise _TooLongError

    try:
        return _strictly(onwards(), delimiter, taken[0])
    except _TooLongError:
        if taken[1:] and _is_never_closed(islice(lines.reopen(), start, None), delimiter):
            return None
        raise


def _pass_over_row(
    path: Path, number: int, lines: _LineReader, taken: list[str], delimiter: str
) -> int:
    """Reads to the end of a row that is too long to hold. Returns the number of its lines."""
    is_quoted = taken[0].startswith('"') or f'{delimiter}"' in taken[0]
    quotes = count = 0
    for piece in chain(taken, iter(lines.next, "")):
        quotes += piece.count('"') * is_quoted
        count += piece[-1] in "\r\n"
        if piece[-1] in "\r\n" and quotes % 2 == 0:
            return count
    if quotes % 2:
        raise cut_short(path, number)
    return count


def _look_like_rows(lines: list[str], delimiter: str, width: int) -> bool:
    """A note's lines may have any number of commas, but not tabs or leading ids as rows do."""
    rows = [line.split(delimiter) for line in lines]
    is_telling = delimiter == "\t" or all(cells[0].isdecimal() for cells in rows)
    return width > 1 and is_telling and all(len(cells) == width for cells in rows)


def cut_short(path: Path, number: int) -> InputError:
    return InputError(
        f"{path}, row {number}: the file ends in the middle of a row, so it looks truncated; "
        "copy it again, or complete or remove that row"
    )


def _strictly(lines: Iterable[str], delimiter: str, first: str) -> list[str] | None:
    spaced = f'{delimiter} "' in first and bool(_spaced_pattern(delimiter).match(first))
    try:
        return next(csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=spaced))
    except csv.Error as error:
        if "limit" in str(error):
            raise _TooLongError from None
        return None


def _is_never_closed(lines: Iterator[str], delimiter: str) -> bool:
    """Tells a stray quote from an overlong cell. Only lines with a quote can close a cell."""
    try:
        return _strictly((line for line in lines if '"' in line), delimiter, "") is None
    except _TooLongError:
        return False


@cache
def _spaced_pattern(delimiter: str) -> re.Pattern[str]:
    """A quote after a delimiter and spaces, outside any cell's quotes, as people type it."""
    mark = re.escape(delimiter)
    return re.compile(rf'(?:(?:"(?:[^"]|"")*+"|[^"{mark}]*+){mark})++ +"')


@cache
def _cell_pattern(delimiter: str) -> re.Pattern[str]:
    mark = re.escape(delimiter)
    return re.compile(rf' *"((?:[^"]|"")*+)" *(?={mark}|\Z)|([^{mark}]*)')


def _with_stray_quotes(line: str, delimiter: str) -> list[str]:
    """A cell is quoted only if its quotes pair up."""
    cells, start = [], 0
    while start <= len(line) and (cell := _cell_pattern(delimiter).match(line, start)):
        quoted, plain = cell.groups()
        cells.append(plain if quoted is None else quoted.replace('""', '"'))
        start = cell.end() + 1
    return cells
