"""Documents to annotate, one at a time: from text files, folders, tables and PubTator files."""

import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from linker.errors import InputError
from linker.formats import charsets, streams
from linker.formats.cells import FileOptions, Margin, Nested, Remarks, Values, as_text
from linker.formats.corpora import standoff
from linker.formats.tables import SPREADSHEET_ERRORS, Sheet, positions, read_sheet

log = logging.getLogger(__name__)

_TABLE_SUFFIXES = {".jsonl", ".ndjson", ".csv", ".tsv", ".xlsx", ".xlsm", ".parquet"}
_CONTROLS = re.compile("[\x00-\x08\x0e-\x19\ufffd]")
_MOST_CONTROLS = 0.01


class Note(NamedTuple):
    id: str
    text: str


def corpus_files(paths: Iterable[Path]) -> Iterator[tuple[Path, str]]:
    """Each file, and the id that it has as a text: its name, below the folder that was given."""
    for path in paths:
        if not path.is_dir():
            streams.head(path)  # a wrong path is reported before any work
            yield path, streams.spelt(Path(path.name.removesuffix(".gz")).stem)
            continue
        found = sorted(file for file in path.rglob("*") if file.is_file())
        visible = [
            f for f in found if not any(p.startswith(".") for p in f.relative_to(path).parts)
        ]
        texts = [file for file in visible if file.suffix.lower() in (".txt", ".md", "")]
        if others := [file for file in {*visible} - {*texts} if file.suffix != ".ann"]:
            log.warning(
                "%s: passed over %d files that are not .txt, such as %s",
                path,
                len(others),
                min(others).name,
            )
        for file in texts:
            yield file, streams.spelt(file.relative_to(path).with_suffix("").as_posix())


def read_corpus(files: Iterable[tuple[Path, str]], options: FileOptions) -> Iterator[Note]:
    for path, name in files:
        if standoff.is_pubtator(streams.head(path)):
            documents = standoff.pubtator_documents(path, options.encoding)
            yield from (Note(id_, text) for id_, text, _ in documents)
        elif Path(path.name.removesuffix(".gz")).suffix.lower() in _TABLE_SUFFIXES:
            yield from _rows(path, name, options)
        elif text := _text(path, options.encoding):
            yield Note(name, text)


def _text(path: Path, encoding: str | None) -> str | None:
    try:
        text = charsets.text_of(path, encoding)
    except InputError as error:
        log.warning("skipped %s", error)
        return None
    is_binary = len(_CONTROLS.findall(text)) > _MOST_CONTROLS * len(text) or text.startswith(
        "%PDF-"
    )
    if is_binary or not text.strip():
        log.warning("skipped %s: it is %s", path, "not plain text" if is_binary else "empty")
        return None
    return text


def _rows(path: Path, name: str, options: FileOptions) -> Iterator[Note]:
    """Without a `document_id` or an `id` column, a row is named by its file and number."""
    sheet = read_sheet(path, options)
    places = positions(sheet.header, options.columns)
    [at_id, *_] = places.get("document_id") or places.get("id") or [-1]
    remarks, skipped = Remarks(), 0
    for number, values, problem in sheet.records(None):
        own, text = (
            as_text(values[at]) if 0 <= at < len(values) else "" for at in (at_id, sheet.term)
        )
        if type(values) is Margin or not (problem or any(as_text(v).strip() for v in values)):
            continue
        if problem := problem or _problem(sheet, values, text):
            remarks.add(f"skipped: {problem}", f"row {number}")
            skipped += 1
        else:
            yield Note(own or f"{name}-{number}", text)
    for remark in (*sheet.remarks, *remarks):
        log.warning("%s, %s", path, remark)
    if skipped:
        log.warning("%s: %d rows were not annotated", path, skipped)


def _problem(sheet: Sheet, values: Values, text: str) -> str | None:
    if sheet.is_split_wrongly(values):
        return "more cells than the header has; put quotes around a text that holds the delimiter"
    if type(text) is Nested or text in SPREADSHEET_ERRORS:
        return "a list, an object or a formula's error stands for the text; give one text a row"
    return None if text.strip() else "there is no text"
