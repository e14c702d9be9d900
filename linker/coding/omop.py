"""A coded sheet as OMOP's users take it: Usagi's file, or the table SOURCE_TO_CONCEPT_MAP."""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import IO, NamedTuple

from linker.coding.answers import Answer
from linker.coding.sheets import CodedSheet
from linker.errors import InputError
from linker.index.release import Release
from linker.index.terms import Term
from linker.tables.cells import Margin, Values, as_text, guarded
from linker.tables.reading.roles import tidy
from linker.tables.writing.grids import write_csv
from linker.terminology.concepts import shown_name
from linker.types import Result

log = logging.getLogger(__name__)

FORMATS = ("usagi", "source-to-concept-map")
LONGEST_VOCABULARY = 20
_VALUE = "MAPS_TO_VALUE"
_LONGEST_CODE = 50
_LONGEST_DESCRIPTION = 255
_ALWAYS_VALID = ("1970-01-01", "2099-12-31", "")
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


class MappingFile(NamedTuple):
    """`format` is one of `FORMATS`. `code_header` names the column of the source's own codes."""

    format: str
    source_vocabulary: str
    code_header: str | None


@dataclass
class SourceCode:
    where: str
    code: str
    text: str
    answer: Answer
    is_own_code: bool
    frequency: int = 0


class _Target(NamedTuple):
    id: str = "0"
    name: str = "Unmapped"
    domain: str = ""
    vocabulary: str = "None"
    score: float = 0.0
    mapping: str = "MAPS_TO"


def check_is_athena(release: Release) -> None:
    if not any(source.kind == "athena" for source in release.manifest.sources):
        raise InputError(
            f"--format needs OMOP's concepts, and release {release.name} has none; run "
            "`loader ingest` on an Athena download"
        )


def write_mapping(file: IO[bytes], coded: CodedSheet, mapping: MappingFile) -> None:
    """Programs read the file, so it has no byte-order mark."""
    sources = source_codes(coded, mapping.code_header)
    targets = coded.coder.read(partial(_targets, [source.answer for source in sources]))
    is_usagi = mapping.format == "usagi"
    if not is_usagi and (valued := sum(map(_has_value, targets))):
        log.warning(
            "%d terms need a value, which this table cannot hold, so they are mapped to concept 0; "
            "--format usagi holds it",
            valued,
        )
    write_csv(file, [_USAGI if is_usagi else _MAP])
    rows_of = _usagi if is_usagi else partial(_map, name=mapping.source_vocabulary)
    write_csv(file, (row for rows in map(rows_of, sources, targets) for row in rows))


def source_codes(coded: CodedSheet, code_header: str | None) -> list[SourceCode]:
    sheet, by_code = coded.sheet, dict[str, SourceCode]()

    def cell(values: Values, at: int | None) -> str:
        """Usagi's reader takes every line break for the end of a row."""
        return _one_line(as_text(values[at])) if at is not None and at < len(values) else ""

    code_at, count_at = (
        next((at for at in map(sheet.place, headers) if at not in (None, sheet.term)), None)
        for headers in ([code_header] if code_header else _CODE_HEADERS, _COUNT_HEADERS)
    )
    for number, values in sheet.rows():
        text, code, count = (cell(values, at) for at in (sheet.term, code_at, count_at))
        if type(values) is Margin or not (text or code):
            continue
        where, answer = f"{sheet.path}, row {number}", coded.answers[coded.terms.of_row(values)]
        is_own, code = bool(code), code or _code_for(text)
        source = by_code.setdefault(code, SourceCode(where, code, text, answer, is_own))
        if source.text != text:
            raise InputError(
                f"{where}: the code {code[:50]!r} is also that of {source.text[:40]!r}; give each "
                "term its own code, or name the codes' column with --column code=HEADER"
            )
        source.frequency += int(count) if count.isdecimal() and len(count) < 19 else 1
    return list(by_code.values())


def _one_line(text: str) -> str:
    return " ".join(filter(None, map(str.strip, tidy(text).splitlines())))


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
                name = _one_line(shown_name(first.preferred, first.name))
                yield _Target(term.code, name, term.domain, term.vocabulary, result.confidence or 0)
        for value in result.values:
            domains = (term.domain for term in release.terms.of_concepts([value.cui])[value.cui])
            id_, domain = value.cui.partition(":")[2], next(filter(None, domains), "")
            yield _Target(id_, _one_line(value.name), domain, "", result.confidence or 0, _VALUE)

    def targets(result: Result) -> list[_Target]:
        return list(
            {
                (to.id, to.mapping): to for part in result.parts or [result] for to in target(part)
            }.values()
        )

    return [targets(answer.result) if answer.result else [] for answer in answers]


def _usagi(source: SourceCode, targets: Sequence[_Target]) -> Iterator[Sequence[object]]:
    """Only a person's decision is approved."""
    result = source.answer.result
    status = "APPROVED" if result and result.corrected else "UNCHECKED"
    who, when = (
        guarded(_one_line((result and result.decided_by) or "")),
        result and result.decided_at,
    )
    time = round(1000 * datetime.fromisoformat(when).timestamp()) if when else 0
    for to in targets or [_Target()]:
        yield (
            *(source.code, guarded(source.text), source.frequency, "", f"{to.score:.2f}", status),
            *("UNREVIEWED", who, time, to.id, guarded(to.name), to.domain, to.mapping, ""),
            *(who or "<auto>", time, ""),
        )


def _has_value(targets: Sequence[_Target]) -> bool:
    return any(target.mapping == _VALUE for target in targets)


def _map(source: SourceCode, targets: Sequence[_Target], name: str) -> Iterator[Sequence[object]]:
    """The table has no place for doubt or for a value, so a term with either has no match."""
    if len(source.code) > _LONGEST_CODE:
        raise InputError(f"{source.where}: the code is over {_LONGEST_CODE} characters; shorten it")
    description = guarded(source.text)[:_LONGEST_DESCRIPTION]
    is_whole = source.answer.status == "auto" and not _has_value(targets)
    for to in (is_whole and targets) or [_Target()]:
        yield source.code, 0, name, description, to.id, to.vocabulary, *_ALWAYS_VALID
