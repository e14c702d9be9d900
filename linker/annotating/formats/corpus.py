"""Documents to annotate, one at a time: from text files, tables and PubTator files."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Literal, NamedTuple

from linker.annotating.formats.folders import TABLE_SUFFIXES, CorpusFile, suffix_of
from linker.errors import InputError
from linker.tables import charsets, streams
from linker.tables.cells import Binary, FileOptions, Margin, Nested, Values, as_id, as_text
from linker.tables.reading import parquet, standoff
from linker.tables.reading.columns import first_of, positions
from linker.tables.reading.roles import SPREADSHEET_ERRORS
from linker.tables.reading.sheets import NO_HEADER, Sheet, read_sheet
from linker.types import MAX_TEXT_LENGTH

log = logging.getLogger(__name__)

_NOTE_HEADERS = ("text", "note_text")
_CONTROLS = re.compile("[\x00-\x08\x0e-\x19]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_MOST_CONTROLS = 0.01


class Note(NamedTuple):
    id: str
    text: str
    kept: tuple[Any, ...] = ()


class Unread(NamedTuple):
    """What cannot be annotated. A file may have given some documents before it failed."""

    where: str
    reason: str
    kind: Literal["document", "row", "file", "blank"]


class CorpusPosition(NamedTuple):
    """A position in a corpus: the number of a file, and of a document in it, both from 0."""

    file: int
    document: int


@dataclass(frozen=True)
class Corpus:
    """`keep` names columns of the tables. `shard` is this shard's index, from 0, and the count.

    With `prefers_note_id`, OMOP's column of that name gives the ids before any other does.
    """

    files: Sequence[CorpusFile]
    options: FileOptions
    keep: tuple[str, ...] = ()
    shard: tuple[int, int] = (0, 1)
    prefers_note_id: bool = False

    def read(self, start: CorpusPosition) -> Iterator[tuple[CorpusPosition, Note | Unread]]:
        """Each document from `start` on, with the position of the one after it."""
        shard, shards = self.shard
        for file in range(start.file, len(self.files)):
            first = start.document if file == start.file else 0
            documents = enumerate(self._documents(self.files[file]))
            for number, document in islice(documents, first, None):
                if (file + number) % shards == shard:
                    yield CorpusPosition(file, number + 1), document

    def count(self) -> int:
        """About how many documents the shard has. Raises the first error if no file is readable."""
        total, errors, has_tables = 0, [], False
        for file in self.files:
            rows = 1
            try:
                if self._is_table(file):
                    has_tables, sheet = True, self._sheet(file.path)
                    is_parquet = sheet.format == "parquet"
                    rows = parquet.count(file.path) if is_parquet else _length(sheet)
            except InputError as error:
                errors.append(error)
            total += rows
        if errors and len(errors) == len(self.files):
            raise errors[0]
        if self.files and self.options.columns and not has_tables:
            raise InputError(
                f"{self.files[0].path}: --column names a column, and no input is a table that has "
                "it; check the header, or leave --column out"
            )
        return -(-total // self.shard[1])

    def kept_schema(self) -> Any:
        """A kept column is text, unless every file is Parquet and they agree on its type."""
        import pyarrow

        types: dict[str, set[Any]] = {name: set() for name in self.keep}
        for file in (file for file in self.files if self.keep and not file.problem):
            try:
                sheet = self._sheet(file.path) if self._is_table(file) else None
            except InputError:
                continue  # `read` reports it.
            header = [*file.partition, *(sheet.header if sheet else ())]
            is_parquet = sheet and sheet.format == "parquet"
            stored = parquet.schema(file.path).types if is_parquet else []
            for name, position in zip(self.keep, self._kept_in(file, header), strict=True):
                column = position - len(file.partition)
                kind = stored[column] if stored and column >= 0 else pyarrow.string()
                if pyarrow.types.is_dictionary(kind):
                    kind = kind.value_type
                if kind != pyarrow.null():
                    types[name].add(kind)
        return pyarrow.schema(
            (name, kinds.pop() if len(kinds) == 1 else pyarrow.string())
            for name, kinds in types.items()
        )

    def _documents(self, file: CorpusFile) -> Iterator[Note | Unread]:
        """One file that cannot be read among several does not stop the others."""
        where = streams.spelt(str(file.path))
        try:
            if file.problem:
                yield Unread(where, file.problem, "file")
            elif standoff.is_pubtator(file.path):
                yield from _abstracts(file.path, self.options.encoding)
            elif self._is_table(file):
                yield from self._rows(file)
            else:
                yield self._text(file)
        except InputError as error:
            if len(self.files) == 1 or isinstance(error, streams.ChangedError):
                raise
            reason = str(error).removeprefix(str(file.path)).lstrip(":, ")
            yield Unread(where, streams.spelt(reason), "file")

    def _is_table(self, file: CorpusFile) -> bool:
        """A file with another suffix is one if it starts with a header that names the texts."""
        if file.problem or suffix_of(file.path) in TABLE_SUFFIXES:
            return not file.problem
        if (head := streams.head(file.path)).startswith(b"PAR1"):
            return True
        if self.options.columns:
            with suppress(InputError):
                return not self._sheet(file.path).above
        titles = head[:10_000].decode("ascii", "ignore").partition("\n")[0].split("\t")
        return len(titles) > 1 and bool(first_of(titles, _NOTE_HEADERS))

    def _sheet(self, path: Path) -> Sheet:
        """A table with no column of notes may have one of terms."""
        try:
            return read_sheet(path, self.options, _NOTE_HEADERS)
        except InputError:
            with suppress(InputError):
                if not first_of((sheet := read_sheet(path, self.options)).header, _NOTE_HEADERS):
                    return sheet
            raise

    def _kept_in(self, file: CorpusFile, header: Sequence[str]) -> list[int]:
        for name in (name for name in self.keep if not first_of(header, [name])):
            if not header:
                raise InputError(
                    f"{file.path}: --keep names columns, and this is no table; leave one out"
                )
            raise InputError(
                f"{file.path}: no column is named {name!r}; give --keep one of "
                + ", ".join(header[:30])
            )
        return [first_of(header, [name])[0] for name in self.keep]

    def _id_in(self, file: CorpusFile, header: Sequence[str]) -> int | None:
        if named := self.options.columns.get("document_id"):
            if not (at := first_of(header, [named])):
                raise InputError(
                    f"{file.path}: no column is named {named!r}; check --column document_id={named}"
                )
            return at[0]
        roles, of_omop = positions(header, self.options.columns), first_of(header, ["note_id"])
        usual = roles.get("document_id") or roles.get("id") or []
        return next(iter([*of_omop, *usual] if self.prefers_note_id else [*usual, *of_omop]), None)

    def _text(self, file: CorpusFile) -> Note | Unread:
        where = streams.spelt(str(file.path))
        text = charsets.text_of(file.path, self.options.encoding, MAX_TEXT_LENGTH)
        if len(_CONTROLS.findall(text)) > _MOST_CONTROLS * len(text) or text.startswith("%PDF-"):
            return Unread(where, "it is not plain text", "file")
        values = [*file.partition.values()]
        kept = tuple(values[at] for at in self._kept_in(file, [*file.partition]))
        return (
            Note(file.name, text, kept) if text.strip() else Unread(where, "it is empty", "blank")
        )

    def _rows(self, file: CorpusFile) -> Iterator[Note | Unread]:
        """Without a column of ids, a row is named by its file and number."""
        sheet, path = self._sheet(file.path), streams.spelt(str(file.path))
        header = [*file.partition, *sheet.header]
        text_at = len(file.partition) + sheet.term
        wanted = [self._id_in(file, header), text_at, *self._kept_in(file, header)]
        for number, values in enumerate(sheet.above, 1):
            if _looks_like_data(sheet, values):
                yield Unread(f"{path}, row {number}", "it stands above the table; mend it", "row")
        for number, values, problem in sheet.records(None):
            if type(values) is Margin or not (problem or any(as_text(v).strip() for v in values)):
                continue
            cells = [*file.partition.values(), *values]
            id_, text, *kept = (
                None if at is None or at >= len(cells) else cells[at] for at in wanted
            )
            note_id, text = as_id(id_), as_text(text)
            if problem := problem or _problem(sheet, values, text, note_id):
                yield Unread(f"{path}, row {number}", problem, "row")
            elif not text.strip():
                yield Unread(f"{path}, row {number}", "there is no text", "blank")
            else:
                note_id = note_id if note_id.strip() else f"{file.name}-{number}"
                yield Note(note_id, str(text), tuple(kept))
        for places, remark, is_loss in sheet.remarks:
            if is_loss or remark == NO_HEADER:
                yield Unread(f"{path}, {places}", remark, "row" if is_loss else "file")
            else:
                log.warning("%s, %s: %s", path, places, remark)


def _abstracts(path: Path, encoding: str | None) -> Iterator[Note | Unread]:
    where = streams.spelt(str(path))
    with streams.Stamp.of(path).unchanged():
        for name, text, others in standoff.pubtator_documents(path, encoding):
            if len(text) > MAX_TEXT_LENGTH:
                yield Unread(f"{where}, {name}", streams.TOO_LONG, "document")
            else:
                yield Note(name, text)
            for number in (number for number, line in others if "\t" not in line):
                yield Unread(f"{where}, row {number}", "it is no line of PubTator", "row")


def _length(sheet: Sheet) -> int:
    return sum(1 for _ in sheet.records([]))


def _looks_like_data(sheet: Sheet, above_header: Values) -> bool:
    """A title has fewer cells than the header, and is no damaged JSON object."""
    filled = [text for text in map(as_text, above_header) if text.strip()]
    if sheet.format == "json":
        return any(mark in text for text in filled for mark in "{}")
    return len(filled) >= len(sheet.header) > 1


def _problem(sheet: Sheet, values: Values, text: str, note_id: str) -> str | None:
    if sheet.is_split_wrongly(values):
        return "more cells than the header has; put quotes around a text that holds the delimiter"
    if sheet.format == "text" and len(values) <= sheet.term and not values[0].isdecimal():
        return "too few cells to have a text; put quotes around a text that has line breaks"
    if type(text) is Nested or text in SPREADSHEET_ERRORS:
        return "a list, an object or a formula's error stands for the text; give one text a row"
    if type(text) is Binary or _SURROGATE.search(text) or _SURROGATE.search(note_id):
        return "the text or its id is not valid Unicode; export it again as UTF-8"
    return streams.TOO_LONG if len(text) > MAX_TEXT_LENGTH else None
