"""DuckDB within a memory limit, and its columns as NumPy arrays."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import duckdb
import numpy as np
import pyarrow
import pyarrow.compute
from numpy.typing import NDArray

from linker.errors import StoreError, brief
from linker.index.columns import hashes_of
from linker.index.runs import Runs
from linker.system.scratch import no_room
from linker.system.workers import usable_cores
from linker.types import Ints

Database = duckdb.DuckDBPyConnection
Column: TypeAlias = pyarrow.ChunkedArray

MEMORY_LIMIT = "2GB"
MEMORY_AFTER_MERGING = "700MB"
"""After merging DuckDB only returns columns, so it leaves the memory to them."""
ROWS_AT_ONCE = 10_000
_MOST_THREADS = 8  # each needs its share of the memory


@contextmanager
def connect(folder: Path) -> Iterator[Database]:
    """What does not fit in memory spills to the folder."""
    settings: dict[str, Any] = {
        "memory_limit": MEMORY_LIMIT,
        "threads": min(usable_cores(), _MOST_THREADS),
        "temp_directory": str(folder / "spill"),
        "arrow_large_buffer_size": True,
        "autoinstall_known_extensions": False,
    }
    try:
        with closing(duckdb.connect(config=settings)) as db:
            db.execute("SET enable_progress_bar = false")
            yield db
    except duckdb.IOException as error:
        raise no_room(brief(error)) from error
    except duckdb.OutOfMemoryException as error:
        if "temp_directory_size" in str(error):
            raise no_room("it is full") from error
        raise StoreError(
            f"cannot merge the sources within {MEMORY_LIMIT} of memory: {brief(error)}; look for "
            "a concept with millions of names, or leave out languages with --lang"
        ) from error
    except RuntimeError as error:
        if isinstance(error.__cause__, KeyboardInterrupt):  # DuckDB wraps Ctrl-C.
            raise error.__cause__ from None
        raise
    finally:
        pyarrow.default_memory_pool().release_unused()


def insert(db: Database, table: str, rows: pyarrow.Table) -> None:
    db.from_arrow(rows).insert_into(table)


def column(db: Database, query: str, *parameters: object) -> Column:
    return db.sql(query, params=parameters or None).to_arrow_table().column(0)


def rows_of(db: Database, query: str, *parameters: object) -> Iterator[tuple[Any, ...]]:
    """Nothing else may be asked of the database until they have all been read."""
    result = db.execute(query, parameters)
    while rows := result.fetchmany(ROWS_AT_ONCE):
        yield from rows


def has_rows(db: Database, table: str) -> bool:
    return bool(db.sql(f"FROM {table} LIMIT 1").fetchall())


def flat(lists: Column) -> tuple[Runs, Column]:
    """The lists' sizes, and all their items."""
    sizes = pyarrow.compute.list_value_length(lists).fill_null(0).to_numpy()
    return Runs(sizes.astype(np.int64)), pyarrow.compute.list_flatten(lists)


def numbered(values: Column) -> tuple[NDArray[np.int32], pyarrow.Array]:
    """Each value's place among the distinct values, and those, in the order of their first use."""
    encoded = values.dictionary_encode().combine_chunks()
    return encoded.indices.to_numpy(), encoded.dictionary


def text_bytes(texts: Column) -> tuple[NDArray[Any], ...]:
    """Each text's size in UTF-8, and then the texts' bytes, in one piece or several."""
    pieces = [np.empty(0, np.uint8)]
    for chunk in (chunk for chunk in texts.chunks if len(chunk)):
        _, offsets, content = chunk.buffers()
        start, end = np.frombuffer(offsets, np.int64)[[chunk.offset, chunk.offset + len(chunk)]]
        pieces.append(np.frombuffer(content or b"", np.uint8)[start:end])
    return pyarrow.compute.binary_length(texts).to_numpy(), *pieces


def text_hashes(texts: Column) -> Ints:
    return np.concatenate([hashes_of([]), *(hashes_of(c.to_pylist()) for c in texts.chunks)])


def floor_power_of_two(counts: NDArray[Any]) -> Ints:
    """Counts are stored rounded down, so that one more name or concept seldom changes a row."""
    powers: Ints = np.int64(1) << np.frexp(counts)[1] >> 1
    return powers
