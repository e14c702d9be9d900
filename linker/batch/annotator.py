"""The units of work that Spark and any other engine call."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from inspect import signature
from typing import Any, Self

from linker.annotating.flow import AnnotateOptions
from linker.annotating.formats.mention_table import MentionTable
from linker.batch.runner import shared_index
from linker.coding.answers import Coder, report_and_options
from linker.coding.frames import code_frame
from linker.opening.index import OpenIndex
from linker.opening.options import File, OpenOptions


@dataclass(frozen=True, repr=False)
class Annotator:
    """A function from Arrow batches of documents to Arrow batches of mentions. It can be pickled.

    Get one from `Annotator.of`. It keeps to the release and the corrections of that moment, and
    opens the index once in each process. Keys come from each process's environment.
    """

    _pinned: OpenOptions
    _table: MentionTable
    _options: AnnotateOptions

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
        pinned, others = _pinned_and_others(index, options)
        others.setdefault("top_k", 1)
        chosen = AnnotateOptions(**others)
        with OpenIndex.open(pinned) as opened:
            opened.annotate([], chosen)  # refuses wrong options before any work
        return cls(pinned, MentionTable.of(column, keep, id_column), chosen)

    def __call__(self, batches: Iterable[Any]) -> Iterator[Any]:
        """One batch of mentions or more for each batch of documents."""
        index = shared_index(self._pinned)
        return self._table.of_batches(batches, lambda texts: index.annotate(texts, self._options))

    def schema(self, documents: Any) -> Any:
        """The mentions' Arrow schema, for documents that have this one."""
        return self._table.schema(documents)


class TableCoder:
    """The same for `Linker.link_frame`: each batch comes back with a coded sheet's columns."""

    def __init__(self, column: str, index: File, options: dict[str, Any]) -> None:
        self._column = column
        self._pinned, others = _pinned_and_others(index, options)
        self._group = others.pop("type", None)
        self._report, self._options = report_and_options(others)

    def __call__(self, batches: Iterable[Any]) -> Iterator[Any]:
        return (self._coded(shared_index(self._pinned), batch) for batch in batches)

    def schema(self, terms: Any) -> Any:
        with OpenIndex.open(self._pinned) as index:
            return self._coded(index, terms.empty_table()).schema

    def _coded(self, index: OpenIndex, table: Any) -> Any:
        coder = Coder(index, self._report, self._options)
        return code_frame(coder, table, self._column, self._group)


def _pinned_and_others(index: File, given: dict[str, Any]) -> tuple[OpenOptions, dict[str, Any]]:
    """Separates the options of opening from those of a call."""
    names = signature(OpenOptions.of).parameters
    opening = OpenOptions.of(index, **{name: given[name] for name in given if name in names})
    return opening.pinned(), {name: given[name] for name in given if name not in names}
