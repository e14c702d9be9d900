"""One streaming reader for every table that either command takes. The format is told by content."""

from linker.formats.tables.columns import parse_role, plain, positions
from linker.formats.tables.roles import AS_FOUND, SPREADSHEET_ERRORS, Row, Table, read_table, tidy
from linker.formats.tables.sheets import Sheet, read_sheet

__all__ = [
    "AS_FOUND",
    "SPREADSHEET_ERRORS",
    "Row",
    "Sheet",
    "Table",
    "parse_role",
    "plain",
    "positions",
    "read_sheet",
    "read_table",
    "tidy",
]
