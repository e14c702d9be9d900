"""Tables in Parquet files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from linker.tables import streams
from linker.tables.cells import Records

_BATCH = 4096


def schema(path: Path) -> Any:
    with _opened(path) as file:
        return file.schema_arrow


def count(path: Path) -> int:
    with _opened(path) as file:
        return int(file.metadata.num_rows)


def records(path: Path, positions: Sequence[int] | None) -> Records:
    """Given `positions`, only those columns are read, and the others are None."""
    header, number = schema(path).names, 0
    wanted = [header[position] for position in positions or ()]
    for batch in batches(path) if positions is None else _batches_of_columns(path, wanted):
        columns = [[None] * len(batch)] * len(header)
        for position, column in zip(positions or range(len(header)), batch.columns, strict=True):
            columns[position] = _decoded(path, column)
        for values in zip(*columns, strict=True):
            number += 1
            yield number, values, None


def batches(path: Path) -> Iterator[Any]:
    """Every column, as Arrow's record batches. There is one at least, for its schema."""
    import pyarrow

    with _opened(path, buffer_size=1 << 20, pre_buffer=False) as file:
        size = path.stat().st_size
        if not file.metadata.num_rows:
            yield pyarrow.RecordBatch.from_pylist([], file.schema_arrow)
        for batch in file.iter_batches(_BATCH):
            # Repeated terms pack very well, so the limit applies to each batch, not to their sum.
            streams.check_expansion(path, size, batch.nbytes)
            yield batch


def _batches_of_columns(path: Path, wanted: Sequence[str]) -> Iterator[Any]:
    """The limit on expansion applies to the sum of all batches."""
    # Read as dictionaries, repeated strings can be measured before they are copied out.
    with _opened(path, read_dictionary=wanted) as file:
        size, unpacked = path.stat().st_size, 0
        streams.check_expansion(path, size, _declared_bytes(file.metadata, wanted))
        for batch in file.iter_batches(_BATCH, columns=wanted):
            unpacked += sum(map(_decoded_bytes, batch.columns))
            streams.check_expansion(path, size, unpacked)
            yield batch.select(wanted)


@contextmanager
def _opened(path: Path, **options: object) -> Iterator[Any]:
    from pyarrow import ArrowException, parquet

    try:
        with streams.seekable(path) as file:
            yield parquet.ParquetFile(file, **options)
    except (ArrowException, OSError, UnicodeError) as error:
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
        return [_value(plain.slice(row, 1)) for row in range(len(plain))]


def _value(cell: Any) -> Any:
    """Python has no date past the year 9999, so such a value is written out by NumPy or Arrow."""
    from pyarrow import types

    try:
        return cell[0].as_py()
    except (OverflowError, ValueError):
        if types.is_temporal(cell.type) and not types.is_time(cell.type):
            return str(cell.to_numpy(zero_copy_only=False)[0])
        return " ".join(cell.to_string().split())
