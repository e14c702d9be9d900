"""Mention files, with or without gold concepts, and the texts of their documents."""

import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from linker.errors import InputError
from linker.tables import charsets
from linker.tables.cells import SHOWN_PROBLEMS, FileOptions, Remarks
from linker.tables.reading.roles import AS_FOUND, Row, read_table, tidy
from linker.tables.reading.sheets import TERM_HEADERS, check_one_is_meant
from linker.tables.streams import spelt
from linker.terminology.umls import is_cuiless, parse_group, parse_label, with_prefix
from linker.text.spans import parse_spans
from linker.types import MAX_NAME_LENGTH, Mention

log = logging.getLogger(__name__)

_CACHED_TEXTS = 1024
_MISPLACED = (
    "the spans do not hold the mention's text; check that the texts and their line ends are those "
    "that were annotated"
)
_OTHER_ROLES = ("type", "document_id", "spans", "context")


@dataclass(frozen=True, slots=True)
class Gold:
    """A labelled mention. `cui` is None where the right answer is "no match".

    It may be a code, such as a MeSH id, until `follow_merges` has resolved it.
    """

    mention: Mention
    cui: str | None
    file: Path


class Texts:
    """A folder of `<document_id>.txt` files."""

    def __init__(self, folder: Path | None, encoding: str | None) -> None:
        if folder is not None and not folder.is_dir():
            raise InputError(
                f"{folder}: no such folder; --texts takes one of DOCUMENT_ID.txt files"
            )
        self._folder = folder
        self._encoding = encoding
        # Ids come from users' files, so they are looked up in a listing, never used as paths.
        self._paths = {spelt(path.stem): path for path in folder.glob("*.txt")} if folder else {}
        self._missing: dict[str, None] = {}
        self.get = lru_cache(_CACHED_TEXTS)(self._read)

    def _read(self, document_id: str) -> str | None:
        path = self._paths.get(document_id)
        if path is None:
            if self._folder:
                self._missing[document_id] = None
            return None
        return charsets.text_of(path, self._encoding)

    def warn_of_missing(self) -> None:
        if self._missing:
            log.warning(
                "%s has no text for %d documents (such as %s.txt); they are linked without it",
                self._folder,
                len(self._missing),
                next(iter(self._missing)),
            )


def read_mentions(
    path: Path, folder: Path | None = None, keyed: bool = False, options: FileOptions = AS_FOUND
) -> Iterator[Mention]:
    """With `keyed`, every mention must have the document id and spans that a submission needs."""
    table, texts = read_table(path, options), Texts(folder, options.encoding)
    table.require(text="text")
    if "text" not in table.named:
        check_one_is_meant(table.sheet, TERM_HEADERS)
    if keyed:
        table.require(document_id="document_id", spans="spans")
    for row in table.rows("text", *_OTHER_ROLES):
        yield _mention(path, row, texts, keyed)
    texts.warn_of_missing()


def read_gold(
    paths: Iterable[Path],
    folder: Path | None,
    ontology_ids: bool,
    options: FileOptions = AS_FOUND,
    prefix: str | None = None,
) -> list[Gold]:
    """Rows with a malformed CUI are skipped, with a warning. A bare number gets the `prefix`."""
    texts = Texts(folder, options.encoding)
    gold, problems = [], []
    for path in paths:
        table, misplaced = read_table(path, options), Remarks()
        # A list of labelled terms may call their column `name`, as a vocabulary does.
        text_role = "name" if "name" in table.columns and "text" not in table.columns else "text"
        table.require(**{text_role: "text"}, cui="UMLS_CUI")
        for row in table.rows("cui", text_role, *_OTHER_ROLES):
            row.cells["text"] = row.cells.get(text_role, "")
            mention = _mention(path, row, texts, keyed=False)
            label = with_prefix(row.cells["cui"], prefix)
            try:
                cui = None if is_cuiless(label) else parse_label(label, ontology_ids=ontology_ids)
                gold.append(Gold(mention, cui, path))
            except InputError as error:
                problems.append(f"{path}, row {row.number}: {error}")
            if not _holds_its_text(mention):
                misplaced.add(_MISPLACED, f"{mention.document_id or 'no id'} row {row.number}")
        misplaced.warn(path)
    if problems:
        log.warning("skipped %d rows with a malformed CUI:", len(problems))
        for problem in problems[:SHOWN_PROBLEMS]:
            log.warning("  %s", problem)
    texts.warn_of_missing()
    return gold


def _holds_its_text(mention: Mention) -> bool:
    if not (mention.context and mention.spans):
        return True
    spanned = "".join(mention.context[start:end] for start, end in parse_spans(mention.spans))
    return re.sub(r"\W", "", tidy(spanned)).lower() == re.sub(r"\W", "", mention.text).lower()


def _mention(path: Path, row: Row, texts: Texts, keyed: bool) -> Mention:
    try:
        if row.problem:
            raise InputError(row.problem)
        text, document_id = row.cells["text"], row.cells.get("document_id") or None
        group, spans = row.cells.get("type"), row.cells.get("spans") or None
        if not text:
            raise InputError("the text is empty; fill it in or remove the row")
        if len(text) > MAX_NAME_LENGTH:
            raise InputError(f"the text is over {MAX_NAME_LENGTH:,} characters; shorten it")
        if keyed and not (document_id and spans):
            raise InputError("a submission needs document_id and spans; add them, or write .jsonl")
        if spans:
            parse_spans(spans)
        group = parse_group(group) if group else None
    except InputError as error:
        raise InputError(f"{path}, row {row.number}: {error}") from None
    context = row.cells.get("context") or (texts.get(document_id) if document_id else None)
    return Mention(text, group, context=context, document_id=document_id, spans=spans)
