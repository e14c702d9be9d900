"""A table read by the roles of its columns, as trimmed text."""

import logging
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from linker.errors import InputError
from linker.formats.cells import FileOptions, Margin, Nested, as_text
from linker.formats.corpora import standoff
from linker.formats.tables import columns
from linker.formats.tables.sheets import NoHeaderError, Sheet, open_sheet

log = logging.getLogger(__name__)

AS_FOUND = FileOptions()

SPREADSHEET_ERRORS = frozenset(
    "#N/A #NAME? #REF! #VALUE! #DIV/0! #NUM! #NULL! #SPILL! #CALC! #ERROR! "  # noqa: SIM905
    "#Н/Д #ИМЯ? #ССЫЛКА! #ЗНАЧ! #ДЕЛ/0! #ЧИСЛО! #ПУСТО!".split()
)


class Row(NamedTuple):
    """Trimmed text by role, or the reason why the row cannot be read."""

    number: int
    cells: dict[str, str]
    problem: str | None = None


@dataclass(frozen=True)
class Table:
    """`columns` gives each role's places in the header. The user gave those of `named` roles."""

    sheet: Sheet
    columns: dict[str, list[int]]
    named: frozenset[str] = frozenset()

    @property
    def path(self) -> Path:
        return self.sheet.path

    @property
    def header(self) -> Sequence[str]:
        return self.sheet.header

    def require(self, **titles: str) -> None:
        for role, title in titles.items():
            if role not in self.columns:
                raise InputError(
                    f"{self.path}: the header has no {title} column; add it, or rename yours"
                )

    def rows(self, *roles: str, optional: Sequence[str] = ()) -> Iterator[Row]:
        """Nothing in an `optional` column, or in any other, is a reason to refuse a row."""
        found = {role: self.columns[role] for role in roles if role in self.columns}
        for first, *others in found.values():
            if others:
                raise InputError(
                    f"{self.path}: two columns are named {self.header[first]!r}; "
                    "remove or rename one"
                )
        needed = {role: places[0] for role, places in found.items()}
        return self._rows(needed, needed | {role: self.columns[role][0] for role in optional})

    def _rows(self, needed: dict[str, int], found: dict[str, int]) -> Iterator[Row]:
        header, is_text = self.header, self.sheet.format == "text"
        width, repeats = len(header), 0
        for number, cells, problem in self.sheet.records(sorted({*found.values()})):
            if type(cells) is Margin:
                continue
            if not is_text:
                cells = [cell if type(cell) is str else as_text(cell) for cell in cells[:width]]
            if problem is None and len(cells) != width:
                if any(map(str.strip, cells[width:])):
                    problem = (
                        f"{len(cells)} cells under a header of {width}; put quotes around a cell "
                        "that holds the delimiter"
                    )
                cells = [*cells, *[""] * (width - len(cells))]
            if problem := problem or self._unusable_cell(cells, needed):
                yield Row(number, {}, problem)
            elif cells == header:
                repeats += 1
            elif any(map(str.strip, cells)):
                # The context keeps its white space, which spans count.
                tidied = {
                    r: cells[i] if r == "context" else tidy(cells[i]) for r, i in found.items()
                }
                yield Row(number, tidied)
        if repeats:
            log.warning("%s: passed over %d rows that repeat the header", self.path, repeats)
        for remark in self.sheet.remarks:
            log.warning("%s: %s", self.path, remark)

    def _unusable_cell(self, cells: Sequence[str], found: dict[str, int]) -> str | None:
        for at in found.values():
            if type(cells[at]) is Nested:
                return f"{self.header[at]} holds a list or an object; give one value a row"
            if cells[at] in SPREADSHEET_ERRORS:
                return (
                    f"{self.header[at]} holds the error {cells[at]}; mend the formula or the cell"
                )
        return None


def read_table(path: Path, options: FileOptions = AS_FOUND) -> Table:
    if read := standoff.reader(path, options):
        sheet = Sheet(path, "text", standoff.HEADER, 1, read)
    else:
        try:
            sheet = open_sheet(path, options, partial(columns.of_roles, named=options.columns))
        except NoHeaderError:
            raise columns.no_header(path) from None
    if titles := sum(any(map(str.isalnum, "".join(map(as_text, row)))) for row in sheet.above):
        log.warning("%s: passed over %d rows above the table", path, titles)
    headers = set(map(columns.plain, sheet.header))
    named = {role for role, title in options.columns.items() if columns.plain(title) in headers}
    return Table(sheet, columns.positions(sheet.header, options.columns), frozenset(named))


def tidy(cell: str) -> str:
    """Undo what editors and exports do to text without showing it."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell.replace("\xa0", " ").replace("\ufeff", ""))
    return cell.strip("\0").strip()
