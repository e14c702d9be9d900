"""From a term's result to the cells that a coded sheet gains."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any, Literal, Protocol, TypeVar

from linker.coding.codes import CodeCells
from linker.corrections.matching import Corrections
from linker.index.filters import listed
from linker.index.release import Release
from linker.linking.options import LinkOptions
from linker.linking.policy.rules import SEVERAL_EVENTS, reason_for_review
from linker.tables.reading.columns import plain
from linker.terminology.concepts import shown_name
from linker.terminology.levels import levels_of
from linker.terminology.umls import parse_language
from linker.types import Candidate, Mention, Result

log = logging.getLogger(__name__)

DEFAULT_MIN_CONFIDENCE = 0.8
WITH_OTHER_PART = "another part of the cell needs review"
PREFIX = "linked_"
COLUMNS: dict[str, type] = {
    "cui": str, "name": str, "match": str, "confidence": float, "status": str, "parts": str,
}  # fmt: skip
_VALUE = ("value_cui", "value_name")
_AUDIT = ("release", "decided_by", "decided_at")

T = TypeVar("T")
Status = Literal["auto", "review", "none"]


@dataclass(frozen=True)
class Report:
    """What a coded sheet should show. `codes` and `levels` name sources."""

    codes: Iterable[str] | None = None
    levels: Iterable[str] | None = None
    levels_lang: str = "ENG"
    split: bool = False
    audit: bool = False


def report_and_options(given: Mapping[str, Any]) -> tuple[Report, LinkOptions]:
    """From the keyword arguments of `Linker.link_frame`."""
    names = {field.name for field in fields(Report)}
    report = Report(**{name: given[name] for name in given if name in names})
    return report, LinkOptions(**{name: given[name] for name in given if name not in names})


class TermLinker(Protocol):
    """An open index, or a runner that links with one in several processes."""

    def link(self, mentions: Sequence[Mention], options: LinkOptions) -> list[Result]: ...

    def read(self, work: Callable[[Release], T], release: str | None = None) -> T: ...

    def corrections_for(self, options: LinkOptions) -> Corrections | None: ...


@dataclass(frozen=True)
class Answer:
    """`cells` fill the added columns. `parts` has an answer for each thing that the term lists.

    `reason` says why it needs review.
    """

    status: Status
    cells: Sequence[str | float | None]
    result: Result | None = None
    parts: Sequence["Answer"] = ()
    reason: str | None = None


class Coder:
    """The `min_confidence` of the options is the least that makes a row `auto`.

    `code_columns` gives the position among the cells of each added column that holds codes.
    """

    def __init__(self, linker: TermLinker, report: Report, options: LinkOptions) -> None:
        self.report = report
        self._linker = linker
        self._options = replace(options, min_confidence=None)
        least = options.min_confidence
        self._least = DEFAULT_MIN_CONFIDENCE if least is None else least
        self._lang = parse_language(report.levels_lang)
        self._gaps: Counter[str] = Counter()
        self.sources = _distinct(report.codes)
        self.link([], source=self.sources)  # refuses an unknown source before any work
        self.levels = [self.read(partial(levels_of, source=s)) for s in _distinct(report.levels)]
        levels = [f"{scheme.source}_{level}" for scheme in self.levels for level in scheme.names]
        named = (title for level in levels for title in (level, f"{level}_name"))
        self._has_values = self.read(lambda release: release.terms.has_values)
        added = [*self.sources, *named, *_VALUE * self._has_values, *_AUDIT * report.audit]
        added.append("review_reason")
        self._columns = COLUMNS | dict.fromkeys(added, str)
        self.code_columns = {t: [*self._columns].index(t) for t in (*self.sources, *levels)}
        self.blank = Answer("none", ["none" if t == "status" else None for t in self._columns])

    def link(self, mentions: Sequence[Mention], **changed_options: Any) -> list[Result]:
        return self._linker.link(mentions, replace(self._options, **changed_options))

    def read(self, work: Callable[[Release], T]) -> T:
        return self._linker.read(work, self._options.release)

    def corrections(self) -> Corrections | None:
        return self._linker.corrections_for(self._options)

    def columns(self, header: Sequence[str]) -> dict[str, type]:
        """The added columns and their types. None of the user's columns is overwritten."""
        ours, taken = self._columns, set(map(plain, header))
        while any(plain(name) in taken for name in ours):
            ours = {PREFIX + name: kind for name, kind in ours.items()}
        return ours

    def answers(self, mentions: Sequence[Mention]) -> dict[Mention | None, Answer]:
        answers: dict[Mention | None, Answer] = {None: self.blank}
        answers.update(zip(mentions, self.answers_to(self.link(mentions)), strict=True))
        return answers

    def answers_to(self, results: Sequence[Result]) -> list[Answer]:
        """The results are of one release, which then gives their levels too."""

        def answer(release: Release) -> list[Answer]:
            codes = CodeCells(release, self.sources, self.levels, self._lang, self._gaps)
            return [self._answer(result, codes) for result in results]

        return self._linker.read(answer, results[0].release) if results else []

    def rows(self, answer: Answer) -> Sequence[Answer]:
        """One for each row that the term's row becomes."""
        return answer.parts if self.report.split and answer.parts else [answer]

    def warn(self) -> None:
        """Of what a person must know before counting the rows."""
        for gap, count in self._gaps.items():
            log.warning("for %d terms, %s", count, gap)

    def _answer(self, result: Result, code_cells: CodeCells) -> Answer:
        """A cell's parts are `auto` together or not at all, since one may qualify another."""
        parts = [self._row(part, code_cells, _listing([part])) for part in result.parts]
        if failing := next((part for part in parts if part.status == "review"), None):
            parts = [_in_review(part, part.reason or WITH_OTHER_PART) for part in parts]
        answer = replace(self._row(result, code_cells, _listing(result.parts)), parts=parts)
        if not parts:
            return answer
        if not self.report.split:
            return _in_review(answer, result.review_reason or SEVERAL_EVENTS)
        if failing:
            return replace(answer, status="review", reason=failing.reason)
        return replace(answer, status="auto", reason=None)

    def _row(self, result: Result, code_cells: CodeCells, listing: str | None) -> Answer:
        first = result.candidates[0] if result.candidates else None
        codes, fault_of_codes = code_cells.of(first, result.text)
        reason = reason_for_review(result, self._least) or fault_of_codes
        status: Status = "review" if reason else "auto"
        cells: list[str | float | None] = [None] * 4
        if first:
            cells = [first.cui, name_of(first, result), first.match, result.confidence]
        elif result.corrected:
            status, reason, cells[2] = "none", None, "correction"
        values = [v.cui for v in result.values], [v.name for v in result.values]
        value = ["; ".join(column) or None for column in values] * self._has_values
        audit = [result.release, result.decided_by, result.decided_at] * self.report.audit
        cells += [status, listing, *codes, *value, *audit, reason]
        return Answer(status, cells, result, (), reason)


def _in_review(answer: Answer, reason: str) -> Answer:
    if answer.status == "none":
        return answer
    cells = [*answer.cells[:-1], reason]
    cells[[*COLUMNS].index("status")] = "review"
    return replace(answer, status="review", cells=cells, reason=reason)


def _distinct(sources: Iterable[str] | None) -> list[str]:
    return list({source.upper(): source for source in listed(sources) if source}.values())


def name_of(candidate: Candidate, result: Result) -> str:
    return shown_name(candidate.preferred, candidate.name, result.lang)


def parts_cell(result: Result) -> str | None:
    return _listing(result.parts)


def _listing(parts: Sequence[Result]) -> str | None:
    def concept(part: Result) -> str:
        return next((f"{c.cui} {name_of(c, part)}" for c in part.candidates), "none")

    return "; ".join(f"{part.text}: {concept(part)}" for part in parts) or None
