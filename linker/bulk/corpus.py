"""Annotating a corpus a piece at a time: on several cores, in order, and again after a kill."""

import hashlib
import logging
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import pyarrow

from linker.api import Linker, on_release
from linker.bulk.annotator import Annotator
from linker.bulk.journal import Journal
from linker.bulk.source import Source
from linker.encoder.lazy import is_shared
from linker.errors import InputError
from linker.formats.cells import as_text
from linker.formats.corpora.notes import Corpus, Note, Place, Unread
from linker.mention_table import CHARACTERS_AT_ONCE, MentionTable
from linker.parallel import Workers, usable_cores
from linker.progress import progress
from linker.types import Result

log = logging.getLogger(__name__)

VERSION = 1
_DOCUMENTS_AT_ONCE = 1000
_MOST_WORKERS = 8
_BYTES_FOR_A_WORKER = 1 << 20
"""Less input would not pay for its start."""
_TEXT = "\0text"
_NESTED = msgspec.msgpack.Decoder(list[tuple[str, str, list[Result]]])


class Piece(msgspec.Struct, array_like=True):
    """The work on some documents.

    `next` is where the corpus goes on, and `content` is compressed.
    """

    next: Place
    documents: int
    unread: list[Unread]
    mentions: int = 0
    content: bytes = b""

    def batches(self) -> Iterator[pyarrow.RecordBatch]:
        yield from pyarrow.ipc.open_stream(_unpacked(self.content))

    def annotated(self) -> Iterator[tuple[Note, Sequence[Result]]]:
        for name, text, results in _NESTED.decode(_unpacked(self.content)):
            yield Note(name, text), results


class _Start(msgspec.Struct):
    """A journal's first record. `same` holds a digest of each thing that must not change."""

    version: int
    same: dict[str, str]
    release: str
    corrections: tuple[str, ...]
    documents: int


@dataclass(frozen=True)
class Run:
    """A `flat` run gives Arrow batches, and any other whole results."""

    source: Source
    corpus: Corpus
    settings: dict[str, Any]
    flat: bool
    snippets: bool
    workers: int | None

    def pieces(self, linker: Linker) -> Generator[Piece, None, None]:
        return self._from(Place(0, 0), linker, 0, self.corpus.count())

    def resumed(self, linker: Linker, journal: Journal) -> Iterator[Piece]:
        """Does what the journal lacks, and then gives all its pieces."""
        records, place, done = journal.records(), Place(0, 0), 0
        if first := next(records, None):
            start = self._checked(first, journal.path)
        else:
            source = self.source
            start = _Start(
                VERSION, self._digests(), source.release, source.corrections, self.corpus.count()
            )
            journal.add(msgspec.json.encode(start))
        for piece in map(_decoded, records):
            place, done = piece.next, done + piece.documents + len(piece.unread)
        if done:
            log.info("going on after %d of %d documents", done, start.documents)
        with ExitStack() as stack:
            run = replace(self, source=self.source.with_corrections(start.corrections))
            if run.source != self.source:
                log.warning("the corrections that were made since the run began do not apply to it")
                linker = stack.enter_context(run.source.open())
            for piece in stack.enter_context(
                closing(run._from(place, linker, done, start.documents))
            ):
                journal.add(msgspec.msgpack.encode(piece))
        return map(_decoded, islice(journal.records(), 1, None))

    def _from(
        self, place: Place, linker: Linker, done: int, total: int
    ) -> Generator[Piece, None, None]:
        table = MentionTable(_TEXT, self.corpus.keep, "\0id", self.snippets)
        work = partial(
            _work,
            Annotator(self.source, table, self.settings),
            self.flat and self.corpus.kept_schema(),
        )
        chunks, workers = _chunks(self.corpus.read(place), place), self._workers(linker)
        with ExitStack() as stack:
            if workers > 1:
                pool = stack.enter_context(
                    closing(Workers(workers, threads=max(usable_cores() // workers, 1)))
                )
                pieces = pool.map(work, chunks)
            else:
                pieces = map(partial(work, linker=linker), chunks)
            bar = stack.enter_context(progress("annotating", "documents", total, done=done))
            for piece in pieces:
                bar.update(piece.documents + len(piece.unread))
                yield piece

    def _workers(self, linker: Linker) -> int:
        if self.source.assistance.llm:
            return 1  # Several would ask about the same terms.
        if self.workers:
            return self.workers
        size = sum(path.stat().st_size for path, _ in self.corpus.files) // self.corpus.shard[1]
        wanted = min(usable_cores(), _MOST_WORKERS, size // _BYTES_FOR_A_WORKER)
        spec = on_release(linker, None, lambda release: release.manifest.encoder)
        return wanted if wanted > 1 and is_shared(spec, self.source.encoder) else 1

    def _digests(self) -> dict[str, str]:
        source, corpus, assistance = self.source, self.corpus, self.source.assistance
        recorded = (
            assistance.rewrites and not assistance.llm and Path(assistance.rewrites).read_bytes()
        )
        choices = (
            source.mode,
            assistance.cues,
            recorded,
            assistance.llm_model,
            assistance.llm_sentence,
        )
        stats = ((name, path.stat()) for path, name in corpus.files)
        parts = {
            "input": [(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats],
            "options": [
                corpus.options,
                corpus.keep,
                corpus.shard,
                self.flat,
                self.snippets,
                *choices,
                sorted(self.settings.items()),
            ],
            "release": source.release_id,
            "program": version("biomedical-linker"),
        }
        return {
            name: hashlib.blake2b(ascii(own).encode(), digest_size=16).hexdigest()
            for name, own in parts.items()
        }

    def _checked(self, record: bytes, path: Path) -> _Start:
        afresh = f"remove {path} to start afresh"
        try:
            start = msgspec.json.decode(record, type=_Start)
        except msgspec.DecodeError:
            raise InputError(f"another version of the program began this run; {afresh}") from None
        differs = [
            name for name, digest in self._digests().items() if start.same.get(name) != digest
        ]
        if differs or start.version != VERSION:
            named = f" with --release {start.release}{' --corrections' * bool(start.corrections)}"
            raise InputError(
                f"the {' and the '.join(differs) or 'program'} changed since this run began; "
                f"resume it as it was{named * ('release' in differs)}, or {afresh}"
            )
        return start


def _chunks(
    items: Iterable[tuple[Place, Note | Unread]], place: Place
) -> Iterator[tuple[Piece, list[Note]]]:
    """There is one at least, so that even an empty output gets its columns."""
    notes, unread, size = list[Note](), list[Unread](), 0
    for after, item in items:
        place = after
        if isinstance(item, Note):
            notes.append(item)
            size += len(item.text)
        else:
            unread.append(item)
        if size >= CHARACTERS_AT_ONCE or len(notes) + len(unread) >= _DOCUMENTS_AT_ONCE:
            yield Piece(place, len(notes), unread), notes
            notes, unread, size = [], [], 0
    yield Piece(place, len(notes), unread), notes


def _work(
    annotator: Annotator, kept: Any, chunk: tuple[Piece, list[Note]], linker: Linker | None = None
) -> Piece:
    """`kept` is the schema of the kept columns, or False for whole results."""
    piece, notes = chunk
    linker, texts = linker or annotator._source.shared(), [note.text for note in notes]
    sink = pyarrow.BufferOutputStream()
    with pyarrow.CompressedOutputStream(sink, "zstd") as stream:
        if kept is False:
            found = annotator._results(linker, texts)
            rows = [(n.id, n.text, own) for n, own in zip(notes, found, strict=True)]
            piece.mentions = sum(map(len, found))
            stream.write(msgspec.msgpack.encode(rows))
        else:
            columns = {
                f.name: _column([n.kept[at] for n in notes], f.type) for at, f in enumerate(kept)
            }
            documents = pyarrow.record_batch(
                {"\0id": [n.id for n in notes], _TEXT: texts} | columns
            )
            batches = list(annotator._rows(linker, [documents]))
            piece.mentions = sum(map(len, batches))
            with pyarrow.ipc.new_stream(stream, batches[0].schema) as writer:
                for batch in batches:
                    writer.write_batch(batch)
    piece.content = sink.getvalue().to_pybytes()
    return piece


def _column(values: list[Any], kind: Any) -> pyarrow.Array:
    if kind == pyarrow.string():
        values = [
            None if value is None else as_text(value).encode(errors="replace") for value in values
        ]
    return pyarrow.array(values, kind)


def _unpacked(content: bytes) -> bytes:
    return bytes(pyarrow.CompressedInputStream(pyarrow.BufferReader(content), "zstd").read())


def _decoded(record: bytes) -> Piece:
    return msgspec.msgpack.decode(record, type=Piece)
