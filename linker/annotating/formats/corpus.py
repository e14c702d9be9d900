"""Documents to annotate, one at a time: from text files, folders, tables and PubTator files."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from linker.errors import InputError
from linker.tables import charsets, streams
from linker.tables.cells import FileOptions, Margin, Nested, Values, as_text
from linker.tables.reading import parquet, standoff
from linker.tables.reading.columns import positions
from linker.tables.reading.roles import SPREADSHEET_ERRORS
from linker.tables.reading.sheets import Sheet, read_sheet

log = logging.getLogger(__name__)

_TABLE_SUFFIXES = {".jsonl", ".ndjson", ".csv", ".tsv", ".xlsx", ".xlsm", ".parquet"}
_TEXT_SUFFIXES = {".txt", ".md"}
_CONTROLS = re.compile("[\x00-\x08\x0e-\x19\ufffd]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_MOST_CONTROLS = 0.01
_PASSED_OVER = "%s: passed over %d files that are not %s, such as %s"


class Note(NamedTuple):
    id: str
    text: str
    kept: tuple[Any, ...] = ()


class Unread(NamedTuple):
    """A document that cannot be annotated."""

    where: str
    reason: str


class CorpusPosition(NamedTuple):
    """A position in a corpus: the number of a file, and of a document in it, both from 0."""

    file: int
    document: int


def corpus_files(paths: Iterable[Path]) -> Iterator[tuple[Path, str]]:
    """Each file, and the id that it has as a text: its name, below the folder that was given.

    A folder's tables are read only if it has no texts.
    """
    for path in paths:
        if not path.is_dir():
            streams.head(path)  # a wrong path is reported before any work
            yield path, streams.spelt(_unzipped(path).stem)
            continue
        files = sorted(filter(Path.is_file, streams.visible_paths(path, "*")))
        suffixes = {_suffix(file) for file in files}
        has_tables = suffixes & _TABLE_SUFFIXES and not suffixes & _TEXT_SUFFIXES
        wanted = _TABLE_SUFFIXES if has_tables else {*_TEXT_SUFFIXES, ""}
        others = [f for f in files if _suffix(f) not in {*wanted, ".ann"} and f.name != "_SUCCESS"]
        if others:
            kind = "tables" if has_tables else ".txt"
            log.warning(_PASSED_OVER, path, len(others), kind, others[0].name)
        for file in (file for file in files if _suffix(file) in wanted):
            yield file, streams.spelt(_unzipped(file).relative_to(path).with_suffix("").as_posix())


@dataclass(frozen=True)
class Corpus:
    """`keep` names columns of the tables. `shard` is this shard's index, from 0, and the count."""

    files: Sequence[tuple[Path, str]]
    options: FileOptions
    keep: tuple[str, ...] = ()
    shard: tuple[int, int] = (0, 1)

    def read(self, start: CorpusPosition) -> Iterator[tuple[CorpusPosition, Note | Unread]]:
        """Each document from `start` on, with the position of the one after it."""
        shard, shards = self.shard
        for file in range(start.file, len(self.files)):
            first = start.document if file == start.file else 0
            documents = enumerate(self._documents(*self.files[file]))
            for number, document in islice(documents, first, None):
                if (file + number) % shards == shard:
                    yield CorpusPosition(file, number + 1), document

    def count(self) -> int:
        """About how many documents the shard has. Raises the first error if no file is readable."""
        total, errors = 0, []
        for path, _ in self.files:
            rows = 1
            try:
                if _suffix(path) in _TABLE_SUFFIXES:
                    sheet = self._sheet(path)
                    is_parquet = sheet.format == "parquet"
                    rows = parquet.count(path) if is_parquet else sum(1 for _ in sheet.records([]))
            except InputError as error:
                errors.append(error)
            total += rows
        if errors and len(errors) == len(self.files):
            raise errors[0]
        return -(-total // self.shard[1])

    def kept_schema(self) -> Any:
        """A kept column is text, unless every file is Parquet and they agree on its type."""
        import pyarrow

        types: dict[str, set[Any]] = {name: set() for name in self.keep}
        for path, _ in self.files if self.keep else ():
            if _suffix(path) not in _TABLE_SUFFIXES:
                raise InputError(
                    f"{path}: --keep names columns, and this is no table; leave one out"
                )
            try:
                sheet = self._sheet(path)
            except InputError:
                continue  # `read` reports it.
            schema = parquet.schema(path) if sheet.format == "parquet" else None
            for name, position in self._kept_positions(sheet):
                kind = schema.types[position] if schema else pyarrow.string()
                if pyarrow.types.is_dictionary(kind):
                    kind = kind.value_type
                if kind != pyarrow.null():
                    types[name].add(kind)
        return pyarrow.schema(
            (name, kinds.pop() if len(kinds) == 1 else pyarrow.string())
            for name, kinds in types.items()
        )

    def _documents(self, path: Path, name: str) -> Iterator[Note | Unread]:
        """One table that cannot be read among several files does not stop the others."""
        try:
            if standoff.is_pubtator(streams.head(path)):
                documents = standoff.pubtator_documents(path, self.options.encoding)
                yield from (Note(id_, text) for id_, text, _ in documents)
            elif _suffix(path) in _TABLE_SUFFIXES:
                yield from self._rows(path, name)
            else:
                yield _text(path, name, self.options.encoding)
        except InputError as error:
            if len(self.files) == 1:
                raise
            yield _unread(path, error)

    def _sheet(self, path: Path) -> Sheet:
        """Falls back on the column `note_text`, so that OMOP's table NOTE needs no `--column`."""
        try:
            return read_sheet(path, self.options)
        except InputError:
            columns = {"text": "note_text", **self.options.columns}
            with suppress(InputError):
                return read_sheet(path, replace(self.options, columns=columns))
            raise

    def _kept_positions(self, sheet: Sheet) -> Iterator[tuple[str, int]]:
        for name in self.keep:
            if (position := sheet.place(name)) is None:
                raise InputError(
                    f"{sheet.path}: no column is named {name!r}; give --keep one of "
                    + ", ".join(sheet.header[:30])
                )
            yield name, position

    def _rows(self, path: Path, name: str) -> Iterator[Note | Unread]:
        """Without a column of ids, a row is named by its file and number."""
        sheet = self._sheet(path)
        roles = positions(sheet.header, self.options.columns)
        id_positions = roles.get("document_id") or roles.get("id")
        id_position = id_positions[0] if id_positions else sheet.place("note_id")
        kept_positions = [position for _, position in self._kept_positions(sheet)]
        for number, values, problem in sheet.records(None):
            if type(values) is Margin or not (problem or any(as_text(v).strip() for v in values)):
                continue
            note_id, text, *kept = (
                values[position] if position is not None and position < len(values) else None
                for position in (id_position, sheet.term, *kept_positions)
            )
            note_id, text = as_text(note_id), as_text(text)
            if problem := problem or _problem(sheet, values, text, note_id):
                yield Unread(f"{path}, row {number}", problem)
            else:
                yield Note(str(note_id) or f"{name}-{number}", str(text), tuple(kept))
        for remark in sheet.remarks:
            log.warning("%s, %s", path, remark)


def _text(path: Path, name: str, encoding: str | None) -> Note | Unread:
    try:
        text = charsets.text_of(path, encoding)
    except InputError as error:
        return _unread(path, error)
    if len(_CONTROLS.findall(text)) > _MOST_CONTROLS * len(text) or text.startswith("%PDF-"):
        return Unread(streams.spelt(str(path)), "it is not plain text")
    return Note(name, text) if text.strip() else Unread(streams.spelt(str(path)), "it is empty")


def _unread(path: Path, error: InputError) -> Unread:
    reason = str(error).removeprefix(str(path)).lstrip(":, ")
    return Unread(streams.spelt(str(path)), streams.spelt(reason))


def _problem(sheet: Sheet, values: Values, text: str, note_id: str) -> str | None:
    if sheet.is_split_wrongly(values):
        return "more cells than the header has; put quotes around a text that holds the delimiter"
    if type(text) is Nested or text in SPREADSHEET_ERRORS:
        return "a list, an object or a formula's error stands for the text; give one text a row"
    if _SURROGATE.search(text) or _SURROGATE.search(note_id):
        return "the text or its id is not valid Unicode; export it again as UTF-8"
    return None if text.strip() else "there is no text"


def _unzipped(path: Path) -> Path:
    return path.with_name(path.name.removesuffix(".gz") or path.name)


def _suffix(path: Path) -> str:
    return _unzipped(path).suffix.lower()
