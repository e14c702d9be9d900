"""A corpus in batches, and each batch's mentions in a form that a worker or a journal can hold."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
import pyarrow

from linker.annotating.flow import AnnotateOptions
from linker.annotating.formats.corpus import CorpusPosition, Note, Unread
from linker.annotating.formats.mention_table import Documents, mention_rows
from linker.opening.index import OpenIndex
from linker.tables.cells import as_text
from linker.types import Result

_CHARACTERS_AT_ONCE = 100_000
_DOCUMENTS_AT_ONCE = 1000
_NOTES_WITH_RESULTS = msgspec.msgpack.Decoder(list[tuple[str, str, list[msgspec.Raw]]])
_RESULT = msgspec.msgpack.Decoder(Result)


class NoteBatch(msgspec.Struct):
    """The corpus goes on at `next`."""

    next: CorpusPosition
    notes: list[Note]
    unread: list[Unread]


class AnnotatedBatch(msgspec.Struct, array_like=True):
    """`content` is compressed. It holds either Arrow rows or whole results."""

    next: CorpusPosition
    documents: int
    unread: list[Unread]
    mentions: int
    content: bytes

    def rows(self) -> Iterator[pyarrow.RecordBatch]:
        yield from pyarrow.ipc.open_stream(self._decompressed())

    def notes_with_results(self) -> Iterator[tuple[Note, Iterable[Result]]]:
        """A long note has very many results, so each is decoded when it is wanted."""
        for name, text, results in _NOTES_WITH_RESULTS.decode(self._decompressed()):
            yield Note(name, text), map(_RESULT.decode, results)

    def _decompressed(self) -> bytes:
        return bytes(pyarrow.input_stream(pyarrow.py_buffer(self.content), "zstd").read())


def note_batches(
    items: Iterable[tuple[CorpusPosition, Note | Unread]], start: CorpusPosition
) -> Iterator[NoteBatch]:
    """There is one at least, so that even an empty output gets its columns."""
    batch, characters = NoteBatch(start, [], []), 0
    for batch.next, item in items:
        if isinstance(item, Note):
            batch.notes.append(item)
            characters += len(item.text)
        else:
            batch.unread.append(item)
        documents = len(batch.notes) + len(batch.unread)
        if characters >= _CHARACTERS_AT_ONCE or documents >= _DOCUMENTS_AT_ONCE:
            yield batch
            batch, characters = NoteBatch(batch.next, [], []), 0
    yield batch


def annotate_to_results(
    options: AnnotateOptions, index: OpenIndex, batch: NoteBatch
) -> AnnotatedBatch:
    results = index.annotate([note.text for note in batch.notes], options)
    notes = [(note.id, note.text, results[number]) for number, note in enumerate(batch.notes)]
    return _compressed(batch, sum(map(len, results)), msgspec.msgpack.encode(notes))


def annotate_to_rows(
    options: AnnotateOptions,
    kept: pyarrow.Schema,
    snippets: bool,
    index: OpenIndex,
    batch: NoteBatch,
) -> AnnotatedBatch:
    """`kept` has the names and types of the values that each note keeps."""
    columns = {
        field.name: _column([note.kept[number] for note in batch.notes], field.type)
        for number, field in enumerate(kept)
    }
    documents = Documents([n.id for n in batch.notes], [n.text for n in batch.notes], columns)
    rows = mention_rows(documents, index.annotate(documents.texts, options), snippets)
    stream = pyarrow.BufferOutputStream()
    with pyarrow.ipc.new_stream(stream, rows.schema) as writer:
        writer.write_batch(rows)
    return _compressed(batch, len(rows), stream.getvalue())


def _compressed(batch: NoteBatch, mentions: int, content: Any) -> AnnotatedBatch:
    compressed = pyarrow.compress(content, "zstd", asbytes=True)
    return AnnotatedBatch(batch.next, len(batch.notes), batch.unread, mentions, compressed)


def _column(values: list[Any], kind: pyarrow.DataType) -> pyarrow.Array:
    if kind == pyarrow.string():
        values = [
            None if value is None else as_text(value).encode(errors="replace") for value in values
        ]
    return pyarrow.array(values, kind)
