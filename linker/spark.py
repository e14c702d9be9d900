"""Annotating or coding a Spark DataFrame. Each executor opens the index for itself."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow

from linker.annotating.formats.mention_table import MentionTable
from linker.batch.annotator import Annotator, TableCoder
from linker.errors import LinkerError
from linker.opening.options import File

try:
    from pyspark.sql.functions import monotonically_increasing_id
    from pyspark.sql.pandas.types import from_arrow_schema
    from pyspark.sql.types import StructType
except ModuleNotFoundError as error:
    raise LinkerError(
        f'linker.spark needs {error.name}; in the project\'s folder, run pip install ".[spark]"'
    ) from error

__all__ = ["annotate", "link"]


def annotate(frame: Any, column: str, *, index: File = None, **options: Any) -> Any:
    """A DataFrame with a row for each mention. The `options` are those of `Annotator.of`."""
    table = MentionTable.of(column, options.pop("keep", ()), options.get("id_column"))
    keep, ids = table.keep, table.ids_in(frame.columns)
    if ids is None:
        frame = frame.withColumn(ids := "document_id", monotonically_increasing_id())
    annotator = Annotator.of(column, index=index, keep=keep, **options)
    documents = frame.select(*(_quoted(name) for name in dict.fromkeys((column, ids, *keep))))
    schema = from_arrow_schema(annotator.schema(_as_text(documents)))
    for field, name in zip(schema.fields[len(schema) - len(keep) :], keep, strict=True):
        field.dataType = documents.schema[name].dataType
    return _mapped(documents, annotator, schema)


def link(frame: Any, column: str, *, index: File = None, **options: Any) -> Any:
    """The DataFrame with a coded sheet's columns added.

    The `options` are those of `Linker.open` and of `Linker.link_frame`.
    """
    coder = TableCoder(column, index, options)
    coded = from_arrow_schema(coder.schema(_as_text(frame)))
    return _mapped(frame, coder, StructType([*frame.schema, *coded.fields[len(frame.columns) :]]))


def _mapped(frame: Any, work: Callable[[Iterable[Any]], Iterator[Any]], schema: Any) -> Any:
    """`mapInArrow` fails on a name with a dot, so the columns travel under plain names."""
    names = frame.columns

    def renaming(batches: Iterable[Any]) -> Iterator[Any]:
        return work(batch.rename_columns(names) for batch in batches)

    return frame.toDF(*(f"c{at}" for at in range(len(names)))).mapInArrow(renaming, schema)


def _as_text(frame: Any) -> pyarrow.Schema:
    """Our columns depend only on the names of the frame's, which keep their Spark types."""
    return pyarrow.schema([(name, pyarrow.string()) for name in frame.columns])


def _quoted(name: str) -> str:
    """Spark would take a dot in a column's name for the way into a struct."""
    return f"`{name.replace('`', '``')}`"
