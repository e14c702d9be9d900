"""The units of work that the command, Spark and any other engine call."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import fields
from functools import partial
from typing import Any, Self

from linker.api import Linker
from linker.assistance import Assistance, File
from linker.bulk.source import Source
from linker.mention_table import MentionTable, in_rows
from linker.types import Result


class Annotator:
    """A function from Arrow batches of documents to Arrow batches of mentions. It can be pickled.

    Get one from `Annotator.of`. It keeps to the release and the corrections of that moment, and
    opens the index once in each process. Keys come from each process's environment.
    """

    def __init__(self, source: Source, table: MentionTable, settings: dict[str, Any]) -> None:
        self._source, self._table, self._settings = source, table, settings

    @classmethod
    def of(
        cls,
        column: str,
        *,
        index: File = None,
        keep: Iterable[str] = (),
        id_column: str | None = None,
        **options: Any,
    ) -> Self:
        """`options` are those of `Linker.open` and of `Linker.annotate_many`, without the key."""
        source = _source(index, options)
        with source.open() as linker:
            linker.annotate_many([], **options)  # refuses wrong options before any work
        kept = (keep,) if isinstance(keep, str) else tuple(dict.fromkeys(keep))
        return cls(source, MentionTable(column, kept, id_column), options)

    def __call__(self, batches: Iterable[Any]) -> Iterator[Any]:
        return self._rows(self._source.shared(), batches)

    def schema(self, documents: Any) -> Any:
        """The mentions' Arrow schema, for documents that have this one."""
        self._table.ids_in(documents.names)
        return self._table.schema(documents)

    def _rows(self, linker: Linker, batches: Iterable[Any]) -> Iterator[Any]:
        return in_rows(self._table, partial(self._results, linker), batches)

    def _results(self, linker: Linker, texts: list[str]) -> list[list[Result]]:
        settings: dict[str, Any] = {"top_k": 1, **self._settings}
        return linker.annotate_many(texts, **settings)


class TableCoder:
    """The same for `Linker.link_frame`: each batch comes back with a coded sheet's columns."""

    def __init__(self, column: str, index: File, options: dict[str, Any]) -> None:
        self._source, self._column, self._options = _source(index, options), column, options

    def __call__(self, batches: Iterable[Any]) -> Iterator[Any]:
        linker = self._source.shared()
        return (linker.link_frame(batch, self._column, **self._options) for batch in batches)

    def schema(self, terms: Any) -> Any:
        with self._source.open() as linker:
            return linker.link_frame(terms.empty_table(), self._column, **self._options).schema


def _source(index: File, options: dict[str, Any]) -> Source:
    """Takes the options of `Linker.open` out of `options`."""
    names = options.keys() & {field.name for field in fields(Assistance)}
    assistance = Assistance.of(**{name: options.pop(name) for name in names})
    mode, encoder = options.pop("mode", "best"), options.pop("encoder", None)
    fixed = options.pop("release", None), options.pop("corrections", None)
    return Source.of(index, mode, encoder and os.fspath(encoder), *fixed, assistance)
