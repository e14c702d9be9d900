"""Adding columns to a copy of a workbook.

The sheet's XML is edited a row at a time, and what need not change is copied. Saving through
openpyxl would drop charts, pictures and the results of formulas.
"""

import re
import secrets
import shutil
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import IO, Any

from linker.tables import streams
from linker.tables.reading.sheets import Sheet
from linker.tables.xlsx import workbooks
from linker.tables.xlsx.layout import Layout, child
from linker.tables.xlsx.moves import Moves
from linker.tables.xlsx.worksheets import Worksheet, cell_name

Cells = Sequence[str | float | None]

_CONTENT_TYPES = "[Content_Types].xml"
_MAIN_TYPES = {
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml",
    ".xlsm": "application/vnd.ms-excel.sheet.macroEnabled.main+xml",
}
_KEEP_SPACES = {"{http://www.w3.org/XML/1998/namespace}space": "preserve"}
_LARGE_MEMBER = 1 << 29


def add_columns(
    file: IO[bytes],
    suffix: str,
    sheet: Sheet,
    worksheet: Worksheet,
    width: int,
    header: list[str],
    rows: Iterable[tuple[int, Sequence[Cells]]],
    moves: Moves,
) -> None:
    """`rows` gives each row's number and lists of new cells. It is written once for each list."""
    with worksheet.book.opened() as old:
        layout = Layout(sheet, worksheet, width, header, moves)
        edited = layout.tables | _workbook_parts(old, worksheet, layout, suffix)
    with (
        streams.seekable(sheet.path) as source,
        zipfile.ZipFile(source) as old,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for name in dict.fromkeys(old.namelist()):
            with new.open(name, "w", force_zip64=old.getinfo(name).file_size > _LARGE_MEMBER) as to:
                if name == worksheet.member:
                    to.writelines(_sheet_xml(worksheet, layout, sheet.term + 1, iter(rows)))
                elif name in edited:
                    to.write(_document(edited[name]))
                else:
                    with old.open(name) as member:
                        shutil.copyfileobj(member, to)


def _workbook_parts(
    archive: zipfile.ZipFile, worksheet: Worksheet, layout: Layout, suffix: str
) -> dict[str, Any]:
    """The changed XML outside the sheet, by member of the archive.

    The content type must agree with the suffix, and a defined name repeats the filter's range.
    """
    book, parts = worksheet.book, {}
    types = workbooks.parsed(archive, _CONTENT_TYPES)
    for entry in types.iterfind("{*}*"):
        if entry.get("PartName") == f"/{book.member}" and (
            entry.get("ContentType") != _MAIN_TYPES[suffix]
        ):
            entry.set("ContentType", _MAIN_TYPES[suffix])
            parts[_CONTENT_TYPES] = types
    if layout.filter:
        main = parts[book.member] = workbooks.parsed(archive, book.member)
        titles = [entry.get("name") for entry in main.iterfind("{*}sheets/{*}sheet")]
        for name in main.iterfind("{*}definedNames/{*}*[@name='_xlnm._FilterDatabase']"):
            if name.get("localSheetId") == str(titles.index(worksheet.title)):
                area = re.sub("([A-Z]+)", r"$\1$", str(layout.filter))
                name.text = f"{name.text.rpartition('!')[0]}!{area}"
    return parts


def _sheet_xml(
    worksheet: Worksheet, layout: Layout, term: int, added: Iterator[tuple[int, Sequence[Cells]]]
) -> Iterator[bytes]:
    from lxml import etree

    # The rows are streamed between the two halves of the frame.
    placeholder = layout.frame.find("{*}sheetData").text = secrets.token_hex()
    start, _, end = _document(layout.frame).partition(placeholder.encode())
    # A row that is serialised alone declares the sheet's namespaces again.
    declared = [
        f' xmlns{":" * bool(prefix)}{prefix or ""}="{uri}"'.encode()
        for prefix, uri in layout.frame.nsmap.items()
    ]

    def serialised(row: Any) -> bytes:
        xml: bytes = etree.tostring(row, encoding="UTF-8", with_tail=False)
        for declaration in declared:
            xml = xml.replace(declaration, b"", 1)
        return xml

    def written(
        row: Any, old_number: int, cells: dict[int, Any], copies: Sequence[Cells]
    ) -> Iterator[bytes]:
        for number, values in enumerate(copies, layout.moves.first(old_number)):
            if values or number != old_number:
                _put(row, number, cells, dict(enumerate(values, layout.start)), None)
            yield serialised(row)

    yield start
    upcoming = next(added, None)
    for number, row, cells in worksheet.xml_rows():
        if number == layout.header_row:
            _put(row, number, cells, layout.titles, cells[term].get("s"))
        copies: Sequence[Cells] = [[]]
        while upcoming and upcoming[0] <= number:
            added_number, added_cells = upcoming
            upcoming = next(added, None)
            if added_number == number:
                copies = added_cells
            else:  # a blank row that has no element yet
                blank = row.makeelement(row.tag, nsmap=row.nsmap)
                yield from written(blank, added_number, {}, added_cells)
        yield from written(row, number, cells, copies)
    yield end


def _put(
    row: Any,
    number: int,
    cells: dict[int, Any],
    values: Mapping[int, str | float | None],
    style: str | None,
) -> None:
    """Renumber a row, and set `values` in it. A cell that they replace held only formatting."""
    row.set("r", str(number))
    row.attrib.pop("spans", None)
    for column, value in values.items():
        cells.pop(column, None)
        if isinstance(value, str):
            cells[column] = child(row, "c", t="inlineStr", **({"s": style} if style else {}))
            child(child(cells[column], "is"), "t", **_KEEP_SPACES).text = workbooks.escape(value)
        elif value is not None:
            cells[column] = child(row, "c")
            child(cells[column], "v").text = repr(value)
    for column, cell in cells.items():
        cell.set("r", cell_name(column, number))
    row[:] = [cells[column] for column in sorted(cells)]


def _document(root: Any) -> bytes:
    from lxml import etree

    return bytes(etree.tostring(root, encoding="UTF-8", xml_declaration=True, standalone=True))
