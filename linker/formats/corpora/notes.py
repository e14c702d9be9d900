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
from linker.formats import charsets, streams
from linker.formats.cells import FileOptions, Margin, Nested, Values, as_text
from linker.formats.corpora import standoff
from linker.formats.tables import parquet
from linker.formats.tables.columns import positions
from linker.formats.tables.roles import SPREADSHEET_ERRORS
from linker.formats.tables.sheets import Sheet, read_sheet

log = logging.getLogger(__name__)

_TABLE_SUFFIXES = {".jsonl", ".ndjson", ".csv", ".tsv", ".xlsx", ".xlsm", ".parquet"}
_TEXT_SUFFIXES = {".txt", ".md"}
_CONTROLS = re.compile("[\x00-\x08\x0e-\x19\ufffd]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_MOST_CONTROLS = 0.01


class Note(NamedTuple):
    id: str
    text: str
    kept: tuple[Any, ...] = ()


class Unread(NamedTuple):
    """A document that cannot be annotated."""

    where: str
    reason: str


class Place(NamedTuple):
    """The number of a file, and of a document in it."""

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
        found = sorted(file for file in path.rglob("*") if file.is_file())
        visible = [
            f for f in found if not any(p.startswith(".") for p in f.relative_to(path).parts)
        ]
        suffixes = {_suffix(file) for file in visible}
        has_tables = suffixes & _TABLE_SUFFIXES and not suffixes & _TEXT_SUFFIXES
        wanted = _TABLE_SUFFIXES if has_tables else {*_TEXT_SUFFIXES, ""}
        others = [
            f for f in visible if _suffix(f) not in {*wanted, ".ann"} and f.name != "_SUCCESS"
        ]
        if others:
            kind = "tables" if has_tables else ".txt"
            log.warning(
                "%s: passed over %d files that are not %s, such as %s",
                path,
                len(others),
                kind,
                others[0].name,
            )
        for file in (file for file in visible if _suffix(file) in wanted):
            yield file, streams.spelt(_unzipped(file).relative_to(path).with_suffix("").as_posix())


@dataclass(frozen=True)
class Corpus:
    """`keep` names columns of the tables.

    Of `shard[1]` shards it has the one at `shard[0]`, from 0.
    """

    files: Sequence[tuple[Path, str]]
    options: FileOptions
    keep: tuple[str, ...] = ()
    shard: tuple[int, int] = (0, 1)

    def read(self, start: Place) -> Iterator[tuple[Place, Note | Unread]]:
        """Each document from `start` on, with the place of the one after it."""
        own, shards = self.shard
        for file in range(start.file, len(self.files)):
            first = start.document if file == start.file else 0
            for at, item in islice(enumerate(self._documents(*self.files[file])), first, None):
                if (file + at) % shards == own:
                    yield Place(file, at + 1), item

    def count(self) -> int:
        """About how many documents there are. If no table at all can be read, it says why."""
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
        """A column keeps its Arrow type if every file is Parquet and agrees.

        Otherwise it is text.
        """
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
            for own, at in zip(types.values(), self._kept_places(sheet), strict=True):
                kind = schema.types[at] if schema else pyarrow.string()
                own.add(kind.value_type if pyarrow.types.is_dictionary(kind) else kind)
        known = {name: own - {pyarrow.null()} for name, own in types.items()}
        return pyarrow.schema(
            {n: own.pop() if len(own) == 1 else pyarrow.string() for n, own in known.items()}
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
        """OMOP's table NOTE needs no `--column`."""
        try:
            return read_sheet(path, self.options)
        except InputError:
            with suppress(InputError):
                return read_sheet(
                    path,
                    replace(self.options, columns={"text": "note_text", **self.options.columns}),
                )
            raise

    def _kept_places(self, sheet: Sheet) -> list[int]:
        places = [sheet.place(name) for name in self.keep]
        if None in places:
            raise InputError(
                f"{sheet.path}: no column is named {self.keep[places.index(None)]!r}; give "
                f"--keep one of {', '.join(sheet.header[:30])}"
            )
        return [at for at in places if at is not None]

    def _rows(self, path: Path, name: str) -> Iterator[Note | Unread]:
        """Without a column of ids, a row is named by its file and number."""
        sheet = self._sheet(path)
        places = positions(sheet.header, self.options.columns)
        at_id = next(
            iter(places.get("document_id") or places.get("id") or ()), sheet.place("note_id")
        )
        kept = self._kept_places(sheet)
        for number, values, problem in sheet.records(None):
            if type(values) is Margin or not (problem or any(as_text(v).strip() for v in values)):
                continue
            own, text, *others = (
                values[at] if at is not None and at < len(values) else None
                for at in (at_id, sheet.term, *kept)
            )
            own, text = as_text(own), as_text(text)
            if problem := problem or _problem(sheet, values, text, own):
                yield Unread(f"{path}, row {number}", problem)
            else:
                yield Note(str(own) or f"{name}-{number}", str(text), tuple(others))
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
    return Unread(
        *map(streams.spelt, (str(path), str(error).removeprefix(str(path)).lstrip(":, ")))
    )


def _problem(sheet: Sheet, values: Values, text: str, own_id: str) -> str | None:
    if sheet.is_split_wrongly(values):
        return "more cells than the header has; put quotes around a text that holds the delimiter"
    if type(text) is Nested or text in SPREADSHEET_ERRORS:
        return "a list, an object or a formula's error stands for the text; give one text a row"
    if _SURROGATE.search(text) or _SURROGATE.search(own_id):
        return "the text or its id is not valid Unicode; export it again as UTF-8"
    return None if text.strip() else "there is no text"


def _unzipped(path: Path) -> Path:
    return path.with_name(path.name.removesuffix(".gz") or path.name)


def _suffix(path: Path) -> str:
    return _unzipped(path).suffix.lower()
