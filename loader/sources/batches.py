"""The large tables of RF2 and Athena, read in batches of columns."""

import codecs
import io
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow
import pyarrow.compute
import pyarrow.csv

from linker.errors import InputError, brief
from linker.tables import streams
from linker.types import MAX_NAME_LENGTH, Flags, Ints
from loader.sources.downloads import Member
from loader.sources.records import Skip, too_long

_BLOCK = 4 << 20


class BatchReader:
    """A file as downloaded is split by tabs and has no quoting. A database's export is CSV.

    The rows that cannot be read are gathered in `skipped`, once each.
    """

    def __init__(self, encoding: str | None) -> None:
        self._encoding = encoding or "utf-8"
        self.skipped: dict[Skip, None] = {}

    def batches(
        self, file: Member, numbers: Sequence[str], texts: Sequence[str] = ()
    ) -> Iterator[pyarrow.RecordBatch]:
        """Columns are found in any case of letters."""
        try:
            for batch in self._as_text(file, [*numbers, *texts]):
                yield self._checked(file, batch, numbers, texts)
        except (pyarrow.ArrowInvalid, UnicodeError) as error:
            raise InputError(
                f"{file.where}: damaged, or not {self._encoding} ({brief(error)}); copy it again, "
                "or give --encoding"
            ) from None

    def _as_text(self, file: Member, wanted: Sequence[str]) -> Iterator[pyarrow.RecordBatch]:
        start = codecs.decode(next(file.blocks(), b""), self._encoding, "replace")
        first = re.split("[\r\n]", start.removeprefix("\ufeff"), maxsplit=1)[0]
        delimiter = max("\t,;", key=first.count)
        is_quoted = delimiter != "\t" or first.startswith('"')
        header = [title.strip('" ').lower() for title in first.split(delimiter)]
        if missing := [title for title in wanted if title.lower() not in header]:
            raise InputError(
                f"{file.where}, row 1: the header has no column {missing[0]}; give the file as it "
                "was downloaded"
            )
        if start.removeprefix("\ufeff") == first:
            return
        spelt = {title.lower(): title for title in wanted}
        last_block, bad_rows = [b""], list[Any]()

        def blocks() -> Iterator[bytes]:
            for last_block[0] in file.blocks():
                yield last_block[0]

        def skip(row: Any) -> str:
            reason = f"{row.actual_columns} cells under a header of {len(header)}; mend the row"
            self.skipped[Skip(f"{file.where}, row {row.number}", reason)] = None
            bad_rows[:] = [row]
            return "skip"

        names = [spelt.get(title, title) for title in header]
        yield from pyarrow.csv.open_csv(
            io.BufferedReader(streams.Blocks(blocks())),
            pyarrow.csv.ReadOptions(
                use_threads=False,
                block_size=_BLOCK,
                skip_rows=1,
                column_names=names,
                encoding=self._encoding,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                quote_char='"' if is_quoted else False,
                newlines_in_values=is_quoted,
                invalid_row_handler=skip,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(wanted, pyarrow.string()), include_columns=wanted
            ),
        )
        if bad_rows and last_block[0].endswith(bad_rows[0].text.encode()):
            raise InputError(
                f"{file.where}, row {bad_rows[0].number}: the file ends in the middle of a row; "
                "copy it again"
            )

    def _checked(
        self, file: Member, batch: pyarrow.RecordBatch, numbers: Sequence[str], texts: Sequence[str]
    ) -> pyarrow.RecordBatch:
        compute = pyarrow.compute
        # A database pads the cells of a column of fixed width.
        trimmed = list(map(compute.utf8_trim_whitespace, batch.columns))
        batch = pyarrow.record_batch(trimmed, names=batch.schema.names)
        for title in texts:
            if (compute.max(compute.utf8_length(batch[title])).as_py() or 0) > MAX_NAME_LENGTH:
                raise too_long(file.where)
        for title in numbers:
            is_short = compute.less(compute.binary_length(batch[title]), 19)
            is_number = compute.and_(compute.ascii_is_decimal(batch[title]), is_short)
            if is_number.false_count:
                for row in batch.filter(compute.invert(is_number)).to_pylist():
                    shown = ", ".join(row.values())[:80]
                    reason = f"{title} is no number of up to 18 digits; mend the row"
                    self.skipped[Skip(f"{file.where}, the row with {shown!r}", reason)] = None
                batch = batch.filter(is_number)
        columns = [*(batch[t].cast("int64") for t in numbers), *(batch[t] for t in texts)]
        return pyarrow.record_batch(columns, names=[*numbers, *texts])


def ints(batch: Any, title: str) -> Ints:
    return np.asarray(batch[title])


def is_one_of(batch: Any, title: str, *values: object) -> Flags:
    return np.asarray(pyarrow.compute.is_in(batch[title], pyarrow.array(values)))


def rows(batch: Any, *titles: str) -> Iterator[tuple[Any, ...]]:
    return zip(*(batch[title].to_pylist() for title in titles), strict=True)
