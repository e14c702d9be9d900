"""Which of a table's first rows is its header."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from linker.tables.cells import Values, as_text
from linker.tables.reading.columns import plain

MOST_ROWS_ABOVE = 50

Recognise = Callable[[Sequence[str]], Sequence[int]]
"""Gives the positions of the columns that a reader wants, or none if these cells are no header."""

Top = Sequence[tuple[int, Values]]
"""The first rows of a table, each with its number."""


class Header(NamedTuple):
    """A row that names wanted columns. `width` counts its cells up to the last filled one."""

    number: int
    cells: list[str]
    positions: Sequence[int]
    above: list[Values]
    width: int
    is_before_blank_row: bool
    is_above_several_cells: bool
    delimiter: str

    @property
    def titles(self) -> list[str]:
        return [self.cells[position].strip() for position in self.positions]


def candidates(top: Top, recognise: Recognise, delimiter: str = ",") -> Iterator[Header]:
    rows = [[as_text(value) for value in values] for _, values in top]
    filled = [index for index, cells in enumerate(rows) if any(map(str.strip, cells))]
    for index, below in pairwise([*filled, -1]):
        if positions := recognise(cells := rows[index]):
            yield Header(
                number=top[index][0],
                cells=cells,
                positions=positions,
                above=[values for _, values in top[:index]],
                width=max(column for column, cell in enumerate(cells, 1) if cell.strip()),
                is_before_blank_row=below != index + 1,
                is_above_several_cells=below >= 0 and len(rows[below]) > 1,
                delimiter=delimiter,
            )


def choose(headers: Iterable[Header]) -> Header | None:
    """The first row that names the columns, unless it is a title and a later row names them too."""
    by_row: dict[int, Header] = {}
    for header in sorted(headers, key=_fit, reverse=True):
        by_row.setdefault(header.number, header)
    chosen = None
    for _, header in sorted(by_row.items()):
        if chosen is None or _is_title(chosen, header):
            chosen = header
    return chosen


def _fit(header: Header) -> tuple[int, int, int]:
    """Ranks a row's readings. A wrong delimiter leaves punctuation around recognised titles."""
    punctuation = sum(len(title) - len(plain(title)) for title in header.titles)
    return len(header.positions), -punctuation, len(header.cells)


def _is_title(row: Header, later: Header) -> bool:
    def is_label(header: Header) -> bool:
        return header.titles[0].endswith(":") and len(header.positions) == 1

    if [*map(plain, row.cells)] == [*map(plain, later.cells)]:
        return False
    if is_label(row) and not is_label(later):
        return True
    if row.width == 1:
        return later.width > 1 and later.is_above_several_cells
    # A cell of the data may happen to be a word such as "text", but seldom the header's own word.
    same_words = {*map(plain, row.titles)} <= {*map(plain, later.titles)}
    return same_words and (row.width < later.width or (row.is_before_blank_row and later.width > 1))
