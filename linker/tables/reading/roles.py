"""A table read by the roles of its columns, as trimmed text."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from linker.errors import InputError
from linker.tables.cells import Binary, FileOptions, Margin, Nested, as_text
from linker.tables.reading import columns, standoff
from linker.tables.reading.sheets import NoHeaderError, Sheet, open_sheet
from linker.tables.streams import TOO_LONG
from linker.text.stored.composition import normalised

log = logging.getLogger(__name__)

AS_FOUND = FileOptions()

SPREADSHEET_ERRORS = frozenset(
    "#N/A #NAME? #REF! #VALUE! #DIV/0! #NUM! #NULL! #SPILL! #CALC! #ERROR! "  # noqa: SIM905
    "#Н/Д #ИМЯ? #ССЫЛКА! #ЗНАЧ! #ДЕЛ/0! #ЧИСЛО! #ПУСТО!".split()
)
_NO_HEADER = (
    "found no header row; a vocabulary has the columns CUI, lang, semantic_type, "
    "concept_name (name others with --column ROLE=HEADER); a mention file document_id, text, "
    "entity_type, spans, UMLS_CUI; aliases alias, target; and rewrites text, type, rewrite"
)


class Row(NamedTuple):
    """Trimmed text by role, or the reason why the row cannot be read."""

    number: int
    cells: dict[str, str]
    problem: str | None = None


@dataclass(frozen=True)
class Table:
    """`columns` has each role's positions in the header; `named` the roles that the user set."""

    sheet: Sheet
    columns: dict[str, list[int]]
    named: frozenset[str]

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
        """Only a bad cell in a column of `roles` makes a row unreadable."""
        needed = {}
        for role in (role for role in roles if role in self.columns):
            needed[role], *repeats = self.columns[role]
            if repeats:
                raise InputError(
                    f"{self.path}: two columns are named {self.header[needed[role]]!r}; "
                    "remove or rename one"
                )
        return self._rows(needed, needed | {role: self.columns[role][0] for role in optional})

    def _rows(self, needed: dict[str, int], wanted: dict[str, int]) -> Iterator[Row]:
        header, is_text = self.header, self.sheet.format == "text"
        width, repeats = len(header), 0
        for number, cells, problem in self.sheet.records(sorted({*wanted.values()})):
            if type(cells) is Margin:
                continue
            if problem == TOO_LONG:
                raise InputError(f"{self.path}, row {number}: {problem}")
            if not is_text:
                cells = [cell if type(cell) is str else as_text(cell) for cell in cells[:width]]
            if problem is None and len(cells) != width:
                if any(map(str.strip, cells[width:])):
                    problem = (
                        f"{len(cells)} cells under a header of {width}; put quotes around a cell "
                        "that holds the delimiter"
                    )
                cells = [*cells, *[""] * (width - len(cells))]
            if problem := problem or self._unusable_cell(cells, needed.values()):
                yield Row(number, {}, problem)
            elif cells == header:
                repeats += 1
            elif any(map(str.strip, cells)):
                # The context keeps its white space, because spans count it.
                by_role = {
                    role: cells[position] if role == "context" else tidy(cells[position])
                    for role, position in wanted.items()
                }
                yield Row(number, by_role)
        if repeats:
            log.info("%s: passed over %d rows that repeat the header", self.path, repeats)
        self.sheet.remarks.warn(self.path)

    def _unusable_cell(self, cells: Sequence[str], positions: Iterable[int]) -> str | None:
        for position in positions:
            cell = cells[position]
            if type(cell) is Nested:
                return f"{self.header[position]} holds a list or an object; give one value a row"
            if type(cell) is Binary:
                return f"{self.header[position]} holds bytes that are not UTF-8; export it as text"
            if cell in SPREADSHEET_ERRORS:
                title = self.header[position]
                return f"{title} holds the error {cell}; mend the formula or the cell"
        return None


def read_table(path: Path, options: FileOptions = AS_FOUND) -> Table:
    if records := standoff.reader(path, options):
        sheet = Sheet(path, "text", standoff.HEADER, 1, records)
    else:
        try:
            sheet = open_sheet(path, options, partial(columns.of_roles, named=options.columns))
        except NoHeaderError:
            raise InputError(f"{path}: {_NO_HEADER}") from None
    if titles := sum(any(map(str.isalnum, "".join(map(as_text, row)))) for row in sheet.above):
        log.warning("%s: passed over %d rows above the table", path, titles)
    named = {role for role, title in options.columns.items() if sheet.place(title) is not None}
    return Table(sheet, columns.positions(sheet.header, options.columns), frozenset(named))


def tidy(cell: str) -> str:
    """Undo the invisible changes that editors and exports make to text, and trim it."""
    if not cell.isascii():
        cell = normalised("NFC", cell.replace("\xa0", " ").replace("\ufeff", ""))
    return cell.strip("\0").strip()
