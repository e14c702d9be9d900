"""Tables of documents in, a row for each mention out."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow

from linker.errors import InputError, brief
from linker.tables.cells import Binary, Nested, as_id, as_text
from linker.tables.reading.columns import first_of
from linker.terminology.concepts import shown_name
from linker.text.assertion.cues import FLAGS
from linker.text.spans import parse_spans
from linker.types import Result

Annotate = Callable[[list[str]], list[list[Result]]]

_CHARACTERS_AT_ONCE = 200_000
_CHARACTERS_FOR_A_DOCUMENT = 100
"""Each document counts as so many more characters, which bounds a batch of short ones."""
_SNIPPET_REACH = 80
_TEXT, _FLAG = pyarrow.string(), pyarrow.bool_()
_COLUMNS = {
    "document_id": _TEXT,
    **dict.fromkeys(("start", "end"), pyarrow.int64()),
    **dict.fromkeys(("text", "type", "cui", "name"), _TEXT),
    "confidence": pyarrow.float64(),
    "abstained": _FLAG,
    **dict.fromkeys((*FLAGS, "present"), _FLAG),
    **dict.fromkeys(("section", "release", "drug_status", "dosing", "cues"), _TEXT),
    "nested": _FLAG,
    "value_cui": _TEXT,
}
_OF_RESULT = list(_COLUMNS)[list(_COLUMNS).index("confidence") : -1]


class Documents(NamedTuple):
    """`kept` holds, by name, the columns whose values are copied to each mention."""

    ids: Sequence[str | None]
    texts: list[str]
    kept: Mapping[str, pyarrow.Array]

    def parts(self) -> Iterator["Documents"]:
        """One part or more, each small enough to annotate at once."""
        start = size = 0
        for end, text in enumerate(self.texts, 1):
            size += len(text) + _CHARACTERS_FOR_A_DOCUMENT
            if size >= _CHARACTERS_AT_ONCE and end < len(self.texts):
                yield self._part(slice(start, end))
                start, size = end, 0
        yield self._part(slice(start, None))

    def _part(self, rows: slice) -> "Documents":
        kept = {name: column[rows] for name, column in self.kept.items()}
        return Documents(self.ids[rows], self.texts[rows], kept)


def mention_rows(
    documents: Documents, results: Sequence[Sequence[Result]], snippets: bool = False
) -> pyarrow.RecordBatch:
    """With `snippets`, each row also has the words around its mention."""
    rows, document_of_row = [], []
    for number, (document_id, text) in enumerate(zip(documents.ids, documents.texts, strict=True)):
        for result in results[number]:
            [(start, end)] = parse_spans(result.spans or "")
            before = document_id, start, end, result.text
            after = [getattr(result, name) for name in _OF_RESULT]
            after.append("; ".join(value.cui for value in result.values) or None)
            if snippets:
                after.append(text[max(start - _SNIPPET_REACH, 0) : end + _SNIPPET_REACH])
            for concept in _concepts(result):
                rows.append((*before, *concept, *after))
                document_of_row.append(number)
    schema = _schema({name: column.type for name, column in documents.kept.items()}, snippets)
    columns = [*zip(*rows, strict=True)] or [()] * (len(schema) - len(documents.kept))
    taken = pyarrow.array(document_of_row, "int64")
    kept = [column.take(taken) for column in documents.kept.values()]
    return pyarrow.record_batch([*columns, *kept], schema=schema)


@dataclass(frozen=True)
class MentionTable:
    """Which columns of a table of documents hold the texts, the ids and the values to keep."""

    column: str
    keep: tuple[str, ...]
    id_column: str | None

    @classmethod
    def of(cls, column: str, keep: Iterable[str], id_column: str | None) -> Self:
        names = (keep,) if isinstance(keep, str) else tuple(dict.fromkeys(keep))
        return cls(column, names, id_column)

    def ids_in(self, names: Sequence[str]) -> str | None:
        """The column of the documents' ids, once every wanted column has been found."""
        usual = first_of(list(map(str, names)), ("document_id", "id", "note_id"))
        ids = self.id_column or (names[usual[0]] if usual else None)
        for name in filter(None, (self.column, ids, *self.keep)):
            if list(names).count(name) != 1:
                raise InputError(
                    f"the table needs one column named {name!r}; it has "
                    f"{', '.join(map(str, names))}"
                )
        return ids

    def schema(self, documents: pyarrow.Schema) -> pyarrow.Schema:
        self.ids_in(documents.names)
        return _schema({name: documents.field(name).type for name in self.keep}, snippets=False)

    def of_batches(
        self, batches: Iterable[Any], annotate: Annotate
    ) -> Iterator[pyarrow.RecordBatch]:
        """One batch of mentions or more for each. Documents without ids are numbered from 0."""
        first = 0
        for batch in batches:
            id_column = self.ids_in(batch.schema.names)
            numbers = range(first, first + len(batch))
            ids = _ids(batch.column(id_column)) if id_column else list(map(str, numbers))
            texts = [text or "" for text in _as_text(batch, self.column)]
            kept = {name: batch.column(name) for name in self.keep}
            yield from _annotated(Documents(ids, texts, kept), annotate)
            first += len(batch)

    def of_frame(self, frame: Any, annotate: Annotate) -> Any:
        """An Arrow table gives an Arrow table, and a pandas table a pandas table."""
        if isinstance(frame, pyarrow.Table | pyarrow.RecordBatch):
            batches = pyarrow.table(frame).combine_chunks().to_batches()
            empty = pyarrow.RecordBatch.from_pylist([], frame.schema)
            return pyarrow.Table.from_batches(list(self.of_batches(batches or [empty], annotate)))
        if hasattr(frame, "iloc") and hasattr(frame, "columns"):
            return self._of_pandas(frame, annotate)
        raise InputError(
            f"annotate_frame takes a pandas or Arrow table, not {type(frame).__name__}"
        )

    def _of_pandas(self, frame: Any, annotate: Annotate) -> Any:
        """The frame's index serves for ids if no column does."""
        id_column = self.ids_in(list(frame.columns))
        if not (id_column or frame.index.is_unique):
            raise InputError(
                "the table's index repeats, so its notes would merge; give id_column, or call "
                "reset_index(drop=True) on the table"
            )
        labels = _cells(frame[id_column]) if id_column else frame.index
        ids = [None if label is None else as_id(label) for label in labels]
        texts = [as_text(cell) for cell in _cells(frame[self.column])]
        if any(type(text) in (Binary, Nested) for text in texts):
            raise InputError(f"the column {self.column!r} is not text; cast it to UTF-8 strings")
        # Pass only row numbers through Arrow, so that the kept columns keep their pandas types.
        documents = Documents(ids, texts, {"row": pyarrow.array(range(len(frame)), "int64")})
        mentions = pyarrow.Table.from_batches(list(_annotated(documents, annotate))).to_pandas()
        rows = mentions.pop("row")
        kept = {_kept_name(n): frame[n].iloc[rows].reset_index(drop=True) for n in self.keep}
        return mentions.assign(**kept)


def _annotated(documents: Documents, annotate: Annotate) -> Iterator[pyarrow.RecordBatch]:
    return (mention_rows(part, annotate(part.texts)) for part in documents.parts())


def _schema(kept: Mapping[str, pyarrow.DataType], snippets: bool) -> pyarrow.Schema:
    ours = _COLUMNS | ({"snippet": _TEXT} if snippets else {})
    return pyarrow.schema([*ours.items(), *((_kept_name(n), kind) for n, kind in kept.items())])


def _kept_name(name: str) -> str:
    """A kept column gets a prefix if one of ours has its name."""
    return f"input_{name}" if name in _COLUMNS or name == "snippet" else name


def _cells(column: Any) -> list[Any]:
    """A pandas column's values, with None for a missing one and a list for an array."""
    cells = column.to_numpy(dtype=object, na_value=None)
    return [cell.tolist() if isinstance(cell, np.ndarray) else cell for cell in cells]


def _ids(column: pyarrow.Array) -> list[str | None]:
    """Times are written by Arrow, since Python would drop their nanoseconds."""
    if pyarrow.types.is_temporal(column.type):
        column = column.cast(pyarrow.string())
    return [None if value is None else as_id(value) for value in column.to_pylist()]


def _as_text(batch: Any, name: str) -> list[Any]:
    try:
        return list(batch.column(name).cast(pyarrow.large_string()).to_pylist())
    except pyarrow.ArrowException as error:
        raise InputError(
            f"the column {name!r} is not text ({brief(error)}); cast it to UTF-8 strings"
        ) from None


def _concepts(result: Result) -> list[tuple[str | None, ...]]:
    """A name of several concepts together, such as a combined drug's, has a row for each."""
    is_joint = result.parts and result.candidates and result.candidates[0].match != "search"
    firsts = [c for part in (result.parts if is_joint else [result]) for c in part.candidates[:1]]
    named = [(c.type, c.cui, shown_name(c.preferred, c.name, result.lang)) for c in firsts]
    return [*named] or [(result.type, None, None)]
