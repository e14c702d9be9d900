"""A note's headed sections."""

import re
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from linker.text.assertion.cues import PhraseMatch
from linker.text.sentences import Sentence

_SHORT_SENTENCE = 5
_UNKNOWN_HEADING = re.compile(r"[A-ZА-ЯЁ][A-ZА-ЯЁ /&]{5,60}:|[^\W\d][^:.,]{3,60}:$")
_DISMISSED = re.compile(
    r"(?:не ?отягощен\w*|без особенностей|non-?contributory|unremarkable|negative|none"
    r"|unknown|nkda)\W{0,3}$",
    re.IGNORECASE,
)
"""A heading that is answered so has nothing more under it."""
_OF_THE_PATIENT = re.compile(
    r"(?:admitted|present(?:s|ed|ing)|complain|now|today|(?:the )?patient"
    r"|s?he (?:presents|complains|reports|denies|(?:was|is) admitted)|страдает|принимает"
    r"|поступ|жал[оу]|обратил|госпит)"
)


class Section(NamedTuple):
    """It runs from `start` to the next one's. Text under no known heading has no `name`."""

    start: int
    name: str | None
    heading: str = ""


class Parsed(NamedTuple):
    """A sentence's tokens, where each starts, and the phrases among them."""

    sentence: Sentence
    tokens: list[str]
    starts: list[int]
    phrases: list[PhraseMatch]


def sections_of(text: str, sentences: Sequence[Parsed], flagged: Container[str]) -> list[Section]:
    """A `flagged` section ends with its list or paragraph, as a wrong flag would hide a finding.

    The text then belongs again to the last heading that had a line of its own.
    """
    sections, outer = [Section(0, None)], Section(0, None)
    extent, is_empty = "block", False
    for at, parsed in enumerate(sentences):
        sentence, name = parsed.sentence, sections[-1].name
        is_passing = extent == "sentence" and sentence.breaks and not sentence.is_item
        if not is_empty and (
            _leaves(extent, parsed) if name in flagged else name != outer.name and is_passing
        ):
            sections.append(outer._replace(start=sentence.start))
        is_empty, headings = False, list(_headings(text, parsed))
        ends_line = at + 1 == len(sentences) or sentences[at + 1].sentence.breaks > 0
        for heading in headings:
            name, opens_line = heading.role.subject, sentence.breaks and not heading.first
            is_empty = not any(map(str.isalnum, parsed.tokens[heading.end :]))
            extent = "block" if is_empty and ends_line else "line" if opens_line else "sentence"
            start, last = parsed.starts[heading.first], heading.end - 1
            words = text[start : parsed.starts[last] + len(parsed.tokens[last])]
            sections.append(Section(start, name, words))
            if name in flagged and _DISMISSED.search(text, start, sentence.end):
                extent, is_empty = "dismissed", False
            elif extent == "block":
                outer = Section(0, None) if name in flagged else sections[-1]
        is_label = sentence.breaks and not sentence.is_item and not headings
        if is_label and name in flagged and _UNKNOWN_HEADING.match(text, *sentence[:2]):
            sections.append(outer._replace(start=sentence.start))
    return sections


def _leaves(extent: str, parsed: Parsed) -> bool:
    sentence = parsed.sentence
    if sentence.is_item:
        return False
    if extent == "dismissed" or (
        extent != "block" and _OF_THE_PATIENT.match(" ".join(parsed.tokens[:3]))
    ):
        return True
    if extent == "block":
        return sentence.breaks > 1
    is_long = sum(map(str.isalnum, parsed.tokens)) > _SHORT_SENTENCE
    return sentence.breaks > 0 or (extent == "sentence" and is_long)


def _headings(text: str, parsed: Parsed) -> Iterator[PhraseMatch]:
    """A heading opens its sentence, or else has a colon and follows no comma."""
    tokens, taken = parsed.tokens, 0
    has_no_capitals = text[parsed.sentence.start : parsed.sentence.end].islower()
    headings = (heading for heading in parsed.phrases if heading.role.kind == "heading")
    for heading in sorted(headings, key=lambda heading: (heading.first, -heading.end)):
        following = tokens[heading.end] if heading.end < len(tokens) else "."
        if heading.first:
            stands_out = text[parsed.starts[heading.first]].isupper() or has_no_capitals
            is_heading = following == ":" and stands_out and tokens[heading.first - 1] != ","
        else:
            is_heading = following in ":—."
        if is_heading and heading.first >= taken:
            taken = heading.end
            yield heading
