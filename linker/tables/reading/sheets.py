"""A user's table with every row and column. Its format, delimiter and header are found here."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Literal

from linker.errors import InputError
from linker.tables import charsets, streams
from linker.tables.cells import FileOptions, Records, Remarks, Values, as_text
from linker.tables.reading import columns, delimited, headers, json_lines, parquet
from linker.tables.reading.headers import MOST_ROWS_ABOVE, Recognise
from linker.tables.xlsx.workbooks import Workbook
from linker.tables.xlsx.worksheets import Worksheet
from linker.types import MAX_TEXT_LENGTH

TERM_HEADERS = ("text", "mention", "term", "reported term", "verbatim", "verbatim term", "термин")
NO_HEADER = "passed over for want of a header row; add one, or choose one sheet with --sheet"


@dataclass(frozen=True)
class Sheet:
    """`records` reads the rows under the header anew on each call, blank ones too.

    Given the positions of some columns, it may leave the others empty. `above` holds the rows
    before the header, and `term` is the position of the terms' column.
    """

    path: Path
    format: Literal["text", "xlsx", "parquet", "json"]
    header: Sequence[str]
    term: int
    records: Callable[[Sequence[int] | None], Records]
    above: Sequence[Values] = ()
    remarks: Remarks = field(default_factory=Remarks)
    delimiter: str = ","
    worksheet: Worksheet | None = None

    def rows(self) -> Iterator[tuple[int, Values]]:
        for number, values, problem in self.records(None):
            if problem:
                raise InputError(f"{self.path}, row {number}: {problem}")
            yield number, values

    def is_split_wrongly(self, values: Values) -> bool:
        return self.format == "text" and any(map(str.strip, values[len(self.header) :]))

    def place(self, header: str) -> int | None:
        """The position of the column with this title, if there is one."""
        return next(iter(columns.first_of(self.header, [header])), None)


class NoHeaderError(Exception):
    """No row names the wanted columns. `rows` are those that were tried."""

    def __init__(self, rows: Iterable[Values]) -> None:
        self.rows = list(rows)


def read_sheet(path: Path, options: FileOptions, usual: Sequence[str] = TERM_HEADERS) -> Sheet:
    """The table whose header names the terms' column, as the user or the `usual` titles do."""
    wanted = [options.columns["text"]] if "text" in options.columns else usual
    try:
        sheet = open_sheet(path, options, lambda cells: columns.first_of(cells, wanted))
    except NoHeaderError as error:
        filled = ([text for text in map(as_text, row) if text.strip()] for row in error.rows)
        widest = ", ".join(repr(text[:40]) for text in max(filled, key=len, default=[])[:30])
        raise InputError(
            f"{path}: found no column named {wanted[0]!r}; give the terms' header with --column"
            + (f", one of {widest}" if widest else "")
        ) from None
    check_one_is_meant(sheet, wanted)
    return sheet


def check_one_is_meant(sheet: Sheet, wanted: Sequence[str]) -> None:
    titles = [cell for cell in sheet.header if columns.first_of([cell], wanted)]
    if len(set(map(columns.plain, titles))) > 1:
        raise InputError(
            f"{sheet.path}: {' and '.join(map(repr, titles))} could each be the column to read; "
            "choose one with --column"
        )
    if titles[1:]:
        raise InputError(f"{sheet.path}: two columns are named {titles[0]!r}; rename one")


def open_sheet(path: Path, options: FileOptions, recognise: Recognise) -> Sheet:
    """Each reading of its rows fails at the end if the file has changed since it was opened."""
    stamp = streams.Stamp.of(path)
    sheet = _of_any_format(path, options, recognise)

    def records(positions: Sequence[int] | None) -> Records:
        with stamp.unchanged():
            yield from sheet.records(positions)

    return replace(sheet, records=records)


def _of_any_format(path: Path, options: FileOptions, recognise: Recognise) -> Sheet:
    head = streams.head(path)
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path}: an old or encrypted Excel file; save it as xlsx or CSV")
    if head.startswith(b"PK\x03\x04"):
        return _workbook(path, options.sheet, recognise)
    if head.startswith(b"PAR1"):
        titles = parquet.schema(path).names
        term = _term_position(titles, recognise)
        return Sheet(path, "parquet", titles, term, partial(parquet.records, path))
    return _text(path, charsets.of_file(path, options.encoding), recognise)


def _term_position(titles: Sequence[str], recognise: Recognise) -> int:
    if not (positions := recognise(titles)):
        raise NoHeaderError([titles])
    return positions[0]


def _workbook(path: Path, name: str | None, recognise: Recognise) -> Sheet:
    tops = {sheet: sheet.top(MOST_ROWS_ABOVE) for sheet in Worksheet.all(Workbook(path), name)}
    tables = {
        sheet: header
        for sheet, top in tops.items()
        if (header := headers.choose(headers.candidates(top, recognise)))
    }
    if not tables:
        raise NoHeaderError(values for top in tops.values() for _, values in top)
    if len(tables) > 1:
        titles = " and ".join(sheet.title for sheet in tables)
        raise InputError(f"{path}: the sheets {titles} each hold a table; choose one with --sheet")
    [(sheet, header)] = tables.items()
    remarks = Remarks()
    for other, top in tops.items():
        if top and other is not sheet:
            remarks.add(NO_HEADER, f"the sheet {other.title}")

    def records(_positions: object) -> Records:
        return sheet.records(header.number, header.positions, remarks)

    term = header.positions[0]
    return Sheet(path, "xlsx", header.cells, term, records, header.above, remarks, worksheet=sheet)


def _text(path: Path, encoding: str, recognise: Recognise) -> Sheet:
    def lines() -> Iterator[str]:
        read = streams.lines(streams.blocks(path), path, encoding, verbatim=True)
        return chain([line.removeprefix("\ufeff") for line in islice(read, 1)], read)

    # Cells may hold line breaks, so the first rows can take several lines each.
    start = []
    for line in islice(lines(), 4 * MOST_ROWS_ABOVE):
        start.append(line)
        if len(line) > MAX_TEXT_LENGTH:
            break
    tops = {delimiter: _top(path, start, delimiter) for delimiter in delimited.DELIMITERS}
    candidates = (headers.candidates(top, recognise, delimiter) for delimiter, top in tops.items())
    header = headers.choose(chain.from_iterable(candidates))
    for first, line in enumerate(start[: header.number if header else MOST_ROWS_ABOVE], 1):
        if json_lines.opens_object(line):
            return _json(path, lines, start[: first - 1], recognise)
    if header is None and start and len(start[-1]) > MAX_TEXT_LENGTH:
        raise InputError(f"{path}, row {len(start)}: {streams.TOO_LONG}")
    if header is None:
        raise NoHeaderError(values for top in tops.values() for _, values in top[:5])
    delimiter = header.delimiter if len(header.cells) > 1 else delimited.NO_DELIMITER
    remarks = Remarks()

    def records(_positions: object) -> Records:
        return islice(delimited.records(path, lines, delimiter, header.number, remarks), 1, None)

    term = header.positions[0]
    above = [row for row in header.above if not row[0].startswith("sep=")]
    return Sheet(path, "text", header.cells, term, records, above, remarks, header.delimiter)


def _top(path: Path, lines: Sequence[str], delimiter: str) -> headers.Top:
    """A fault ends the search for the header. It is reported when the rows are read."""
    top = []
    with suppress(InputError):
        rows = delimited.records(path, lambda: iter([*lines, "\n"]), delimiter, 1, Remarks())
        for number, values, _ in islice(rows, MOST_ROWS_ABOVE):
            top.append((number, values))
    return top


def _json(path: Path, lines: delimited.Lines, titles: Sequence[str], recognise: Recognise) -> Sheet:
    """`titles` are the lines before the first object."""
    first = len(titles) + 1
    keys = json_lines.keys(path, lines, first)

    def records(_positions: object) -> Records:
        return json_lines.records(path, lines, first, keys)

    above = [[title.strip()] for title in titles]
    return Sheet(path, "json", keys, _term_position(keys, recognise), records, above)
