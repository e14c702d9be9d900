"""Rows of delimited text.

The `csv` module parses each row strictly. If it rejects a row, that row's first line is split on
its own, with unpaired quotes read as ordinary characters.
"""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path

from linker.errors import InputError
from linker.tables.cells import Records, Remarks, unguarded
from linker.tables.streams import MAX_LINE_LENGTH

DELIMITERS = ",;\t|"
NO_DELIMITER = "\uffff"
"""The delimiter of a one-column table, where a comma is part of the term. No text contains it."""
CLOSING_LINES = ("\x1a", "```")  # left by DOS tools, and by copying from Markdown

_UNCLOSED = "a quote is never closed, and was read as a character; if it opens a cell, close it"
_SWALLOWED = (
    "quotes make one cell of lines that look like rows; if they are rows, save the file from a "
    "spreadsheet or remove the quotes"
)

Lines = Callable[[], Iterator[str]]
"""Reads a file anew, keeping its line ends."""

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))


class _TooLongError(Exception):
    pass


def records(path: Path, reopen: Lines, delimiter: str, first: int, remarks: Remarks) -> Records:
    """The rows from the header's line, `first`, on. A row is numbered by its first line."""
    lines = islice(reopen(), first - 1, None)
    put_back = deque[str]()

    def onwards(taken: list[str]) -> Iterator[str]:
        """The line in `taken` and those after it, each added to `taken` as it is read."""
        yield taken[0]
        length = len(taken[0])
        while line := put_back.popleft() if put_back else next(lines, ""):
            taken.append(line)
            if (length := length + len(line)) > MAX_LINE_LENGTH:
                raise _TooLongError
            yield line

    def quoted(line: str, number: int) -> tuple[list[str], list[str]]:
        """The cells of the row that starts with this line, and the lines that it takes."""
        taken = [line]
        try:
            cells = _strictly(onwards(taken), delimiter, line)
        except _TooLongError:
            _refuse_if_closed(path, islice(reopen(), number - 1, None), delimiter, number)
            cells = None
        if cells is None:
            if len(taken) > 1:
                remarks.add(_UNCLOSED, f"row {number}")
            put_back.extendleft(reversed(taken[1:]))
            return _with_stray_quotes(line.rstrip("\r\n"), delimiter), [line]
        if len(taken) > 1 and all(part.count(delimiter) == len(cells) - 1 for part in taken):
            remarks.add(_SWALLOWED, f"row {number}")
        return cells, taken

    number, width = first, 0
    while line := put_back.popleft() if put_back else next(lines, ""):
        if '"' in line:
            cells, taken = quoted(line, number)
        else:
            cells, taken = line.rstrip("\r\n").split(delimiter), [line]
        width = width or len(cells)
        if len(cells) > 1 or line.rstrip("\r\n") not in CLOSING_LINES:
            if len(cells) < width and taken[-1][-1] not in "\r\n" and "".join(cells).strip():
                raise cut_short(path, number)
            yield number, [*map(unguarded, cells)] if "'" in "".join(taken) else cells, None
        number += len(taken)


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


def _refuse_if_closed(path: Path, lines: Iterator[str], delimiter: str, number: int) -> None:
    """Tell an overlong cell, which is refused, from a stray quote that is never closed.

    Only lines with a quote can close a cell, so the others need not be held in memory.
    """
    try:
        if _strictly((line for line in lines if '"' in line), delimiter, "") is None:
            return
    except _TooLongError:
        pass
    raise InputError(
        f"{path}, row {number}: over {MAX_LINE_LENGTH:,} characters long; shorten the quoted cell, "
        "or give a long text as a file of its own"
    )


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
