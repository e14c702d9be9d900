"""The review file: a queue of doubtful terms out, and a person's decisions in."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import IO, NamedTuple

from linker.coding.answers import Answer, name_of, parts_cell
from linker.errors import InputError
from linker.formats import FileOptions, as_text, read_sheet, tidy, write_table
from linker.text import Equivalents
from linker.types import Candidate, Mention, Result

_BETWEEN = " | "
_UNKNOWN_CONFIDENCE = 0.5


@dataclass
class Doubt:
    """Equivalent terms that need one review decision, shown in their commonest spelling.

    `errors` is the number of its rows that are expected to be wrong.
    """

    text: str
    type: str | None
    result: Result
    rows: int = 0
    errors: float = 0.0
    mentions: list[Mention] = field(default_factory=list)


class Decision(NamedTuple):
    """`choice` is an identifier, a code or `none`. A row that cannot be read has a `problem`."""

    where: str
    text: str
    type: str | None
    choice: str
    note: str = ""
    problem: str | None = None


def queue_of(
    rows: Counter[Mention | None], answers: Mapping[Mention | None, Answer]
) -> list[Doubt]:
    doubtful = {m: a.result for m, a in answers.items() if m and a.status == "review" and a.result}
    spellings: Counter[str] = Counter()
    for mention in doubtful:
        spellings[mention.text] += rows[mention]
    known, queue = Equivalents[Doubt](), []
    for mention in sorted(doubtful, key=lambda m: (-spellings[m.text], m.text, -rows[m])):
        result = doubtful[mention]
        doubt = next((d for d in known.find(mention.text) if d.type == mention.type), None)
        if doubt is None:
            queue.append(doubt := Doubt(mention.text, mention.type, result))
            known.add(mention.text, doubt)
        right = _UNKNOWN_CONFIDENCE if result.confidence is None else result.confidence
        doubt.rows += rows[mention]
        doubt.errors += rows[mention] * (1 - right)
        doubt.mentions.append(mention)
    return sorted(queue, key=lambda doubt: -doubt.errors)


def write_queue(
    file: IO[bytes], suffix: str, queue: Sequence[Doubt], sources: Sequence[str]
) -> None:
    """Candidates show their codes in `sources`."""
    most = max((len(doubt.result.candidates) for doubt in queue), default=1)
    numbered = [f"candidate_{number}" for number in range(1, most + 1)]

    def row(doubt: Doubt) -> list[object]:
        result = doubt.result
        shown = [_described(candidate, result, sources) for candidate in result.candidates]
        known = [doubt.text, doubt.type, doubt.rows, None, *shown, *[None] * (most - len(shown))]
        return [*known, result.confidence, parts_cell(result), None]

    header = ["text", "type", "rows", "decision", *numbered, "confidence", "parts", "note"]
    write_table(file, suffix, header, map(row, queue))


def _described(candidate: Candidate, result: Result, sources: Sequence[str]) -> str:
    names = [name_of(candidate, result), candidate.preferred.get("ENG"), candidate.name]
    distinct = {name.lower(): name for name in reversed(names) if name}.values()
    wanted = {source.upper() for source in sources}
    codes = [f"{s}:{own[0]}" for s, own in candidate.codes.items() if s.upper() in wanted]
    return _BETWEEN.join([candidate.cui, *sorted(distinct, key=names.index), *codes])


def read_decisions(path: Path, options: FileOptions) -> Iterator[Decision]:
    """The rows that have a decision. A candidate's number has become its identifier."""
    sheet = read_sheet(path, replace(options, columns={"text": "text"}))
    place = cache(sheet.place)
    if place("decision") is None:
        raise InputError(f"{path}: the header has no decision column; add it, or rename yours")
    for number, values in sheet.rows():

        def cell(title: str, row: Sequence[object] = values) -> str:
            at = place(title)
            return tidy(as_text(row[at])) if at is not None and at < len(row) else ""

        choice, problem = cell("decision"), None
        if numbered := re.fullmatch(r"([+-]?[0-9]{1,20})(?:[.,]0*)?", choice):
            choice = cell(f"candidate_{numbered[1]}").partition(_BETWEEN)[0]
            if not (choice and numbered[1].isdecimal()):
                problem = f"there is no candidate {numbered[1]}; for a code, write SAB:CODE"
        if choice or problem:
            where, group = f"{path}, row {number}", cell("type") or None
            yield Decision(where, cell("text"), group, choice, cell("note"), problem)
