"""Rows of values out, as a new CSV, xlsx or Parquet file."""

import csv
import io
import json
import logging
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain, islice
from math import isfinite
from pathlib import Path
from typing import IO, Any

from linker.errors import InputError
from linker.formats.cells import guarded
from linker.formats.workbooks import escape

log = logging.getLogger(__name__)

SHEET_SUFFIXES = (".xlsx", ".csv", ".parquet")
_LONGEST_WORKBOOK_CELL = 32_767
_LARGEST_EXACT_NUMBER = 10**15
_BATCH = 16_384

Grid = Iterable[Sequence[Any]]


def check_suffix(path: Path, suffixes: Sequence[str]) -> None:
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: name the output {' or '.join(suffixes)}")


def write_table(file: IO[bytes], suffix: str, header: Sequence[str], rows: Grid) -> None:
    if suffix.lower() == ".parquet":
        write_parquet(file, typed_batches(header, rows))
    elif suffix.lower() == ".xlsx":
        write_workbook(file, header, rows)
    else:
        write_csv(file, chain([header], rows), "\t" if suffix.lower() == ".tsv" else ",")


def write_csv(file: IO[bytes], rows: Grid, delimiter: str = ",") -> None:
    """With a byte-order mark, without which Excel would not take it for UTF-8."""
    text = io.TextIOWrapper(file, "utf-8-sig", newline="")
    cells = ([guarded(v) if type(v) is str else _written(v) for v in row] for row in rows)
    csv.writer(text, delimiter=delimiter).writerows(cells)
    text.detach()


def write_workbook(file: IO[bytes], header: Sequence[str], rows: Grid, above: Grid = ()) -> None:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    book = openpyxl.Workbook(write_only=True)
    sheet, rows, titles = book.create_sheet("Sheet1"), iter(rows), list(above)

    def cell(value: Any, bold: bool = False) -> Any:
        if not isinstance(value := _for_workbook(value), str):
            return value
        if len(value) > _LONGEST_WORKBOOK_CELL:
            log.warning("a cell was cut to a workbook's 32,767 characters; .csv keeps it whole")
        text = WriteOnlyCell(sheet, escape(value))
        text.data_type = "s"  # never a formula or an error
        if bold:
            text.font = Font(bold=True)
        return text

    first = list(islice(rows, 200))
    for at in range(len(header)):
        longest = max(len(_written(row[at])) for row in (header, *first) if at < len(row))
        sheet.column_dimensions[get_column_letter(at + 1)].width = min(max(longest, 10) + 2, 50)
    sheet.freeze_panes = f"A{len(titles) + 2}"
    for row in chain(titles, [header], first, rows):
        sheet.append([cell(value, row is header) for value in row])
    book.save(file)


def write_parquet(file: IO[bytes], batches: Iterator[Any]) -> None:
    from pyarrow import parquet

    first = next(batches)
    with parquet.ParquetWriter(file, first.schema) as writer:
        for batch in chain([first], batches):
            writer.write_batch(batch)


def typed_batches(header: Sequence[str], rows: Grid, types: Sequence[Any] = ()) -> Iterator[Any]:
    """Given the columns' Arrow `types`, the rows stream. Otherwise all are read first."""
    import pyarrow

    names, rows = _distinct(header), iter(rows)
    while True:
        batch = list(islice(rows, _BATCH if types else None))
        columns = ([row[at] for row in batch] for at in range(len(names)))
        arrays = list(map(_array, columns, types or [None] * len(names)))
        yield pyarrow.RecordBatch.from_arrays(arrays, names)
        if not types or len(batch) < _BATCH:
            return


def _array(values: list[Any], kind: Any) -> Any:
    """A column of mixed values becomes text."""
    import pyarrow

    try:
        return pyarrow.array(values, kind)
    except (pyarrow.ArrowException, OverflowError):
        return pyarrow.array([None if v is None else _written(v) for v in values], pyarrow.string())


def _distinct(header: Sequence[str]) -> list[str]:
    """Parquet's columns must each have a name of their own."""
    names: list[str] = []
    for at, name in enumerate(header, 1):
        names.append(name if name and name not in names else f"{name or 'column'}_{at}")
    return names


def _written(value: Any) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, datetime) and not value.tzinfo and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return guarded(value.decode(errors="replace")) if isinstance(value, bytes) else str(value)


def _for_workbook(value: Any) -> Any:
    """A value that a workbook would round, or cannot hold, is written as text."""
    if isinstance(value, int | float | Decimal):
        exact = isfinite(value) and (
            isinstance(value, float) or abs(int(value)) < _LARGEST_EXACT_NUMBER
        )
        return value if exact else _written(value) or None
    is_date = isinstance(value, date | time | timedelta) and not getattr(value, "tzinfo", None)
    return value if is_date else _written(value) or None
