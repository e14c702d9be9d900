"""Decisions that serve one run: those of `--decisions`, and those that the page sends."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from linker.coding.answers import Answer, Coder
from linker.coding.decisions import Decision
from linker.coding.terms import CaseTerm
from linker.corrections.applying import decided
from linker.corrections.choices import (
    PARTS,
    QUERY,
    check_can_be_filed,
    choices_of,
    choices_of_parts,
    followed,
    linked_parts,
)
from linker.corrections.log import Choice, Correction
from linker.errors import InputError
from linker.index.release import Release
from linker.terminology.umls import parse_group
from linker.text.equivalence.equivalents import Equivalents
from linker.types import Mention, Result

log = logging.getLogger(__name__)

_OPEN_QUERY = "a query to the reporter is open"


def with_decisions(
    coder: Coder, answers: Mapping[Mention | None, Answer], decisions: Sequence[Decision]
) -> dict[Mention | None, Answer]:
    """A case's own decision comes first, then a correction, and then a decision for the term."""
    known, used, outranked = _by_text(decisions), set[str](), list[str]()

    def amended(release: Release, mention: Mention, result: Result) -> Result:
        if not (decision := _decision_for(known, mention, result.text)):
            parts = (amended(release, mention, part) for part in result.parts)
            return replace(result, parts=tuple(parts))
        used.add(decision.where)
        applied = _applied(release, decision, result)
        if result.corrected and applied.corrected and not (decision.case or decision.insists):
            outranked.extend([decision.where] * (_concepts(applied) != _concepts(result)))
            return result
        return applied

    def changed(release: Release) -> dict[Mention, Result]:
        results = {m: answer.result for m, answer in answers.items() if m and answer.result}
        return {m: new for m, old in results.items() if (new := amended(release, m, old)) != old}

    results = coder.read(changed)
    if unused := [d.where for d in decisions if d.case and d.where not in used]:
        log.warning("%d decisions for one case fit no row, such as %s", len(unused), unused[0])
    if outranked:
        log.warning("%d decisions yield to a correction, such as %s", len(outranked), outranked[0])
    return {**answers, **dict(zip(results, coder.answers_to([*results.values()]), strict=True))}


def choices_in(release: Release, decision: Decision, result: Result | None) -> list[Choice]:
    try:
        if decision.problem:
            raise InputError(decision.problem)
        if decision.choice.lower() != PARTS:
            choices = choices_of(release, decision.choice)
        else:
            parts = decision.shown_parts or (linked_parts(result) if result else ())
            choices = choices_of_parts(release, parts)
        check_can_be_filed(release, choices)
    except InputError as error:
        raise InputError(f"{decision.where}: {error}") from None
    return choices


def _concepts(result: Result) -> list[str]:
    return [first.cui for part in result.parts or [result] for first in part.candidates[:1]]


def _by_text(decisions: Sequence[Decision]) -> Equivalents[Decision]:
    known = Equivalents[Decision]()
    for decision in decisions:
        if not decision.text:
            raise InputError(f"{decision.where}: the decision has no term; fill that in")
        for other in known.find(decision.text):
            is_rival = (other.case, other.type) == (decision.case, decision.type)
            if is_rival and other.choice.lower() != decision.choice.lower():
                raise InputError(f"{decision.where} disagrees with {other.where}; keep one of them")
        known.add(decision.text, decision)
    return known


def _decision_for(known: Equivalents[Decision], mention: Mention, text: str) -> Decision | None:
    case = mention.case if isinstance(mention, CaseTerm) else ""
    fitting = (
        decision
        for decision in known.find(text)
        if decision.case in ("", case)
        if not (decision.type and mention.type) or parse_group(decision.type) == mention.type
    )
    return max(fitting, key=lambda d: (bool(d.case), bool(d.type)), default=None)


def _applied(release: Release, decision: Decision, result: Result) -> Result:
    if decision.choice.lower() == QUERY:
        queried = partial(replace, review_reason=_OPEN_QUERY, corrected=False)
        return queried(result, parts=tuple(map(queried, result.parts)))
    choices = choices_in(release, decision, result)
    correction = Correction("", result.text, None, None, decision.who, decision.when)
    return decided(result, correction.choosing(choices), release, followed(release, choices), 1)
