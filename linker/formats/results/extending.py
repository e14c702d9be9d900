"""Writing a user's sheet back, with columns added on its right."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import IO, Any

from linker.errors import InputError
from linker.formats.cells import Margin, Values
from linker.formats.results import grids
from linker.formats.results.workbook_columns import Cells, add_columns
from linker.formats.results.workbook_rows import Moves, what_cannot_move
from linker.formats.tables import parquet, workbooks
from linker.formats.tables.sheets import Sheet
from linker.formats.tables.worksheets import Worksheet

log = logging.getLogger(__name__)

CODED_SUFFIXES = (*grids.SHEET_SUFFIXES, ".xlsm")


def own_suffix(sheet: Sheet) -> str:
    """That of the output which keeps most of the sheet."""
    if sheet.worksheet is None:
        return ".csv"
    return ".xlsm" if sheet.worksheet.book.has_macros else ".xlsx"


def check_output_kind(sheet: Sheet, suffix: str, rows: int, columns: int) -> None:
    """Find out before the work whether the sheet can be written as such a file."""
    if (suffix := suffix.lower()) not in (".xlsx", ".xlsm"):
        return
    if len(sheet.above) + 1 + rows > workbooks.MOST_ROWS or columns > workbooks.MOST_COLUMNS:
        raise InputError(
            f"{sheet.path}: {rows:,} rows of {columns:,} columns do not fit a workbook; "
            "write .csv or .parquet"
        )
    if suffix == ".xlsx" and own_suffix(sheet) == ".xlsm":
        raise InputError(f"{sheet.path}: it has macros, which .xlsx cannot hold; write .xlsm")
    if sheet.worksheet:
        sheet.worksheet.book.check_members()
    elif suffix == ".xlsm":
        raise InputError(f"{sheet.path}: only a workbook can be written as .xlsm; write .xlsx")


def write_extended(
    file: IO[bytes],
    suffix: str,
    sheet: Sheet,
    width: int,
    new: Mapping[str, type],
    added: Callable[[Values], Sequence[Cells]],
    repeats: bool = False,
) -> None:
    """`width` is that of the sheet's widest row. `new` has each added column's header and type.

    `added` gives the new cells of each row that a row becomes: one, unless there are `repeats`.
    """
    suffix = suffix.lower()

    def padded(values: Values, filler: str | None = None) -> list[Any]:
        return [*values, *[filler] * (width - len(values))]

    def ours(values: Values) -> Sequence[Cells]:
        return [[None] * len(new)] if type(values) is Margin else added(values)

    header = [*padded(sheet.header, ""), *new]
    copies = ([[*padded(values), *own] for own in ours(values)] for _, values in sheet.rows())
    rows = chain.from_iterable(copies)
    if suffix == ".csv":
        grids.write_csv(file, chain(sheet.above, [header], rows), sheet.delimiter, for_excel=True)
    elif suffix == ".parquet":
        if sheet.above:
            log.warning("Parquet has no place for the %d rows above the header", len(sheet.above))
        grids.write_parquet(file, _batches(sheet, header, copies, list(new.values())))
    elif sheet.worksheet and (not repeats or _may_repeat(sheet, sheet.worksheet, suffix)):
        sizes = (
            (number, len(ours(values))) for number, values in (sheet.rows() if repeats else ())
        )
        cells = ((number, ours(values)) for number, values in sheet.rows())
        add_columns(file, suffix, sheet, sheet.worksheet, width, list(new), cells, Moves(sizes))
    else:
        grids.write_workbook(file, header, rows, sheet.above)


def _may_repeat(sheet: Sheet, worksheet: Worksheet, suffix: str) -> bool:
    if not (fixed := what_cannot_move(worksheet)):
        return True
    problem = f"{sheet.path}: --split moves rows, which would break its {fixed}"
    if suffix == ".xlsm":
        raise InputError(f"{problem}; write .csv, or leave --split out")
    log.warning("%s, so the output is a new workbook with only this sheet's values", problem)
    return False


def _batches(
    sheet: Sheet, header: Sequence[str], copies: Iterator[list[list[Any]]], new: Sequence[type]
) -> Iterator[Any]:
    import pyarrow

    ours = [pyarrow.float64() if kind is float else pyarrow.string() for kind in new]
    width = len(header) - len(new)
    if sheet.format != "parquet":
        theirs = () if sheet.format == "text" else (values for _, values in sheet.rows())
        rows = chain.from_iterable(copies)
        yield from grids.typed_batches(header, rows, grids.column_types(theirs, width) + ours)
        return
    for batch in parquet.batches(sheet.path):
        of_batch = list(islice(copies, len(batch)))
        cells = [row[width:] for rows_of_one in of_batch for row in rows_of_one]
        if len(cells) > len(batch):
            batch = batch.take([at for at, own in enumerate(of_batch) for _ in own])
        for at, kind in enumerate(ours):
            column = pyarrow.array([row[at] for row in cells], kind)
            batch = batch.append_column(header[width + at], column)
        yield batch
