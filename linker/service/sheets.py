"""Coding a sheet that was sent in a request. Nothing of it is kept."""

import io
import os
import re
import zipfile
from dataclasses import replace
from pathlib import Path

from linker.coding import counts
from linker.coding.answers import Coder, Report
from linker.coding.decisions import read_decisions
from linker.coding.events import events_of
from linker.coding.sheets import CodedSheet
from linker.errors import InputError
from linker.index.release import Release
from linker.opening.index import OpenIndex
from linker.service import schemas
from linker.service.reviewing import EXAMPLE_COLUMNS, decisions_file, decisions_in, queued_terms
from linker.service.schemas import SheetAnswer, SheetBody
from linker.system import notices, scratch
from linker.tables import streams
from linker.tables.cells import FileOptions
from linker.tables.reading.sheets import read_sheet
from linker.tables.writing.extending import own_suffix

_TOO_LARGE = "the sheet has {}; code it with `linker link`, which has no such limit"
_SHEET, _PROPOSALS = "the sheet", "the colleague's decisions"
_FIELDS = {
    "column case=HEADER": "Case column", "column": "Column", "sheet": "Sheet", "type": "Type",
    "split": "A row for each thing in a cell", "levels": "Add levels of", "smq": "SMQs",
}  # fmt: skip
_OPTION = re.compile(rf"--({'|'.join(_FIELDS)})\b")


def code_sheet(body: SheetBody, index: OpenIndex) -> SheetAnswer:
    with scratch.folder() as folder, notices.collected() as said:
        try:
            with scratch.reporting_no_room():
                (folder / _SHEET).write_bytes(body.content)
                (folder / _PROPOSALS).write_bytes(body.proposals or b"")
            answer = _code(folder, body, index)
        except InputError as error:
            raise InputError(_for_the_page(str(error), folder)) from None
    notes = [_for_the_page(message, folder) for message in dict.fromkeys(said.messages)]
    return replace(answer, notes=notes, complete=not said.has_loss)


def _for_the_page(message: str, folder: Path) -> str:
    """A browser's user has fields in place of the command's options."""
    message = message.replace(f"{folder}{os.sep}", "")
    return _OPTION.sub(lambda option: f"the field “{_FIELDS[option[1]]}”", message)


def _code(folder: Path, body: SheetBody, index: OpenIndex) -> SheetAnswer:
    report = Report(body.codes, body.levels, body.levels_lang, body.split, body.audit)
    coder = Coder(index, report, index.on_one_release(body.options()))
    coded = _within_limits(folder / _SHEET, body, coder)
    coded.check(suffix := own_suffix(coded.sheet))
    coded.link()
    proposals = list(read_decisions(folder / _PROPOSALS, FileOptions())) if body.proposals else []
    queue = queued_terms(coded, proposals, body.with_auto)
    decisions = decisions_file(coded, body)
    coded.decide()
    coded.write(sheet := io.BytesIO(), suffix)
    header = list(coded.sheet.header[:EXAMPLE_COLUMNS])
    answer = SheetAnswer(coded.counts(), [], queue, suffix, sheet.getvalue(), decisions, header)
    return (
        replace(answer, report=_report(folder / "the coded sheet", coded, body))
        if body.report
        else answer
    )


def _report(path: Path, coded: CodedSheet, body: SheetBody) -> bytes:
    with scratch.reporting_no_room(), path.open("wb") as file:
        coded.write(file, ".csv")
    named = {"cui": next(iter(coded.coder.columns(coded.sheet.header)))}
    named |= {"case": body.case_column} if body.case_column else {}

    def count(release: Release) -> bytes:
        source = next((levels.source for levels in coded.coder.levels), None)
        levels, page = counts.levels_to_count(release, source, bool(body.smq)), io.BytesIO()
        events = events_of(path, FileOptions(columns=named), release, levels)
        rows = counts.counted(events, levels, counts.searches(release, body.smq, body.broad))
        counts.write_counts(page, body.report or "", rows, "Counts of events and cases")
        return page.getvalue()

    return coded.coder.read(count)


def _within_limits(path: Path, body: SheetBody, coder: Coder) -> CodedSheet:
    if body.content.startswith((b"\x1f\x8b", b"PAR1")):
        raise InputError("send xlsx or CSV; `linker link` reads gzip and Parquet too")
    if body.content.startswith(b"PK\x03\x04"):
        with streams.reading(path), zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > schemas.MAX_WORKBOOK_BYTES:
                raise InputError(
                    _TOO_LARGE.format(f"over {schemas.MAX_WORKBOOK_BYTES >> 20} MB of XML")
                )
    named = {
        role: title for role, title in (("text", body.column), ("case", body.case_column)) if title
    }
    sheet = read_sheet(path, FileOptions(None, body.sheet, named))
    width, rows = len(sheet.header), []
    for row in sheet.records(None):
        rows.append(row)
        width = max(width, len(row[1]), 10)
        if len(rows) * width > schemas.MAX_SHEET_CELLS:
            raise InputError(_TOO_LARGE.format(f"over {schemas.MAX_SHEET_CELLS:,} cells"))
    in_memory = replace(sheet, records=lambda _: iter(rows))
    decisions = [decision for decision in decisions_in(body) if decision.choice]
    coded = CodedSheet(coder, in_memory, body.type, named, decisions=decisions)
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
