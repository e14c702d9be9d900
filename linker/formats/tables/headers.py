"""Which of a table's first rows is its header."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from linker.formats.cells import Values, as_text
from linker.formats.tables.columns import plain

MOST_ROWS_ABOVE = 50

Recognise = Callable[[Sequence[str]], Sequence[int]]
"""Gives the places of the columns that a reader wants, or none if these cells are no header."""

Top = Sequence[tuple[int, Values]]
"""The first rows of a table, each with its number."""


class Header(NamedTuple):
    """A row that names wanted columns. `over_cells` says that the next filled row has several."""

    number: int
    cells: list[str]
    places: Sequence[int]
    above: list[Values]
    width: int
    before_blank: bool
    over_cells: bool
    delimiter: str

    @property
    def titles(self) -> list[str]:
        return [self.cells[at].strip() for at in self.places]


def candidates(top: Top, recognise: Recognise, delimiter: str = ",") -> Iterator[Header]:
    rows = [[as_text(value) for value in values] for _, values in top]
    filled = [at for at, cells in enumerate(rows) if any(map(str.strip, cells))]
    for at, below in zip(filled, [*filled[1:], None], strict=False):
        if places := recognise(rows[at]):
            width = max(place for place, cell in enumerate(rows[at], 1) if cell.strip())
            over_cells = below is not None and len(rows[below]) > 1
            above = [values for _, values in top[:at]]
            yield Header(
                top[at][0], rows[at], places, above, width, below != at + 1, over_cells, delimiter
            )


def choose(found: Iterable[Header]) -> Header | None:
    """The first row that names the columns, unless it is a title and a later row names them too."""
    by_row: dict[int, Header] = {}
    for header in sorted(found, key=_fit, reverse=True):
        by_row.setdefault(header.number, header)
    chosen = None
    for _, header in sorted(by_row.items()):
        if chosen is None or _is_title(chosen, header):
            chosen = header
    return chosen


def _fit(header: Header) -> tuple[int, int, int]:
    """Under a wrong delimiter a title may still be recognised, but with punctuation around it."""
    punctuation = sum(len(title) - len(plain(title)) for title in header.titles)
    return len(header.places), -punctuation, len(header.cells)


def _is_title(row: Header, later: Header) -> bool:
    def is_label(header: Header) -> bool:
        return header.titles[0].endswith(":") and len(header.places) == 1

    if [*map(plain, row.cells)] == [*map(plain, later.cells)]:
        return False
    if is_label(row) and not is_label(later):
        return True
    if row.width == 1:
        return later.width > 1 and later.over_cells
    # A cell of the data may happen to be a word such as "text", but seldom the header's own word.
    same_words = {*map(plain, row.titles)} <= {*map(plain, later.titles)}
    return same_words and (row.width < later.width or (row.before_blank and later.width > 1))
