"""Arrow tables of documents in, a row for each mention out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow

from linker.assertion.reading import Assertion
from linker.document import parse_spans
from linker.errors import InputError, brief
from linker.terminology.concepts import shown_name
from linker.types import Result

Annotate = Callable[[list[str]], list[list[Result]]]

CHARACTERS_AT_ONCE = 100_000
_SNIPPET_REACH = 80
_TEXT, _FLAG = pyarrow.string(), pyarrow.bool_()
_COLUMNS = {
    "document_id": _TEXT,
    **dict.fromkeys(("start", "end"), pyarrow.int64()),
    **dict.fromkeys(("text", "type", "cui", "name"), _TEXT),
    "confidence": pyarrow.float64(),
    "abstained": _FLAG,
    **dict.fromkeys(Assertion._fields, _FLAG),
    "section": _TEXT,
    "release": _TEXT,
}


@dataclass(frozen=True)
class MentionTable:
    """`column` holds the texts. With `snippets`, each row also has the words around its mention."""

    column: str
    keep: tuple[str, ...] = ()
    id_column: str | None = None
    snippets: bool = False

    def ids_in(self, names: Sequence[str]) -> str | None:
        """The column of the documents' ids, once every wanted column has been found."""
        usual = (name for name in ("document_id", "id", "note_id") if name in names)
        ids = self.id_column or next(usual, None)
        for name in filter(None, (self.column, ids, *self.keep)):
            if list(names).count(name) != 1:
                raise InputError(
                    f"the table needs one column named {name!r}; it has "
                    f"{', '.join(map(str, names))}"
                )
        return ids

    def schema(self, documents: pyarrow.Schema) -> pyarrow.Schema:
        own = _COLUMNS | ({"snippet": _TEXT} if self.snippets else {})
        return pyarrow.schema(
            [*own.items(), *((kept_name(n), documents.field(n).type) for n in self.keep)]
        )

    def rows(
        self, annotate: Annotate, documents: Any, first: int = 0
    ) -> Iterator[pyarrow.RecordBatch]:
        """One batch or more. Documents that have no ids are numbered from `first`."""
        ids = self.ids_in(documents.schema.names)
        names = (
            _as_text(documents, ids) if ids else [*map(str, range(first, first + len(documents)))]
        )
        texts, start, size = [text or "" for text in _as_text(documents, self.column)], 0, 0
        for end, text in enumerate(texts, 1):
            if (size := size + len(text) + 100) >= 2 * CHARACTERS_AT_ONCE and end < len(texts):
                part = slice(start, end)
                yield self._batch(annotate, documents[part], names[part], texts[part])
                start, size = end, 0
        yield self._batch(annotate, documents[start:], names[start:], texts[start:])

    def _batch(
        self, annotate: Annotate, documents: Any, ids: list[Any], texts: list[str]
    ) -> pyarrow.RecordBatch:
        owners, rows = [], []
        for at, results in enumerate(annotate(texts)):
            for result in results:
                [(start, end)] = parse_spans(result.spans or "")
                said = [getattr(result, name) for name in Assertion._fields]
                before = ids[at], start, end, result.text
                after = [result.confidence, result.abstained, *said, result.release]
                if self.snippets:
                    after.append(texts[at][max(start - _SNIPPET_REACH, 0) : end + _SNIPPET_REACH])
                for concept in _concepts(result):
                    owners.append(at)
                    rows.append((*before, *concept, *after))
        schema = self.schema(documents.schema)
        own = [*zip(*rows, strict=True)] or [()] * (len(schema) - len(self.keep))
        kept = (documents.column(name).take(pyarrow.array(owners, "int64")) for name in self.keep)
        return pyarrow.record_batch([*own, *kept], schema=schema)


def kept_name(name: str) -> str:
    """No column of ours is overwritten."""
    return f"input_{name}" if name in _COLUMNS or name == "snippet" else name


def annotate_frame(table: MentionTable, annotate: Annotate, frame: Any) -> Any:
    """A pandas table gives one, and its index serves for ids if no column does."""
    is_arrow = isinstance(frame, pyarrow.Table | pyarrow.RecordBatch)
    if not (is_arrow or (hasattr(frame, "iloc") and hasattr(frame, "columns"))):
        raise InputError(
            f"annotate_frame takes a pandas or Arrow table, not {type(frame).__name__}"
        )
    ids = table.ids_in(frame.schema.names if is_arrow else [*frame.columns])
    if is_arrow:
        batches = pyarrow.table(frame).combine_chunks().to_batches()
        empty = pyarrow.RecordBatch.from_pylist([], frame.schema)
        return pyarrow.Table.from_batches([*in_rows(table, annotate, batches or [empty])])
    # The rows stand for themselves in Arrow, so that kept columns keep their pandas types.
    texts = frame[table.column].to_numpy(dtype=object, na_value=None)
    labels = frame[ids] if ids else frame.index
    documents = {
        "text": [None if text is None else str(text) for text in texts],
        "id": [*map(str, labels)],
        "row": range(len(frame)),
    }
    schema = pyarrow.schema({"text": pyarrow.large_string(), "id": _TEXT, "row": pyarrow.int64()})
    found = annotate_frame(
        MentionTable("text", ("row",)), annotate, pyarrow.table(documents, schema)
    ).to_pandas()
    rows = found.pop("row")
    return found.assign(
        **{kept_name(n): frame[n].iloc[rows].reset_index(drop=True) for n in table.keep}
    )


def in_rows(table: MentionTable, annotate: Annotate, batches: Any) -> Iterator[pyarrow.RecordBatch]:
    first = 0
    for batch in batches:
        yield from table.rows(annotate, batch, first)
        first += len(batch)


def _as_text(documents: Any, name: str) -> list[Any]:
    try:
        return list(documents.column(name).cast(pyarrow.large_string()).to_pylist())
    except pyarrow.ArrowException as error:
        raise InputError(
            f"the column {name!r} is not text ({brief(error)}); cast it to UTF-8 strings"
        ) from None


def _concepts(result: Result) -> list[tuple[str | None, ...]]:
    """A name of several concepts together, such as a combined drug's, has a row for each."""
    is_joint = result.parts and result.candidates and result.candidates[0].match != "search"
    firsts = [c for own in (result.parts if is_joint else [result]) for c in own.candidates[:1]]
    named = [(c.type, c.cui, shown_name(c.preferred, c.name, result.lang)) for c in firsts]
    return [*named] or [(result.type, None, None)]
