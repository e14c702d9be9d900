"""Tables in Parquet files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from linker.formats import streams
from linker.formats.cells import Records

_BATCH = 4096


def schema(path: Path) -> Any:
    from pyarrow import parquet

    with _opened(path) as file:
        return parquet.ParquetFile(file).schema_arrow


def names(path: Path) -> list[str]:
    return list(schema(path).names)


def count(path: Path) -> int:
    from pyarrow import parquet

    with _opened(path) as file:
        return int(parquet.ParquetFile(file).metadata.num_rows)


def records(path: Path, places: Sequence[int] | None) -> Records:
    """Given `places`, only those columns are read, and all of them count towards the limit."""
    header, number = names(path), 0
    for batch in batches(path) if places is None else _some(path, [header[at] for at in places]):
        columns = (_decoded(path, column) for column in batch.columns)
        read = dict(zip(places or range(len(header)), columns, strict=True))
        blank = [None] * len(batch)
        for values in zip(*(read.get(at, blank) for at in range(len(header))), strict=True):
            number += 1
            yield number, values, None


def batches(path: Path) -> Iterator[Any]:
    """Every column, as Arrow's record batches. There is one at least, for its schema."""
    import pyarrow
    from pyarrow import parquet

    with _opened(path) as file:
        table, size = (
            parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False),
            path.stat().st_size,
        )
        if not table.metadata.num_rows:
            yield pyarrow.RecordBatch.from_pylist([], table.schema_arrow)
        for batch in table.iter_batches(_BATCH):
            # Repeated terms pack very well, so only a single batch is held to the limit.
            streams.check_expansion(path, size, batch.nbytes)
            yield batch


def _some(path: Path, wanted: Sequence[str]) -> Iterator[Any]:
    from pyarrow import parquet

    with _opened(path) as file:
        # Read as dictionaries, repeated strings can be measured before they are copied out.
        table = parquet.ParquetFile(file, read_dictionary=wanted)
        size, unpacked = path.stat().st_size, 0
        streams.check_expansion(path, size, _declared_bytes(table.metadata, wanted))
        for batch in table.iter_batches(_BATCH, columns=wanted):
            unpacked += sum(map(_decoded_bytes, batch.columns))
            streams.check_expansion(path, size, unpacked)
            yield batch.select(wanted)


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    import pyarrow

    try:
        with streams.seekable(path) as file:
            yield file
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        raise streams.damaged(path, error) from None


def _declared_bytes(metadata: Any, wanted: Sequence[str]) -> int:
    """A value counts as four bytes at least, however well it packs."""
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    chunks = (group.column(i) for group in groups for i in range(group.num_columns))
    return sum(
        max(chunk.total_uncompressed_size, 4 * chunk.num_values)
        for chunk in chunks
        if chunk.path_in_schema in wanted or chunk.path_in_schema.split(".")[0] in wanted
    )


def _decoded_bytes(column: Any) -> int:
    from pyarrow import compute, types

    if not types.is_dictionary(column.type):
        return int(column.nbytes)
    return compute.binary_length(column.dictionary).take(column.indices).sum().as_py() or 0


def _decoded(path: Path, column: Any) -> list[Any]:
    plain = column.dictionary_decode() if hasattr(column, "dictionary") else column
    try:
        return list(plain.to_pylist())
    except UnicodeError as error:
        raise streams.damaged(path, error) from None
    except (OverflowError, ValueError):
        return [_value(plain[at : at + 1]) for at in range(len(plain))]


def _value(cell: Any) -> Any:
    """Python has no date past the year 9999, so such a value is written out by NumPy or Arrow."""
    from pyarrow import types

    try:
        return cell[0].as_py()
    except (OverflowError, ValueError):
        if types.is_temporal(cell.type) and not types.is_time(cell.type):
            return str(cell.to_numpy(zero_copy_only=False)[0])
        return " ".join(cell.to_string().split())
