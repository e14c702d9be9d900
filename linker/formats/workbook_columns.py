"""Adding columns to a copy of a workbook.

Only the one sheet's XML is edited. Saving through openpyxl would drop charts, pictures and the
results of formulas.
"""

import zipfile
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import IO, Any

from linker.formats import streams, workbooks
from linker.formats.sheets import Sheet

Cells = Sequence[str | float | None]


def add_columns(
    file: IO[bytes], sheet: Sheet, width: int, header: Cells, rows: Iterable[tuple[int, Cells]]
) -> None:
    from lxml import etree

    with workbooks.opened_sheets(sheet.path, sheet.title) as [opened]:
        member = opened._worksheet_path
    with (
        streams.seekable(sheet.path) as source,
        zipfile.ZipFile(source) as old,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as new,
    ):
        root = etree.fromstring(old.read(member), etree.XMLParser(resolve_entities=False))
        _Worksheet(root).add(width, len(sheet.above) + 1, sheet.term + 1, header, rows)
        edited = etree.tostring(root, encoding="UTF-8", xml_declaration=True, standalone=True)
        for name in old.namelist():
            new.writestr(name, edited if name == member else old.read(name))


class _Worksheet:
    def __init__(self, root: Any) -> None:
        from openpyxl.utils import coordinate_to_tuple, get_column_letter, range_boundaries

        self._root, self._letters = root, get_column_letter
        self._namespace = root.tag.removesuffix("worksheet")
        self._data = root.find("{*}sheetData")
        self._merged = [range_boundaries(m.get("ref")) for m in root.iterfind(".//{*}mergeCell")]
        # A row or a cell without an `r` attribute comes right after the previous one.
        self._rows: dict[int, Any] = {}
        self._last_filled, number = 0, 0
        for row in self._data:
            number, column = int(row.get("r", number + 1)), 0
            row.set("r", str(number))
            self._rows[number] = row
            for cell in row.iterfind("{*}c"):
                column = coordinate_to_tuple(cell.get("r"))[1] if cell.get("r") else column + 1
                cell.set("r", f"{self._letters(column)}{number}")
                self._last_filled = max(self._last_filled, column if len(cell) else 0)

    def add(
        self,
        width: int,
        header_row: int,
        term: int,
        header: Cells,
        rows: Iterable[tuple[int, Cells]],
    ) -> None:
        merged: list[Any] = self._merged
        start = 1 + max(width, self._last_filled, *(right for _, _, right, _ in merged))
        header_ends = max(
            (low for left, top, _, low in merged if (left, top) == (term, header_row)), default=0
        )
        title = self._rows[header_row].find(f"*[@r='{self._letters(term)}{header_row}']")
        below = ((number, cells) for number, cells in rows if number > header_ends)
        for number, cells in chain([(header_row, header)], below):
            self._put(number, start, cells, title.get("s") if number == header_row else None)
        self._data[:] = [self._rows[number] for number in sorted(self._rows)]
        for size in self._root.iterfind("{*}dimension"):
            size.set("ref", f"A1:{self._letters(start + len(header) - 1)}{max(self._rows)}")

    def _put(self, number: int, start: int, values: Cells, style: str | None) -> None:
        """Existing cells from column `start` on hold only formatting, and are replaced."""
        row = self._rows.get(number)
        if row is None:
            row = self._rows[number] = self._child(self._data, "row", r=str(number))
        row.attrib.pop("spans", None)
        first = f"{self._letters(start)}{number}"
        row[:] = [
            c for c in row.iterfind("{*}c") if (len(c.get("r")), c.get("r")) < (len(first), first)
        ]
        for column, value in enumerate(values, start):
            if value is None:
                continue
            place = {"r": f"{self._letters(column)}{number}"} | ({"s": style} if style else {})
            if isinstance(value, str):
                cell = self._child(row, "c", t="inlineStr", **place)
                self._child(self._child(cell, "is"), "t").text = workbooks.escape(value)
            else:
                self._child(self._child(row, "c", **place), "v").text = repr(value)

    def _child(self, parent: Any, tag: str, **attributes: str) -> Any:
        parent.append(child := parent.makeelement(self._namespace + tag, attributes))
        return child
