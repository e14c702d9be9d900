"""Rows of values out, as a new CSV, xlsx or Parquet file."""

import codecs
import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain, islice
from math import isfinite
from pathlib import Path
from typing import IO, Any

from linker.errors import InputError, brief
from linker.system import scratch
from linker.tables.cells import Shown, as_text, guarded
from linker.tables.xlsx.workbooks import MOST_ROWS, escape

SHEET_SUFFIXES = (".xlsx", ".csv", ".parquet")
_LONGEST_WORKBOOK_CELL = 32_767
_EXACT_DIGITS = 15
_FIRST_WORKBOOK_YEAR = 1901
_ROWS_FOR_WIDTHS = 200
_BATCH = 16_384

Grid = Iterable[Sequence[Any]]


def check_suffix(path: Path, suffixes: Sequence[str]) -> None:
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: name the output {' or '.join(suffixes)}")


def write_table(
    file: IO[bytes], suffix: str, header: Sequence[str], rows: Grid, delimiter: str = ","
) -> None:
    if suffix.lower() == ".parquet":
        rows = list(rows)
        write_parquet(file, typed_batches(header, rows, column_types(rows, len(header))))
    elif suffix.lower() == ".xlsx":
        write_workbook(file, header, rows)
    else:
        delimiter = "\t" if suffix.lower() == ".tsv" else delimiter
        write_csv(file, chain([header], rows), delimiter, for_excel=True)


def write_csv(
    file: IO[bytes],
    rows: Grid,
    delimiter: str = ",",
    *,
    line_end: str = "\r\n",
    for_excel: bool = False,
) -> None:
    """Write rows as UTF-8, and leave the file open. By default cells are written as they are.

    `for_excel` adds a byte-order mark, without which Excel would not take the file for UTF-8,
    and guards every text that a spreadsheet would run as a formula.
    """
    if for_excel:
        rows = (
            [guarded(_written(v)) if isinstance(v, str | bytes) else _written(v) for v in row]
            for row in rows
        )
    text = codecs.getwriter("utf-8-sig" if for_excel else "utf-8")(file)
    csv.writer(text, delimiter=delimiter, lineterminator=line_end).writerows(rows)


def write_workbook(file: IO[bytes], header: Sequence[str], rows: Grid, above: Grid = ()) -> None:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Sheet1")
    rows, titles = iter(rows), list(above)

    def cell(value: Any, number: int, bold: bool) -> Any:
        if not isinstance(value := _for_workbook(value), str):
            return value
        if len(value) > _LONGEST_WORKBOOK_CELL:
            raise InputError(
                f"row {number}: a cell has over {_LONGEST_WORKBOOK_CELL:,} characters, which a "
                "workbook cannot hold; write .csv or .parquet"
            )
        text: Any = WriteOnlyCell(sheet)
        # The setter would cut the text after its escapes, and take some texts for formulas.
        text._value, text.data_type = escape(value), "s"
        if bold:
            text.font = Font(bold=True)
        return text

    first = list(islice(rows, _ROWS_FOR_WIDTHS))
    for column in range(len(header)):
        longest = max(len(_written(row[column])) for row in (header, *first) if column < len(row))
        sheet.column_dimensions[get_column_letter(column + 1)].width = min(max(longest, 10) + 2, 50)
    sheet.freeze_panes = f"A{len(titles) + 2}"
    with _spooling(sheet):
        for number, row in enumerate(chain(titles, [header], first, rows), 1):
            if number > MOST_ROWS:
                raise InputError(f"a workbook holds {MOST_ROWS:,} rows at most; write .csv")
            sheet.append([cell(value, number, row is header) for value in row])
        sheet.close()
        book.save(file)


@contextmanager
def _spooling(sheet: Any) -> Iterator[None]:
    """Spool the rows in a scratch folder: openpyxl's temporary file would outlive a killed run."""
    from lxml.etree import LxmlError
    from openpyxl.worksheet._writer import WorksheetWriter

    with scratch.folder() as folder:
        sheet._writer = WorksheetWriter(sheet, str(folder / "rows.xml"))
        sheet._writer.cleanup = lambda: None
        try:
            sheet._writer.write_top()
            yield
        except LxmlError as error:
            raise scratch.no_room(brief(error)) from None
        finally:
            # Left open, its generators would report their failure again when they are collected.
            for part in (sheet._rows, sheet._writer):
                with suppress(LxmlError, AttributeError):
                    part.close()


def write_parquet(file: IO[bytes], batches: Iterator[Any], above: Sequence[Any] = ()) -> None:
    """The rows `above` the header go into the file's metadata, as JSON under `titles`."""
    from pyarrow import parquet

    first = next(batches)
    with parquet.ParquetWriter(file, first.schema) as writer:
        for batch in chain([first], batches):
            writer.write_batch(batch)
        if above:
            writer.add_key_value_metadata({"titles": as_text(list(above))})


def column_types(rows: Grid, width: int) -> list[Any]:
    """The Arrow type that holds each column's values as they are. Mixed values become text."""
    samples: list[dict[object, Any]] = [{} for _ in range(width)]
    for row in rows:
        for by_kind, value in zip(samples, map(_typed, row), strict=False):
            if value is not None:
                by_kind[_kind(value)] = value
    return [_common_type([*by_kind.values()]) for by_kind in samples]


def typed_batches(header: Sequence[str], rows: Grid, types: Sequence[Any]) -> Iterator[Any]:
    """There is one batch at least, for its schema."""
    import pyarrow

    def array(values: Iterable[Any], kind: Any) -> Any:
        if kind == pyarrow.string():
            return pyarrow.array([None if v is None else _written(v) for v in values], kind)
        return pyarrow.array([*map(_typed, values)], kind)

    names, rows = _distinct(header), iter(rows)
    while True:
        batch = list(islice(rows, _BATCH))
        arrays = [array((row[column] for row in batch), kind) for column, kind in enumerate(types)]
        yield pyarrow.RecordBatch.from_arrays(arrays, names)
        if len(batch) < _BATCH:
            return


def _typed(value: Any) -> Any:
    if type(value) is Shown:
        return value.value
    return None if value == "" else value


def _kind(value: Any) -> object:
    """Values of one kind need the same Arrow type."""
    if isinstance(value, list):
        return frozenset(map(_kind, value))
    if isinstance(value, dict):
        return tuple((key, _kind(item)) for key, item in value.items())
    if type(value) is int:
        return int, value.bit_length() > 53, value.bit_length() > 63
    return type(value), getattr(value, "tzinfo", None)


def _common_type(samples: list[Any]) -> Any:
    """Mixed types are not left to Arrow, which would turn a number among dates into a date."""
    import pyarrow

    kinds = set(map(type, samples))
    try:
        if len(kinds) == 1 or kinds == {int, float}:
            kind = pyarrow.array(samples).type
            return pyarrow.string() if "struct<>" in str(kind) else kind
    except (pyarrow.ArrowException, OverflowError):
        pass
    return pyarrow.string()


def _distinct(header: Sequence[str]) -> list[str]:
    """Parquet's columns must each have a name of their own."""
    names: list[str] = []
    for number, name in enumerate(header, 1):
        names.append(name if name and name not in names else f"{name or 'column'}_{number}")
    return names


def _written(value: Any) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, datetime) and not value.tzinfo and value.time() == time():
        return value.date().isoformat()
    return as_text(value) if isinstance(value, list | dict | bytes) else str(value)


def _for_workbook(value: Any) -> Any:
    """A value that a workbook would round, or cannot hold, is written as text."""
    if isinstance(value, int | float | Decimal):
        short = isinstance(value, float) or len(Decimal(value).as_tuple().digits) <= _EXACT_DIGITS
        return value if short and isfinite(value) else _written(value) or None
    is_date = isinstance(value, date | time | timedelta) and not getattr(value, "tzinfo", None)
    fits = is_date and getattr(value, "year", _FIRST_WORKBOOK_YEAR) >= _FIRST_WORKBOOK_YEAR
    return value if fits else _written(value) or None
