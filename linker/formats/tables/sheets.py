"""A user's table with every row and column. Its format, delimiter and header are found here."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Literal

from linker.errors import InputError
from linker.formats import charsets, streams
from linker.formats.cells import FileOptions, Records, Remarks, Values, as_text
from linker.formats.tables import columns, delimited, headers, json_lines, parquet
from linker.formats.tables.headers import MOST_ROWS_ABOVE, Recognise
from linker.formats.tables.workbooks import Workbook
from linker.formats.tables.worksheets import Worksheet

TERM_HEADERS = ("text", "mention", "term", "reported term", "verbatim", "verbatim term", "термин")


@dataclass(frozen=True)
class Sheet:
    """`records` reads the rows under the header anew on each call, blank ones too.

    Given the places of some columns, it may leave the others empty. `above` holds the rows before
    the header, and `term` is the place of the terms' column.
    """

    path: Path
    format: Literal["text", "xlsx", "parquet", "json"]
    header: Sequence[str]
    term: int
    records: Callable[[Sequence[int] | None], Records]
    above: Sequence[Values] = ()
    delimiter: str = ","
    worksheet: Worksheet | None = None
    remarks: Remarks = field(default_factory=Remarks)

    def rows(self) -> Iterator[tuple[int, Values]]:
        for number, values, problem in self.records(None):
            if problem:
                raise InputError(f"{self.path}, row {number}: {problem}")
            yield number, values

    def is_split_wrongly(self, values: Values) -> bool:
        return self.format == "text" and any(map(str.strip, values[len(self.header) :]))

    def place(self, header: str) -> int | None:
        return next(iter(columns.first_of(self.header, [header])), None)


class NoHeaderError(Exception):
    """`rows` are those that were tried."""

    def __init__(self, rows: Iterable[Values]) -> None:
        self.rows = list(rows)


def read_sheet(path: Path, options: FileOptions) -> Sheet:
    """The table whose header names the terms' column."""
    wanted = [options.columns["text"]] if "text" in options.columns else TERM_HEADERS
    try:
        sheet = open_sheet(path, options, lambda cells: columns.first_of(cells, wanted))
    except NoHeaderError as error:
        filled = ([text for text in map(as_text, row) if text.strip()] for row in error.rows)
        widest = ", ".join(repr(text[:40]) for text in max(filled, key=len, default=[])[:30])
        raise InputError(
            f"{path}: found no column named {wanted[0]!r}; give the terms' header with --column"
            + (f", one of {widest}" if widest else "")
        ) from None
    title = columns.plain(sheet.header[sheet.term])
    if sum(columns.plain(cell) == title for cell in sheet.header) > 1:
        raise InputError(f"{path}: two columns are named {sheet.header[sheet.term]!r}; rename one")
    return sheet


def open_sheet(path: Path, options: FileOptions, recognise: Recognise) -> Sheet:
    head = streams.head(path)
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path}: an old or encrypted Excel file; save it as xlsx or CSV")
    if head.startswith(b"PK\x03\x04"):
        return _workbook(path, options.sheet, recognise)
    if head.startswith(b"PAR1"):
        names = parquet.names(path)
        term = _first_place(names, recognise)
        return Sheet(path, "parquet", names, term, lambda places: parquet.records(path, places))
    return _text(path, charsets.of_file(path, options.encoding), recognise)


def _first_place(names: Sequence[str], recognise: Recognise) -> int:
    if not (places := recognise(names)):
        raise NoHeaderError([names])
    return places[0]


def _workbook(path: Path, name: str | None, recognise: Recognise) -> Sheet:
    tops = {sheet: sheet.top(MOST_ROWS_ABOVE) for sheet in Worksheet.all(Workbook(path), name)}
    found = {
        sheet: header
        for sheet, top in tops.items()
        if (header := headers.choose(headers.candidates(top, recognise)))
    }
    if not found:
        raise NoHeaderError(values for top in tops.values() for _, values in top)
    if len(found) > 1:
        titles = " and ".join(sheet.title for sheet in found)
        raise InputError(f"{path}: the sheets {titles} each hold a table; choose one with --sheet")
    [(sheet, header)], remarks = found.items(), Remarks()
    for other in (other for other, top in tops.items() if top and other is not sheet):
        remarks.add("passed over for want of a header row", f"the sheet {other.title}")

    def records(_places: object) -> Records:
        return sheet.records(header.number, header.places, remarks)

    term = header.places[0]
    return Sheet(path, "xlsx", header.cells, term, records, header.above, ",", sheet, remarks)


def _text(path: Path, encoding: str, recognise: Recognise) -> Sheet:
    def lines() -> Iterator[str]:
        read = streams.lines(streams.blocks(path), path, encoding, verbatim=True)
        return chain([line.removeprefix("\ufeff") for line in islice(read, 1)], read)

    # A header's cells may hold line breaks, so the first rows can take more lines than that.
    start = list(islice(lines(), 4 * MOST_ROWS_ABOVE))
    tops = {mark: _top(path, start, mark) for mark in delimited.DELIMITERS}
    header = headers.choose(
        found for mark, top in tops.items() for found in headers.candidates(top, recognise, mark)
    )
    for first, line in enumerate(start[: header.number if header else MOST_ROWS_ABOVE], 1):
        if json_lines.opens_object(line):
            return _json(
                path, lines, first, [[own.strip()] for own in start[: first - 1]], recognise
            )
    if header is None:
        raise NoHeaderError(values for top in tops.values() for _, values in top[:5])
    mark, remarks = header.delimiter if header.cells[1:] else delimited.NO_DELIMITER, Remarks()

    def records(_places: object) -> Records:
        return islice(delimited.records(path, lines, mark, header.number, remarks), 1, None)

    above = [row for row in header.above if not row[0].startswith("sep=")]
    term, delimiter = header.places[0], header.delimiter
    return Sheet(path, "text", header.cells, term, records, above, delimiter, None, remarks)


def _top(path: Path, lines: Sequence[str], delimiter: str) -> headers.Top:
    """A fault ends the search for the header. It is reported when the rows are read."""
    top = []
    with suppress(InputError):
        rows = delimited.records(path, lambda: iter([*lines, "\n"]), delimiter, 1, Remarks())
        for number, values, _ in islice(rows, MOST_ROWS_ABOVE):
            top.append((number, values))
    return top


def _json(
    path: Path, lines: delimited.Lines, first: int, above: Sequence[Values], recognise: Recognise
) -> Sheet:
    keys = json_lines.keys(path, lines, first)
    term = _first_place(keys, recognise)
    return Sheet(
        path, "json", keys, term, lambda _: json_lines.records(path, lines, first, keys), above
    )
