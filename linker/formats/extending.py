"""Writing a user's sheet back, with columns added on its right."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import IO, Any

from linker.errors import InputError
from linker.formats import grids, parquet, workbooks
from linker.formats.sheets import Sheet, Values
from linker.formats.workbook_columns import add_columns

log = logging.getLogger(__name__)

Added = Callable[[Values], Sequence[str | float | None]]
"""Gives the new cells of a row."""


def check_room(sheet: Sheet, suffix: str, rows: int) -> None:
    if suffix.lower() == ".xlsx" and len(sheet.above) + 1 + rows > workbooks.MOST_ROWS:
        raise InputError(
            f"{sheet.path}: {rows:,} rows do not fit a workbook; write .csv or .parquet"
        )


def write_extended(
    file: IO[bytes], suffix: str, sheet: Sheet, width: int, new: Mapping[str, type], added: Added
) -> None:
    """`width` is that of the sheet's widest row. `new` has each added column's header and type."""
    suffix = suffix.lower()

    def padded(values: Values, filler: str | None = None) -> list[Any]:
        return [*values, *[filler] * (width - len(values))]

    header = [*padded(sheet.header, ""), *new]
    rows = ([*padded(values), *added(values)] for _, values in sheet.rows())
    if suffix == ".csv":
        grids.write_csv(file, chain(sheet.above, [header], rows), sheet.delimiter)
    elif suffix == ".parquet":
        if sheet.above:
            log.warning("Parquet has no place for the %d rows above the header", len(sheet.above))
        grids.write_parquet(file, _batches(sheet, header, rows, list(new.values())))
    elif sheet.format == "xlsx":
        cells = ((number, added(values)) for number, values in sheet.rows())
        add_columns(file, sheet, width, list(new), cells)
    else:
        grids.write_workbook(file, header, rows, sheet.above)


def _batches(
    sheet: Sheet, header: Sequence[str], rows: Iterator[Values], new: Sequence[type]
) -> Iterator[Any]:
    import pyarrow

    ours = [pyarrow.float64() if kind is float else pyarrow.string() for kind in new]
    width = len(header) - len(new)
    if sheet.format != "parquet":
        types = [pyarrow.string()] * width + ours if sheet.format == "text" else []
        yield from grids.typed_batches(header, rows, types)
        return
    for batch in parquet.batches(sheet.path):
        cells = [row[width:] for row in islice(rows, len(batch))]
        for at, kind in enumerate(ours):
            column = pyarrow.array([row[at] for row in cells], kind)
            batch = batch.append_column(header[width + at], column)
        yield batch
