"""The review file: a queue of doubtful terms, with the work that an earlier queue holds."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from linker.coding.answers import WITH_OTHER_PART, Answer, Coder, name_of, parts_cell
from linker.coding.decisions import BETWEEN, Decision, open_review, review_rows
from linker.coding.sheets import CodedSheet
from linker.coding.terms import case_in
from linker.corrections.choices import PARTS, choice_of_first, choices_of, written
from linker.corrections.matching import Corrections
from linker.errors import InputError
from linker.index.release import Release
from linker.tables.cells import as_text
from linker.tables.reading.columns import plain
from linker.tables.reading.roles import AS_FOUND
from linker.tables.writing.grids import write_table
from linker.terminology.umls import parse_group
from linker.text.equivalence.equivalents import Equivalents
from linker.types import MAX_NAME_LENGTH, Candidate, Mention, Result

_OUR_HEADERS = re.compile(
    "text|type|rows|decision|candidate[0-9]+|confidence|parts|note|reviewreason|rewrite|case|cases"
)
_UNKNOWN_CONFIDENCE = 0.5
CASES_SHOWN = 5


@dataclass
class Doubt:
    """Equivalent terms that need one review decision, shown in their commonest spelling.

    `errors` is the number of its rows that are expected to be wrong.
    """

    text: str
    type: str | None
    result: Result
    reason: str | None = None
    rows: int = 0
    errors: float = 0.0
    mentions: list[Mention] = field(default_factory=list)
    cases: list[str] = field(default_factory=list)


class Work(NamedTuple):
    """A row of an earlier queue in which a person has written. `added` has their own columns."""

    decision: Decision
    added: Mapping[str, str]


def queue_of(
    rows: Counter[Mention | None],
    answers: Mapping[Mention | None, Answer],
    status: str = "review",
    split: bool = False,
) -> list[Doubt]:
    """With `split`, a part that holds its cell back is a term of its own too."""
    doubtful = [
        (mention, answer.result, answer.reason)
        for mention, whole in answers.items()
        if mention and whole.status == status
        for answer in (whole, *(whole.parts if split and status == "review" else ()))
        if answer.result and answer.status == status and answer.reason != WITH_OTHER_PART
        # A term that was decided as several concepts needs only `--split`.
        if not (status == "review" and answer.result.corrected and answer.parts)
    ]
    spellings: Counter[str] = Counter()
    for mention, result, _ in doubtful:
        spellings[result.text] += rows[mention]
    doubtful.sort(key=lambda item: (-spellings[item[1].text], item[1].text, -rows[item[0]]))
    known, queue = Equivalents[Doubt](), []
    for mention, result, reason in doubtful:
        doubt = next((d for d in known.find(result.text) if d.type == mention.type), None)
        if doubt is None:
            queue.append(doubt := Doubt(result.text, mention.type, result, reason))
            known.add(result.text, doubt)
        right = _UNKNOWN_CONFIDENCE if result.confidence is None else result.confidence
        doubt.rows += rows[mention]
        doubt.errors += rows[mention] * (1 - right)
        doubt.mentions.append(mention)
    return sorted(queue, key=lambda doubt: -doubt.errors)


def queue_with_cases(coded: CodedSheet, status: str = "review") -> list[Doubt]:
    queue = queue_of(coded.terms.rows, coded.answers, status, coded.coder.report.split)
    if (column := coded.terms.case_column) is not None:
        rows = coded.rows_by_mention(CASES_SHOWN)
        for doubt in queue:
            cases = (case_in(values, column) for m in doubt.mentions for values in rows[m])
            doubt.cases = list(dict.fromkeys(filter(None, cases)))[:CASES_SHOWN]
    return queue


def earlier_work(path: Path) -> list[Work]:
    """A file that cannot be read may hold decisions, so it is never written over."""
    if not (path.is_file() and path.stat().st_size):
        return []
    try:
        sheet, work = open_review(path, AS_FOUND), []
        ours = {at for at, t in enumerate(sheet.header) if _OUR_HEADERS.fullmatch(plain(t))}
        for decision, values in review_rows(sheet):
            cells = ((at, as_text(value)) for at, value in enumerate(values) if at not in ours)
            added = {_title(sheet.header, at): text for at, text in cells if text.strip()}
            if decision.choice or decision.note or added:
                work.append(Work(decision, added))
    except InputError as error:
        raise InputError(
            f"{path} may hold decisions, and is no review file that can be read ({error}); move it "
            "away, or choose another name for --review"
        ) from None
    return work


def _title(header: Sequence[str], at: int) -> str:
    title = header[at] if at < len(header) else ""
    return title if title and header.index(title) == at else f"{title or 'column'}_{at + 1}"


def unapplied(work: Sequence[Work], coder: Coder) -> list[Work]:
    """Without the decisions that are in force as corrections, or were and have been overruled."""
    decided = [row for row in work if row.decision.choice and _mention(row.decision)]
    decided = [row for row in decided if not row.decision.case]
    corrections = coder.corrections()
    results = coder.link([m for row in decided if (m := _mention(row.decision))], top_k=1)
    applied = {
        row.decision.where
        for row, result in zip(decided, results, strict=True)
        if result.corrected and coder.read(partial(_is_answer, row.decision.choice, result))
    }
    if corrections is not None:
        is_overruled = partial(_is_overruled, corrections)
        applied |= {
            r.decision.where for r in decided if coder.read(partial(is_overruled, r.decision))
        }
    return [row for row in work if row.decision.where not in applied]


def _is_overruled(corrections: Corrections, decision: Decision, release: Release) -> bool:
    entries = corrections.terms.find(decision.text)
    past = [entry for entry in entries if not (entry.undo or entry.id in corrections.in_force)]
    if decision.choice.lower() == PARTS:
        return any(entry.parts for entry in past)
    with suppress(InputError):
        return bool(past) and choices_of(release, decision.choice) in [e.choices for e in past]
    return False


def _mention(decision: Decision) -> Mention | None:
    with suppress(InputError):
        if 0 < len(decision.text) <= MAX_NAME_LENGTH:
            return Mention(decision.text, decision.type and parse_group(decision.type))
    return None


def _is_answer(decision: str, result: Result, release: Release) -> bool:
    if decision.lower() == PARTS:
        return bool(result.parts)
    given = [choice_of_first(part) for part in result.parts or [result] if part.candidates]
    try:
        return choices_of(release, decision) in (given, [c._replace(values="") for c in given])
    except InputError:
        return False


def write_queue(
    file: IO[bytes],
    suffix: str,
    delimiter: str,
    queue: Sequence[Doubt],
    sources: Sequence[str],
    work: Sequence[Work],
) -> None:
    """Candidates show their codes in `sources`. Work on terms no longer in doubt comes last."""
    most = max((len(doubt.result.candidates) for doubt in queue), default=1)
    numbered = [f"candidate_{number}" for number in range(1, most + 1)]
    header = ["text", "type", "rows", "decision", *numbered, "confidence", "parts", "note"]
    header += ["review_reason", "rewrite", "case", "cases"]
    header += dict.fromkeys(title for row in work for title in row.added)
    waiting, left = Equivalents[Work](), {row.decision.where: row for row in work}
    for row in work:
        waiting.add(row.decision.text, row)

    def rows() -> Iterator[dict[str, object]]:
        for doubt in queue:
            result, alike = doubt.result, (w.decision for w in waiting.find(doubt.text))
            places = [
                d.where for d in alike if d.type == doubt.type and d.where in left and not d.case
            ]
            shown = (_described(candidate, result, sources) for candidate in result.candidates)
            yield {
                **(_cells(left.pop(places[0])) if places else {}),
                **dict(zip(numbered, shown, strict=False)),
                **{"text": doubt.text, "type": doubt.type, "rows": doubt.rows},
                **{"confidence": result.confidence, "parts": parts_cell(result)},
                **{"review_reason": doubt.reason, "rewrite": result.rewrite},
                "cases": "; ".join(doubt.cases) or None,
            }
        yield from map(_cells, left.values())

    write_table(file, suffix, header, ([*map(row.get, header)] for row in rows()), delimiter)


def _cells(work: Work) -> dict[str, object]:
    """A candidate's number has become its identifier, since the candidates may have changed."""
    decision = work.decision
    cells = {"text": decision.text, "type": decision.type, "decision": decision.choice}
    return {**work.added, **cells, "note": decision.note, "case": decision.case or None}


def _described(candidate: Candidate, result: Result, sources: Sequence[str]) -> str:
    names = [name_of(candidate, result), candidate.preferred.get("ENG"), candidate.name]
    distinct = {name.lower(): name for name in reversed(names) if name}.values()
    wanted = {source.upper() for source in sources}
    codes = [f"{s}:{listed[0]}" for s, listed in candidate.codes.items() if s.upper() in wanted]
    is_valued = result.values and candidate is result.candidates[0]
    decision = written([choice_of_first(result)]) if is_valued else candidate.cui
    return BETWEEN.join([decision, *sorted(distinct, key=names.index), *codes])
