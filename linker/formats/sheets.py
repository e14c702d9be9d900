"""A user's table with every row and column, so that it can be written back with more."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from linker.errors import InputError
from linker.formats import charsets, columns, delimited, parquet, streams, text_tables, workbooks
from linker.formats.cells import MOST_ROWS_ABOVE_HEADER, FileOptions, as_text, unguarded

Values = Sequence[Any]
Rows = Iterator[tuple[int, Values]]

TERM_HEADERS = ("text", "mention", "term", "reported term", "verbatim", "verbatim term", "термин")


@dataclass(frozen=True)
class Sheet:
    """`rows` reads those under the header anew on each call: each with its number, blank ones too.

    `above` holds the rows before the header, and `term` is the place of the terms' column.
    """

    path: Path
    format: Literal["text", "xlsx", "parquet", "json"]
    header: Sequence[str]
    term: int
    rows: Callable[[], Rows]
    above: Sequence[Values] = ()
    delimiter: str = ","
    title: str = ""

    def place(self, header: str) -> int | None:
        return _place(self.header, [header])


def read_sheet(path: Path, options: FileOptions) -> Sheet:
    """The header is the first row that names the terms' column."""
    wanted = [options.columns["text"]] if "text" in options.columns else TERM_HEADERS
    head = streams.head(path)
    workbooks.refuse_old_format(path, head)
    read = {b"PAR1": _parquet, b"PK\x03\x04": _workbook}.get(head[:4], _text)
    sheet = read(path, options, wanted)
    title = columns.plain(sheet.header[sheet.term])
    if sum(columns.plain(cell) == title for cell in sheet.header) > 1:
        raise InputError(f"{path}: two columns are named {sheet.header[sheet.term]!r}; rename one")
    return sheet


def _place(cells: Values, wanted: Iterable[str]) -> int | None:
    titles = [columns.plain(as_text(cell)) for cell in cells]
    return next((titles.index(w) for w in map(columns.plain, wanted) if w in titles), None)


def _no_column(path: Path, wanted: Sequence[str], rows: Iterable[Values]) -> InputError:
    filled = ([text for text in map(as_text, row) if text.strip()] for row in rows)
    widest = ", ".join(repr(text[:40]) for text in max(filled, key=len, default=[])[:30])
    return InputError(
        f"{path}: found no column named {wanted[0]!r}; give the terms' header with --column"
        + (f", one of {widest}" if widest else "")
    )


def _parquet(path: Path, _options: FileOptions, wanted: Sequence[str]) -> Sheet:
    def rows() -> Rows:
        batches = ([c.to_pylist() for c in batch.columns] for batch in parquet.batches(path))
        return enumerate((row for batch in batches for row in zip(*batch, strict=True)), 1)

    header = next(parquet.batches(path)).schema.names
    if (term := _place(header, wanted)) is None:
        raise _no_column(path, wanted, [header])
    return Sheet(path, "parquet", header, term, rows)


def _workbook(path: Path, options: FileOptions, wanted: Sequence[str]) -> Sheet:
    def values(sheet: Any) -> Iterator[Values]:
        sheet.reset_dimensions()  # some programs write a wrong size, which would cut rows off
        for row in islice(sheet.iter_rows(values_only=True), workbooks.MOST_ROWS):
            cells = [workbooks.unescape(v) if isinstance(v, str) else v for v in row]
            while cells and cells[-1] is None:
                cells.pop()
            yield cells

    with workbooks.opened_sheets(path, options.sheet) as sheets:
        tops = {s.title: list(islice(values(s), MOST_ROWS_ABOVE_HEADER)) for s in sheets}
    found = {
        title: (at, term)
        for title, top in tops.items()
        for at, row in reversed(list(enumerate(top)))
        if (term := _place(row, wanted)) is not None
    }
    if not found:
        raise _no_column(path, wanted, (row for top in tops.values() for row in top))
    workbooks.refuse_several_tables(path, list(found))
    [(title, (above, term))] = found.items()

    def rows() -> Rows:
        last = above + 1
        with workbooks.opened_sheets(path, title) as [sheet]:
            for number, cells in islice(enumerate(values(sheet), 1), above + 1, None):
                # Formatted but empty rows below the table are not part of it.
                if cells:
                    yield from ((blank, []) for blank in range(last + 1, number))
                    yield number, cells
                    last = number

    header = [as_text(value) for value in tops[title][above]]
    return Sheet(path, "xlsx", header, term, rows, tops[title][:above], title=title)


def _text(path: Path, options: FileOptions, wanted: Sequence[str]) -> Sheet:
    encoding = charsets.of_file(path, options.encoding)

    def lines() -> Iterator[str]:
        return streams.lines(streams.blocks(path), path, encoding, verbatim=True)

    top = [line.strip("\r\n\ufeff") for line in islice(lines(), MOST_ROWS_ABOVE_HEADER)]
    if "".join(top).lstrip().startswith("{"):
        return _json(path, lines, wanted)
    splits = [{d: delimited.split(line, d) for d in ",;\t|"} for line in top]
    for number, by_delimiter in enumerate(splits, 1):
        for delimiter, header in by_delimiter.items():
            if (term := _place(header, wanted)) is None:
                continue

            def rows(at: int = number, mark: str = delimiter, cells: list[str] = header) -> Rows:
                # In a list of one column, a comma is part of the term.
                rest, mark = islice(lines(), at, None), mark if len(cells) > 1 else "\t"
                raw = text_tables.delimited_rows(path, rest, at, cells, mark, options.columns)
                return ((row, values) for row, values, _ in islice(raw, 1, None))

            titles = zip(top, splits[: number - 1], strict=False)
            above = [[*map(unguarded, s[delimiter])] for t, s in titles if not t.startswith("sep=")]
            return Sheet(path, "text", [*map(unguarded, header)], term, rows, above, delimiter)
    raise _no_column(path, wanted, (cells for line in splits[:5] for cells in line.values()))


def _json(path: Path, lines: Callable[[], Iterator[str]], wanted: Sequence[str]) -> Sheet:
    def rows() -> Rows:
        for number, values, problem in islice(
            text_tables.json_rows(path, lines, 1, _same), 1, None
        ):
            if problem:
                raise InputError(f"{path}, row {number}: {problem}")
            yield number, values

    _, header, _ = next(text_tables.json_rows(path, lines, 1))
    if (term := _place(header, wanted)) is None:
        raise _no_column(path, wanted, [header])
    return Sheet(path, "json", header, term, rows)


def _same(value: Any) -> Any:
    return value
