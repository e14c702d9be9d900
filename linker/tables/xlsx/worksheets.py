"""The rows of a workbook's sheet, streamed from its XML."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from linker.errors import InputError
from linker.tables.cells import Margin, Records, Remarks, Shown, Values
from linker.tables.xlsx import number_formats, workbooks
from linker.tables.xlsx.workbooks import Workbook

_UNCALCULATED = object()
_NO_RESULT = (
    "a formula has no stored result, and was read as blank; open the workbook in a spreadsheet "
    "and save it"
)
_MERGED_ACROSS = "merged with a cell to its left, and read as blank; unmerge it if it holds a term"


class Area(NamedTuple):
    """A rectangle of cells. Columns and rows count from 1."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def of(cls, element: Any) -> "Area":
        from openpyxl.utils import range_boundaries

        whole = 1, 1, workbooks.MOST_COLUMNS, workbooks.MOST_ROWS
        edges = zip(range_boundaries(element.get("ref")), whole, strict=True)
        return cls(*(edge or default for edge, default in edges))

    def __str__(self) -> str:
        return f"{cell_name(self.left, self.top)}:{cell_name(self.right, self.bottom)}"

    @property
    def has_several_cells(self) -> bool:
        return self.left <= self.right and (self.left, self.top) != (self.right, self.bottom)

    def meets(self, other: "Area") -> bool:
        across = max(self.left, other.left) <= min(self.right, other.right)
        return across and max(self.top, other.top) <= min(self.bottom, other.bottom)

    def holds(self, column: int, row: int) -> bool:
        return self.left <= column <= self.right and self.top <= row <= self.bottom


def cell_name(column: int, row: int) -> str:
    from openpyxl.utils import get_column_letter

    return f"{get_column_letter(column)}{row}"


class Worksheet:
    def __init__(self, book: Workbook, title: str) -> None:
        self.book, self.title, self.member = book, title, book.sheets[title]

    @classmethod
    def all(cls, book: Workbook, name: str | None) -> list["Worksheet"]:
        """The sheet of that name, or every sheet."""
        titles = [title for title in book.sheets if name is None or title.lower() == name.lower()]
        if name is not None and not titles:
            raise InputError(
                f"{book.path}: no sheet is named {name}; --sheet takes one of "
                + ", ".join(book.sheets)
            )
        return [cls(book, title) for title in titles]

    @cached_property
    def frame(self) -> Any:
        """The sheet's XML without its rows."""
        with self.book.opened() as archive:
            for row in workbooks.elements(archive, self.member, "row"):
                data = row.getparent()
            data.clear()
            return data.getparent()

    @cached_property
    def merged(self) -> list[Area]:
        return [*map(Area.of, self.frame.iterfind("{*}mergeCells/{*}mergeCell"))]

    @cached_property
    def tables(self) -> dict[str, Any]:
        """The XML of each of the sheet's Tables, by its member of the archive."""
        from openpyxl.packaging.relationship import get_dependents

        if self.frame.find("{*}tableParts/*") is None:
            return {}
        with self.book.opened() as archive:
            folder, name = posixpath.split(self.member)
            related = get_dependents(archive, f"{folder}/_rels/{name}.rels")
            members = (r.target for r in related if posixpath.basename(r.Type) == "table")
            return {member: workbooks.parsed(archive, member) for member in members}

    def xml_rows(self) -> Iterator[tuple[int, Any, dict[int, Any]]]:
        """Each row's number, its element, and its cells' elements by column."""
        from openpyxl.utils import column_index_from_string

        number = 0
        with self.book.opened() as archive:
            for row in workbooks.elements(archive, self.member, "row"):
                # A row or a cell without an `r` attribute comes right after the previous one.
                previous, number = number, int(float(row.get("r", number + 1)))
                if not previous < number <= workbooks.MOST_ROWS:
                    raise ValueError(f"row {number} is out of place")
                column, cells = 0, {}
                for cell in row.iterchildren("{*}c"):
                    letters = cell.get("r", "").rstrip("0123456789")
                    column = column_index_from_string(letters) if letters else column + 1
                    cells[column] = cell
                yield number, row, cells

    def top(self, count: int) -> list[tuple[int, Values]]:
        """Every row down to the `count`th that holds something."""
        filled = dict(islice(self._filled_rows(Remarks()), count))
        return [(n, filled.get(n, [])) for n in range(1, max(filled, default=0) + 1)]

    def records(self, header: int, positions: Sequence[int], remarks: Remarks) -> Records:
        """The rows under the header. Each row of a merged cell has that cell's value."""
        columns = [position + 1 for position in positions]
        margin = self._margin(header, columns[0])
        merged_from_row = defaultdict[int, list[Area]](list)
        for area in (area for area in self.merged if area.top > header):
            merged_from_row[area.top].append(area)
            for column in columns:
                if area.left < column <= area.right:
                    remarks.add(_MERGED_ACROSS, cell_name(column, area.top))
        carried: list[tuple[Area, Any]] = []
        for number, values in self._every_row(header, columns, remarks):
            carried = [(area, value) for area, value in carried if area.bottom >= number]
            for area, value in carried:
                _set_value(values, area.left, value)
            for area in merged_from_row.get(number, ()):
                if area.left <= len(values):
                    carried.append((area, values[area.left - 1]))
            yield number, Margin(values) if number in margin else values, None

    def _margin(self, header: int, column: int) -> set[int]:
        """The lower rows of a tall header, and the totals of the Table that holds the column."""
        tall = (area for area in self.merged if area.holds(column, header))
        rows = {number for area in tall for number in range(header, area.bottom + 1)}
        for table in self.tables.values():
            if Area.of(table).holds(column, header) and table.get("totalsRowCount") == "1":
                rows.add(Area.of(table).bottom)
        return rows

    def _every_row(
        self, header: int, wanted: Sequence[int], remarks: Remarks
    ) -> Iterator[tuple[int, list[Any]]]:
        """Formatted but empty rows below the table are not part of it."""
        last = header
        for number, values in self._filled_rows(remarks, wanted):
            if number > header:
                yield from ((blank, []) for blank in range(last + 1, number))
                yield number, values
                last = number

    def _filled_rows(
        self, remarks: Remarks, wanted: Sequence[int] = ()
    ) -> Iterator[tuple[int, list[Any]]]:
        for number, _, cells in self.xml_rows():
            values: list[Any] = []
            for column, cell in cells.items():
                try:
                    value = self._value(cell) if len(cell) else None
                except (ValueError, IndexError) as error:
                    raise InputError(
                        f"{self.book.path}, row {number}: {cell_name(column, number)} is damaged "
                        f"({error}); open the workbook in a spreadsheet and save it"
                    ) from None
                if value is _UNCALCULATED:
                    # The column is part of the remark, so that each column's cells are named.
                    letters = cell_name(column, 1)[:-1]
                    remark = f"in column {letters} {_NO_RESULT}"
                    remarks.add(remark, f"{letters}{number}", is_loss=column in wanted)
                    value = ""
                if value is not None:
                    _set_value(values, column, value)
            if values:
                yield number, values

    def _value(self, cell: Any) -> Any:
        parts = {part.tag.rpartition("}")[2]: part for part in cell}
        if "is" in parts:
            return workbooks.rich_text(parts["is"])
        kind, stored = cell.get("t", "n"), parts["v"].text if "v" in parts else None
        if not stored:
            if "f" not in parts:
                return None
            return "" if kind == "str" and "v" in parts else _UNCALCULATED
        if kind == "s":
            return self.book.strings[int(stored)]
        if kind == "b":
            return Shown.of("FALSE", False) if stored in ("0", "false") else Shown.of("TRUE", True)
        if kind == "d":
            return datetime.fromisoformat(stored) if "-" in stored else stored
        if kind != "n":
            return workbooks.unescape(stored)
        number = int(stored) if stored.lstrip("-").isdecimal() else float(stored)
        code = self.book.formats.get(cell.get("s", "0"), "General")
        return number_formats.shown(number, code, self.book.epoch)


def _set_value(values: list[Any], column: int, value: Any) -> None:
    values += [None] * (column - len(values))
    values[column - 1] = value
