"""A sheet's review on the page: the queue with a colleague's proposals, and the decisions' file."""

import io
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import partial

from linker.coding.deciding import choices_in
from linker.coding.decisions import Decision
from linker.coding.review import Doubt, queue_with_cases
from linker.coding.sheets import CodedSheet
from linker.corrections.choices import NONE, QUERY, followed, written
from linker.index.release import Release
from linker.service.schemas import Proposal, QueuedTerm, SheetBody
from linker.tables.cells import as_text
from linker.tables.writing.grids import write_table
from linker.text.equivalence.equivalents import Equivalents

EXAMPLE_COLUMNS = 12
_EXAMPLES, _EXAMPLE_LENGTH = 3, 120
_HEADER = ("text", "type", "decision", "note", "who", "when", "case", "proposed", "proposed_by")


def queued_terms(
    coded: CodedSheet, proposals: Sequence[Decision], with_auto: bool
) -> list[QueuedTerm]:
    """A term that needs no review is queued too if a colleague has decided it."""
    proposed = Equivalents([(decision.text, decision) for decision in proposals])
    rows, terms = coded.rows_by_mention(_EXAMPLES), []
    for status in ("review", "auto", "none") if proposals else ("review", "auto")[: 1 + with_auto]:
        for doubt in queue_with_cases(coded, status):
            alike = proposed.find(doubt.text) if proposals else []
            alike = [d for d in alike if None in (d.type, doubt.type) or d.type == doubt.type]
            if alike or status == "review" or (with_auto and status == "auto"):
                first = [row for mention in doubt.mentions for row in rows[mention]][:_EXAMPLES]
                examples = [
                    [as_text(v)[:_EXAMPLE_LENGTH] for v in r[:EXAMPLE_COLUMNS]] for r in first
                ]
                shown = [
                    coded.coder.read(partial(_proposal, decision, doubt)) for decision in alike
                ]
                facts = doubt.text, doubt.type, doubt.rows, doubt.result, status, examples
                terms.append(QueuedTerm(*facts, doubt.reason, doubt.cases, shown))
    return terms


def decisions_in(body: SheetBody) -> Iterator[Decision]:
    """One that is only a note has no choice."""
    for sent in body.decisions:
        where = f"the decision on {sent.text[:40]!r}" + f" in case {sent.case}" * bool(sent.case)
        when = (sent.when or datetime.now(UTC)).isoformat(timespec="seconds")
        choice = NONE if sent.cui is None else sent.cui
        decision = Decision(where, sent.text, sent.type, choice, sent.note, who=body.who, when=when)
        yield decision._replace(case=sent.case, insists=True)


def decisions_file(coded: CodedSheet, body: SheetBody) -> bytes:
    """Each decision is checked, and written with its concepts' ids."""
    results = {m.text: answer.result for m, answer in coded.answers.items() if m}

    def rows(release: Release) -> list[Sequence[object]]:
        listed: list[Sequence[object]] = []
        for sent, decision in zip(body.decisions, decisions_in(body), strict=True):
            choice = decision.choice
            if choice and choice.lower() != QUERY:
                choice = written(choices_in(release, decision, results.get(decision.text)))
            about = sent.note, body.who, decision.when, sent.case, sent.proposed, sent.proposed_by
            listed.append((sent.text, sent.type, choice, *about))
        return listed

    write_table(
        file := io.BytesIO(), ".csv", _HEADER, coded.coder.read(rows), coded.sheet.delimiter
    )
    return file.getvalue()


def _proposal(decision: Decision, doubt: Doubt, release: Release) -> Proposal:
    choice, label = QUERY, "a query to the reporter"
    if decision.choice.lower() != QUERY:
        choices = choices_in(release, decision, doubt.result)
        concepts = followed(release, choices)
        names = [concepts[choice].name_in(doubt.result.lang) for choice in choices]
        choice, label = written(choices), "; ".join(names) or "no concept"
    return Proposal(choice, label, decision.who or "a colleague", decision.note, decision.case)
