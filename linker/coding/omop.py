"""A coded sheet as OMOP's users take it: Usagi's file, or the table SOURCE_TO_CONCEPT_MAP."""

import csv
import hashlib
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import IO, NamedTuple

from linker.coding.answers import Answer, Coder
from linker.coding.sheets import CodedSheet
from linker.errors import InputError
from linker.formats.cells import Margin, Values, as_text, guarded
from linker.formats.tables.roles import tidy
from linker.index.release import Release
from linker.index.terms import Term
from linker.terminology.concepts import shown_name
from linker.types import Result

FORMATS = ("usagi", "source-to-concept-map")
LONGEST_VOCABULARY = 20
_LONGEST_CODE = 50
_LONGEST_DESCRIPTION = 255
_CODE_HEADERS = ("sourceCode", "code")
_COUNT_HEADERS = ("sourceFrequency", "frequency", "count")
_USAGI = (
    "sourceCode", "sourceName", "sourceFrequency", "sourceAutoAssignedConceptIds", "matchScore",
    "mappingStatus", "equivalence", "statusSetBy", "statusSetOn", "conceptId", "conceptName",
    "domainId", "mappingType", "comment", "createdBy", "createdOn", "assignedReviewer",
)  # fmt: skip
_MAP = (
    "source_code", "source_concept_id", "source_vocabulary_id", "source_code_description",
    "target_concept_id", "target_vocabulary_id", "valid_start_date", "valid_end_date",
    "invalid_reason",
)  # fmt: skip


@dataclass
class _SourceCode:
    where: str
    code: str
    text: str
    answer: Answer
    frequency: int = 0


class _Target(NamedTuple):
    id: str = "0"
    name: str = "Unmapped"
    domain: str = ""
    vocabulary: str = "None"
    score: float = 0.0


def check_is_athena(release: Release) -> None:
    if not any(source.kind == "athena" for source in release.manifest.sources):
        raise InputError(
            f"--format needs OMOP's concepts, and release {release.name} has none; run "
            "`loader ingest` on an Athena download"
        )


def write_mapping(
    file: IO[bytes], kind: str, coded: CodedSheet, coder: Coder, code_header: str | None, name: str
) -> None:
    """`name` is the source vocabulary's. Programs read the file, so it has no byte-order mark."""
    sources = _source_codes(coded, code_header)
    targets = coder.reading(partial(_targets, [source.answer for source in sources]))
    text = io.TextIOWrapper(file, "utf-8", newline="")
    writer = csv.writer(text)
    writer.writerow(_USAGI if kind == "usagi" else _MAP)
    for source, own in zip(sources, targets, strict=True):
        writer.writerows(_usagi(source, own) if kind == "usagi" else _map(source, own, name))
    text.detach()


def _source_codes(coded: CodedSheet, code_header: str | None) -> list[_SourceCode]:
    sheet, found = coded.sheet, dict[str, _SourceCode]()

    def cell(values: Values, at: int | None) -> str:
        return tidy(as_text(values[at])) if at is not None and at < len(values) else ""

    code_at, count_at = (
        next((at for at in map(sheet.place, headers) if at not in (None, sheet.term)), None)
        for headers in ([code_header] if code_header else _CODE_HEADERS, _COUNT_HEADERS)
    )
    for number, values in sheet.rows():
        text, code, count = (cell(values, at) for at in (sheet.term, code_at, count_at))
        if type(values) is Margin or not (text or code):
            continue
        where, answer = f"{sheet.path}, row {number}", coded.answers[coded.terms.of_row(values)]
        code = code or _code_for(text)
        source = found.setdefault(code, _SourceCode(where, code, text, answer))
        if source.text != text:
            raise InputError(
                f"{where}: the code {code[:50]!r} is also that of {source.text[:40]!r}; give each "
                "term its own code, or name the codes' column with --column code=HEADER"
            )
        source.frequency += int(count) if count.isdecimal() and len(count) < 19 else 1
    return list(found.values())


def _code_for(text: str) -> str:
    """A term is its own code, unless it is too long for one or a spreadsheet would run it."""
    if len(text) <= _LONGEST_CODE and guarded(text) == text:
        return text
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def _targets(answers: Sequence[Answer], release: Release) -> list[list[_Target]]:
    def target(result: Result) -> Iterator[_Target]:
        for first in result.candidates[:1]:
            terms: list[Term] = release.terms.of_concepts([first.cui])[first.cui]
            for term in (term for term in terms if term.domain):
                name = shown_name(first.preferred, first.name)
                yield _Target(term.code, name, term.domain, term.vocabulary, result.confidence or 0)

    results = (a.result.parts or [a.result] if a.result else [] for a in answers)
    return [[*{t.id: t for result in own for t in target(result)}.values()] for own in results]


def _usagi(source: _SourceCode, targets: Sequence[_Target]) -> Iterator[Sequence[object]]:
    """Only a person's decision is approved."""
    result = source.answer.result
    status = "APPROVED" if result and result.corrected else "UNCHECKED"
    who, when = guarded((result and result.decided_by) or ""), result and result.decided_at
    time = round(1000 * datetime.fromisoformat(when).timestamp()) if when else 0
    for to in targets or [_Target()]:
        yield (
            *(source.code, guarded(source.text), source.frequency, "", f"{to.score:.2f}", status),
            *("UNREVIEWED", who, time, to.id, guarded(to.name), to.domain, "MAPS_TO", ""),
            *(who or "<auto>", time, ""),
        )


def _map(source: _SourceCode, targets: Sequence[_Target], name: str) -> Iterator[Sequence[object]]:
    """The table has no place for doubt, so a term that needs review has no match."""
    if len(source.code) > _LONGEST_CODE:
        raise InputError(f"{source.where}: the code is over {_LONGEST_CODE} characters; shorten it")
    description = guarded(source.text)[:_LONGEST_DESCRIPTION]
    for to in (source.answer.status == "auto" and targets) or [_Target()]:
        yield (
            source.code,
            0,
            name,
            description,
            to.id,
            to.vocabulary,
            "1970-01-01",
            "2099-12-31",
            "",
        )
