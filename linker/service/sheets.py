"""Coding a sheet that was sent in a request. Nothing of it is kept."""

import io
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from linker import formats, scratch
from linker.api import Linker
from linker.coding import CodedSheet, Coder, Doubt, queue_of
from linker.errors import InputError
from linker.service import schemas
from linker.service.schemas import QueuedTerm, SheetAnswer, SheetBody

_TOO_LARGE = "the sheet has {}; code it with `linker link`, which has no such limit"


def code_sheet(body: SheetBody, linker: Linker) -> SheetAnswer:
    with scratch.folder() as folder:
        path = folder / "the sheet"
        with scratch.reporting_no_room():
            path.write_bytes(body.content)
        try:
            return _code(path, body, linker)
        except InputError as error:
            raise InputError(str(error).replace(str(path), path.name)) from None


def _code(path: Path, body: SheetBody, linker: Linker) -> SheetAnswer:
    settings = body.choices._replace(min_confidence=None)._asdict()
    coder = Coder(partial(linker.link_many, **settings), body.codes, body.min_confidence)
    coded = _within_limits(path, body)
    coded.check(suffix := formats.own_suffix(coded.sheet), coder)
    coded.link(coder)
    queue = queue_of(coded.terms.rows, coded.answers)
    decided = _decide(coded, coder, queue, body, linker)
    sheet, decisions = io.BytesIO(), io.BytesIO()
    coded.write(sheet, suffix, coder)
    formats.write_table(
        decisions, ".csv", ["text", "type", "decision"], decided, coded.sheet.delimiter
    )
    terms = [QueuedTerm(doubt.text, doubt.type, doubt.rows, doubt.result) for doubt in queue]
    return SheetAnswer(
        coded.counts, coded.terms.notes, terms, suffix, sheet.getvalue(), decisions.getvalue()
    )


def _within_limits(path: Path, body: SheetBody) -> CodedSheet:
    if body.content.startswith((b"\x1f\x8b", b"PAR1")):
        raise InputError("send xlsx or CSV; `linker link` reads gzip and Parquet too")
    if body.content.startswith(b"PK\x03\x04"):
        with formats.streams.reading(path), zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > schemas.MAX_WORKBOOK_BYTES:
                raise InputError(
                    _TOO_LARGE.format(f"over {schemas.MAX_WORKBOOK_BYTES >> 20} MB of XML")
                )
    named = {"text": body.column} if body.column else {}
    sheet = formats.read_sheet(path, formats.FileOptions(None, body.sheet, named))
    width, rows = len(sheet.header), []
    for row in sheet.records(None):
        rows.append(row)
        width = max(width, len(row[1]), 10)
        if len(rows) * width > schemas.MAX_SHEET_CELLS:
            raise InputError(_TOO_LARGE.format(f"over {schemas.MAX_SHEET_CELLS:,} cells"))
    coded = CodedSheet(replace(sheet, records=lambda _: iter(rows)), body.type, named)
    mentions = coded.terms.mentions
    if len(mentions) > schemas.MAX_SHEET_TERMS:
        raise InputError(_TOO_LARGE.format(f"over {schemas.MAX_SHEET_TERMS:,} distinct terms"))
    if any(
        len(m.text) > schemas.MAX_TEXT or len(m.context or "") > schemas.MAX_CONTEXT
        for m in mentions
    ):
        raise InputError(_TOO_LARGE.format("a term or a context that is too long"))
    return coded


def _decide(
    coded: CodedSheet, coder: Coder, queue: Sequence[Doubt], body: SheetBody, linker: Linker
) -> list[tuple[str, str | None, str]]:
    """Put the decisions in place of the answers. Returns them as the rows of a review file."""
    doubts, rows = {(doubt.text, doubt.type): doubt for doubt in queue}, []
    for decision in body.decisions:
        concept = linker.concept(decision.cui, release=body.release) if decision.cui else None
        if decision.cui and not (concept and concept.names):
            raise InputError(f"the release has no concept {decision.cui}; decide that term again")
        if doubt := doubts.get((decision.text, decision.type)):
            coded.answers |= dict.fromkeys(
                doubt.mentions, coder.decided(concept, doubt.result.lang)
            )
        rows.append((decision.text, decision.type, decision.cui or "none"))
    return rows
