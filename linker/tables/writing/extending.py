"""Writing a user's sheet back, with columns added on its right."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import IO, Any

from linker.errors import InputError
from linker.tables.cells import Margin, Values
from linker.tables.reading import parquet
from linker.tables.reading.sheets import Sheet
from linker.tables.writing import grids
from linker.tables.xlsx import workbooks
from linker.tables.xlsx.moves import Moves, what_cannot_move
from linker.tables.xlsx.new_columns import Cells, add_columns

CODED_SUFFIXES = (*grids.SHEET_SUFFIXES, ".xlsm")


def own_suffix(sheet: Sheet) -> str:
    """The suffix of the output format that keeps the most of this sheet."""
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

    def new_cells(values: Values) -> Sequence[Cells]:
        return [[None] * len(new)] if type(values) is Margin else added(values)

    header = [*padded(sheet.header, ""), *new]
    copies = ([[*padded(row), *cells] for cells in new_cells(row)] for _, row in sheet.rows())
    rows = chain.from_iterable(copies)
    if suffix == ".csv":
        grids.write_csv(file, chain(sheet.above, [header], rows), sheet.delimiter, for_excel=True)
    elif suffix == ".parquet":
        grids.write_parquet(file, _batches(sheet, header, copies, [*new.values()]), sheet.above)
    elif sheet.worksheet:
        if repeats and (obstacle := what_cannot_move(sheet.worksheet)):
            raise InputError(
                f"{sheet.path}: --split moves rows, which would break its {obstacle}; write .csv, "
                "or leave --split out"
            )
        sizes = ((number, len(new_cells(row))) for number, row in sheet.rows())
        moves = Moves(sizes if repeats else ())
        cells = ((number, new_cells(row)) for number, row in sheet.rows())
        add_columns(file, suffix, sheet, sheet.worksheet, width, list(new), cells, moves)
    else:
        grids.write_workbook(file, header, rows, sheet.above)


def _batches(
    sheet: Sheet, header: Sequence[str], copies: Iterator[list[list[Any]]], new: Sequence[type]
) -> Iterator[Any]:
    """`copies` has the output rows of each input row. Parquet's own columns pass unchanged."""
    import pyarrow

    new_types = [pyarrow.float64() if kind is float else pyarrow.string() for kind in new]
    width = len(header) - len(new)
    if sheet.format != "parquet":
        typed_rows = () if sheet.format == "text" else (values for _, values in sheet.rows())
        types = grids.column_types(typed_rows, width) + new_types
        yield from grids.typed_batches(header, chain.from_iterable(copies), types)
        return
    for batch in parquet.batches(sheet.path):
        batch_copies = list(islice(copies, len(batch)))
        rows = list(chain.from_iterable(batch_copies))
        if len(rows) > len(batch):
            batch = batch.take([index for index, group in enumerate(batch_copies) for _ in group])
        for position, kind in enumerate(new_types, width):
            column = pyarrow.array([row[position] for row in rows], kind)
            batch = batch.append_column(header[position], column)
        yield batch
    next(copies, None)  # The end of the rows checks that the file has not changed.
