"""The flow of `linker annotate`: a corpus in, a file of mentions out, in bounded memory."""

import hashlib
import logging
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from itertools import islice
from pathlib import Path

import msgspec

from linker.annotating.flow import AnnotateOptions
from linker.annotating.formats.annotated import write_annotated
from linker.annotating.formats.corpus import Corpus, CorpusPosition, Note
from linker.annotating.formats.flat import FLAT_SUFFIXES, note_id, write_flat, write_note_nlp
from linker.batch.accounts import Account
from linker.batch.annotated import (
    AnnotatedBatch,
    annotate_to_results,
    annotate_to_rows,
    note_batches,
)
from linker.batch.journal import Journal, journal_of
from linker.batch.runner import Runner
from linker.coding.omop import check_is_athena
from linker.errors import InputError
from linker.opening.options import OpenOptions, Pin
from linker.system.progress import progress

log = logging.getLogger(__name__)

VERSION = 2
_BEGINNING = CorpusPosition(0, 0)
_MOST_WORKERS = 8
_BYTES_FOR_A_WORKER = 1 << 20
"""Start one worker for each MiB of input."""


class _JournalStart(msgspec.Struct):
    """A journal's first record. `same` holds a digest of each thing that must not change."""

    version: int
    same: dict[str, str]
    release: str
    corrections: tuple[str, ...]
    documents: int


@dataclass(frozen=True)
class CorpusJob:
    """With `note_nlp`, the output is OMOP's table of that name."""

    corpus: Corpus
    options: AnnotateOptions
    output: Path
    note_nlp: bool
    workers: int | None
    resume: bool

    def run(self, pinned: OpenOptions) -> None:
        account = Account(self.output, may_be_empty=self.corpus.shard[1] > 1)
        with ExitStack() as stack:
            runner = stack.enter_context(Runner(pinned, self.workers))
            self._check(runner)
            if self.resume:
                batches = self._resumed(runner, stack.enter_context(journal_of(self.output)))
            else:
                from_beginning = self._annotated(runner, _BEGINNING, 0, self.corpus.count())
                batches = stack.enter_context(closing(from_beginning))
            self._write(stack.enter_context(closing(account.counted(batches))))
        account.summarise()

    @property
    def _is_flat(self) -> bool:
        return self.output.suffix.lower() in FLAT_SUFFIXES

    def _check(self, runner: Runner) -> None:
        """Refuses what it can before any work."""
        runner.index.annotate([], self.options)
        if self.note_nlp:
            runner.read(check_is_athena)
            for _, item in self.corpus.read(_BEGINNING):
                if isinstance(item, Note):
                    note_id(item.id)

    def _annotated(
        self, runner: Runner, start: CorpusPosition, done: int, total: int
    ) -> Generator[AnnotatedBatch, None, None]:
        work = partial(annotate_to_results, self.options)
        if self._is_flat:
            only_first = replace(self.options, top_k=1)
            work = partial(annotate_to_rows, only_first, self.corpus.kept_schema(), self.note_nlp)
        size = sum(size for _, size, _ in self._input_stats()) // self.corpus.shard[1]
        workers = runner.workers(min(size // _BYTES_FOR_A_WORKER, _MOST_WORKERS))
        batches = note_batches(self.corpus.read(start), start)
        with (
            closing(runner.map(work, batches, workers)) as annotated,
            progress("annotating", "documents", total, done=done) as bar,
        ):
            for batch in annotated:
                bar.update(batch.documents + len(batch.unread))
                yield batch

    def _write(self, batches: Iterable[AnnotatedBatch]) -> None:
        rows = (rows for batch in batches for rows in batch.rows())
        if self.note_nlp:
            write_note_nlp(self.output, rows, self.corpus.shard)
        elif self._is_flat:
            write_flat(self.output, rows)
        else:
            write_annotated(
                self.output, (n for batch in batches for n in batch.notes_with_results())
            )

    def _resumed(self, runner: Runner, journal: Journal) -> Iterator[AnnotatedBatch]:
        """Annotates what the journal lacks, and then gives all its batches."""
        pinned, records = runner.index.options, journal.records()
        assert pinned.pin and pinned.release
        same, corrections = self._digests(pinned, pinned.pin), pinned.pin.correction_records
        if first := next(records, None):
            start = _checked_start(first, same, journal.path)
        else:
            start = _JournalStart(VERSION, same, pinned.release, corrections, self.corpus.count())
            journal.add(msgspec.json.encode(start))
        position, done = _BEGINNING, 0
        for batch in map(_decoded, records):
            position, done = batch.next, done + batch.documents + len(batch.unread)
        if done:
            log.info("going on after %d of %d documents", done, start.documents)
        with ExitStack() as stack:
            if start.corrections != corrections:
                log.warning("the corrections that were made since the run began do not apply to it")
                pin = Pin(pinned.pin.release_id, start.corrections)
                as_begun = replace(pinned, corrections=True, pin=pin)
                runner = stack.enter_context(Runner(as_begun, self.workers))
            remaining = self._annotated(runner, position, done, start.documents)
            for batch in stack.enter_context(closing(remaining)):
                journal.add(msgspec.msgpack.encode(batch))
        return map(_decoded, islice(journal.records(), 1, None))

    def _input_stats(self) -> Iterator[tuple[str, int, int]]:
        """Each file's name, size and time. One that has gone is reported when it is read."""
        for file in self.corpus.files:
            with suppress(OSError):
                stat = file.path.stat()
                yield file.name, stat.st_size * (not file.problem), stat.st_mtime_ns

    def _digests(self, opening: OpenOptions, pin: Pin) -> dict[str, str]:
        corpus = self.corpus
        # A file of rewrites grows during a run that has a language model.
        rewrites = opening.rewrites and not opening.llm and opening.rewrites.read_bytes()
        options = replace(self.options, top_k=1) if self._is_flat else self.options
        parts = {
            "input": list(self._input_stats()),
            "options": [
                (corpus.options, corpus.keep, corpus.shard),
                (options, self._is_flat, self.note_nlp),
                (opening.mode, opening.cues, rewrites, opening.llm_model, opening.llm_sentence),
            ],
            "release": pin.release_id,
            "program": version("biomedical-linker"),
        }
        return {
            name: hashlib.blake2b(ascii(part).encode(), digest_size=16).hexdigest()
            for name, part in parts.items()
        }


def _checked_start(record: bytes, same: dict[str, str], journal: Path) -> _JournalStart:
    afresh = f"remove {journal} to start afresh"
    try:
        start = msgspec.json.decode(record, type=_JournalStart)
    except msgspec.DecodeError:
        raise InputError(f"another version of the program began this run; {afresh}") from None
    differs = [name for name, digest in same.items() if start.same.get(name) != digest]
    if differs or start.version != VERSION:
        named = f" with --release {start.release}{' --corrections' * bool(start.corrections)}"
        raise InputError(
            f"the {' and the '.join(differs) or 'program'} changed since this run began; "
            f"resume it as it was{named * ('release' in differs)}, or {afresh}"
        )
    return start


def _decoded(record: bytes) -> AnnotatedBatch:
    return msgspec.msgpack.decode(record, type=AnnotatedBatch)
