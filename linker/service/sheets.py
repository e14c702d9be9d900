"""Coding a sheet that was sent in a request. Nothing of it is kept."""

import io
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import chain
from pathlib import Path

from linker.coding.answers import Coder, Report
from linker.coding.review import Doubt, queue_of
from linker.coding.sheets import CodedSheet
from linker.corrections.applying import decided
from linker.corrections.choices import (
    NONE,
    PARTS,
    choices_of,
    choices_of_parts,
    followed,
    linked_parts,
    written,
)
from linker.corrections.log import Choice, Correction
from linker.errors import InputError
from linker.index.release import Release
from linker.opening.index import OpenIndex
from linker.service import schemas
from linker.service.schemas import QueuedTerm, SheetAnswer, SheetBody
from linker.system import notices, scratch
from linker.tables import streams
from linker.tables.cells import FileOptions, as_text
from linker.tables.reading.sheets import read_sheet
from linker.tables.writing.extending import own_suffix
from linker.tables.writing.grids import write_table
from linker.types import Mention

_TOO_LARGE = "the sheet has {}; code it with `linker link`, which has no such limit"
_EXAMPLES, _EXAMPLE_COLUMNS, _EXAMPLE_LENGTH = 3, 12, 120


def code_sheet(body: SheetBody, index: OpenIndex) -> SheetAnswer:
    with scratch.folder() as folder:
        path = folder / "the sheet"
        with scratch.reporting_no_room():
            path.write_bytes(body.content)
        try:
            with notices.collected() as said:
                answer = _code(path, body, index)
        except InputError as error:
            raise InputError(str(error).replace(str(path), path.name)) from None
    notes = [message.replace(str(path), path.name) for message in said.messages]
    return replace(answer, notes=notes, complete=not said.has_loss)


def _code(path: Path, body: SheetBody, index: OpenIndex) -> SheetAnswer:
    report = Report(body.codes, body.levels, body.levels_lang, body.split, body.audit)
    coded = _within_limits(path, body, Coder(index, report, index.on_one_release(body.options())))
    coded.check(suffix := own_suffix(coded.sheet))
    coded.link()
    statuses = ("review", "auto") if body.with_auto or body.decisions else ("review",)
    queues = {status: queue_of(coded.terms.rows, coded.answers, status) for status in statuses}
    decided = _decide(coded, [*chain(*queues.values())], body)
    sheet, decisions = io.BytesIO(), io.BytesIO()
    coded.write(sheet, suffix)
    header = ["text", "type", "decision", "note", "who", "when"]
    write_table(decisions, ".csv", header, decided, coded.sheet.delimiter)
    examples = _examples(coded)
    terms = [
        QueuedTerm(d.text, d.type, d.rows, d.result, status, _first(examples, d.mentions), d.reason)
        for status in statuses[: 1 + body.with_auto]
        for d in queues[status]
    ]
    files = sheet.getvalue(), decisions.getvalue()
    columns = list(coded.sheet.header[:_EXAMPLE_COLUMNS])
    return SheetAnswer(coded.counts(), [], terms, suffix, *files, columns)


def _examples(coded: CodedSheet) -> dict[Mention | None, list[list[str]]]:
    examples: dict[Mention | None, list[list[str]]] = {}
    for _, values in coded.sheet.rows():
        if len(rows := examples.setdefault(coded.terms.of_row(values), [])) < _EXAMPLES:
            rows.append([as_text(v)[:_EXAMPLE_LENGTH] for v in values[:_EXAMPLE_COLUMNS]])
    return examples


def _first(
    examples: Mapping[Mention | None, list[list[str]]], mentions: Sequence[Mention]
) -> list[list[str]]:
    return [row for mention in mentions for row in examples[mention]][:_EXAMPLES]


def _within_limits(path: Path, body: SheetBody, coder: Coder) -> CodedSheet:
    if body.content.startswith((b"\x1f\x8b", b"PAR1")):
        raise InputError("send xlsx or CSV; `linker link` reads gzip and Parquet too")
    if body.content.startswith(b"PK\x03\x04"):
        with streams.reading(path), zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > schemas.MAX_WORKBOOK_BYTES:
                raise InputError(
                    _TOO_LARGE.format(f"over {schemas.MAX_WORKBOOK_BYTES >> 20} MB of XML")
                )
    named = {"text": body.column} if body.column else {}
    sheet = read_sheet(path, FileOptions(None, body.sheet, named))
    width, rows = len(sheet.header), []
    for row in sheet.records(None):
        rows.append(row)
        width = max(width, len(row[1]), 10)
        if len(rows) * width > schemas.MAX_SHEET_CELLS:
            raise InputError(_TOO_LARGE.format(f"over {schemas.MAX_SHEET_CELLS:,} cells"))
    coded = CodedSheet(coder, replace(sheet, records=lambda _: iter(rows)), body.type, named)
    mentions = coded.terms.mentions
    if len(mentions) > schemas.MAX_SHEET_TERMS:
        raise InputError(_TOO_LARGE.format(f"over {schemas.MAX_SHEET_TERMS:,} distinct terms"))
    schemas.check_answer_size(mentions, body.top_k)
    if any(
        len(m.text) > schemas.MAX_TEXT or len(m.context or "") > schemas.MAX_CONTEXT
        for m in mentions
    ):
        raise InputError(_TOO_LARGE.format("a term or a context that is too long"))
    return coded


def _decide(
    coded: CodedSheet, queue: Sequence[Doubt], body: SheetBody
) -> list[tuple[str | None, ...]]:
    """Put the decisions in place of the answers. Returns them as the rows of a review file."""
    doubts, rows = {(doubt.text, doubt.type): doubt for doubt in queue}, []

    def apply(decision: schemas.DecisionBody, release: Release) -> tuple[str | None, ...]:
        doubt = doubts.get((decision.text, decision.type))
        choices = _choices(release, decision.cui or NONE, doubt)
        when = (decision.when or datetime.now(UTC)).isoformat(timespec="seconds")
        if doubt:
            correction = Correction("", doubt.text, None, None, body.who, when).choosing(choices)
            result = decided(doubt.result, correction, release, followed(release, choices), 1)
            coded.answers |= dict.fromkeys(doubt.mentions, coded.coder.answers_to([result])[0])
        return decision.text, decision.type, written(choices), decision.note, body.who, when

    for decision in body.decisions:
        try:
            rows.append(coded.coder.read(partial(apply, decision)))
        except InputError as error:
            raise InputError(f"decide {decision.text[:40]!r} again: {error}") from None
    return rows


def _choices(release: Release, decision: str, doubt: Doubt | None) -> list[Choice]:
    if decision.lower() != PARTS:
        return choices_of(release, decision)
    return choices_of_parts(release, linked_parts(doubt.result) if doubt else [])
