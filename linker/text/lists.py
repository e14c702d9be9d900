"""Splitting a cell that holds several findings or drugs."""

import re
from collections.abc import Iterator
from itertools import pairwise

from linker.text.dosing import DOSE, course_spans, without_dosing
from linker.text.headings import QUALIFIER
from linker.text.shortenings import is_shortening
from linker.text.stored import russian

MOST_PARTS = 12

_SEPARATOR = re.compile(
    r"[;\n]|(?<!\d),|,(?!\d)|\s(?:and/or|and|or|&|и|или|а также|\+|/)\s"
    r"|(?<=\w\w)[/+](?=[^\W\d]{2})",
    re.IGNORECASE,
)
_MAY_SEPARATE = re.compile(r"[;\n,&+/.)]|\s(?:and|or|with|и|или|со?|а также)\s", re.IGNORECASE)
_BRACKETED = re.compile(r"\([^()]*\)")
_FULL_STOP = re.compile(r"(?<!\w)(\w+)\.\s*(?=([^\W\d_]))")
_ITEM = re.compile(r"(?:^|(?<=[\s.;,]))([0-9]{1,2})[.)]\s*(?=[^\W\d])")
_WITH = re.compile(r"(?<!\w)(\w+)(\s(with|со?)\s)(?=(\w+))", re.IGNORECASE)
_TAKES_WITH = re.compile(
    "associated|compatible|consistent|infect(ed|ion)|contact|difficult(y|ies)|problems?|trouble"
    r"|issues?|interactions?|treat(ed|ment)|and|or|(связ|контакт|проблем|ассоциирован|взаимод)\w*",
    re.IGNORECASE,
)
"""After these words, `with` continues the same item."""
_ATTRIBUTE = re.compile(
    r"\b(?:very|mild|moderate|severe|slight|intense|extreme|(?:non-?)?serious|(?:sub)?acute|chronic"
    r"|recurrent|persistent|intermittent|constant|unspecified|(?:grade|stage) [0-5IV]+|очень"
    r"|(?:сильн|умеренн|выраженн|незначительн|тяж[её]л|остр|хроническ|рецидивирующ|постоянн"
    r"|периодическ|неуточн[её]нн)(?:ый|ий|ая|ое|ее|ые|ие)|л[её]гк(?:ий|ая))\b",
    re.IGNORECASE,
)
"""Such a word says what an item is like, and is never an item by itself."""
_LABEL = r"(?:[^\W\d_][0-9]{0,2}|[0-9]{1,2}|[IVX]{1,4})"
_LABELLED = re.compile(rf"(.*[^\W\d]{{3}}[ -]){_LABEL}")


def parts_of(text: str) -> list[str]:
    """Empty unless there are several parts. Brackets, numbers and doses are never split.

    The last of `MOST_PARTS` holds all that is left.
    """
    if not _MAY_SEPARATE.search(text):
        return []
    masked = text
    for whole in (_BRACKETED, DOSE):
        masked = whole.sub(lambda match: "_" * len(match[0]), masked)
    courses, parts, starts, start = course_spans(text), list[str](), [], 0
    for end, after in [*_boundaries(text, masked), (len(text), len(text))]:
        piece = text[start:end].strip().strip(" .")
        is_course = any(a <= text.find(piece, start) < b for a, b in courses)
        if parts and re.fullmatch(_LABEL, piece) and (head := _LABELLED.fullmatch(parts[-1])):
            piece = head[1] + piece  # `hepatitis B and C`
        if not is_course and sum(map(str.isalpha, without_dosing(piece))) > 1:
            parts.append(piece)
            starts.append(start)
        start = max(start, after)
        if len(parts) > MOST_PARTS:
            return [*parts[: MOST_PARTS - 1], text[starts[MOST_PARTS - 1] :].strip()]
    return parts if len(parts) > 1 else []


def _boundaries(text: str, masked: str) -> Iterator[tuple[int, int]]:
    """An attribute stays with the item before it, or with the next if it comes first."""
    numbers, marks = _items(masked), (match.span() for match in _SEPARATOR.finditer(masked))
    separators = sorted([*numbers, *marks, *_full_stops(masked), *_withs(masked)])
    starts = [0, *(after for _, after in separators)]
    ends = [*(end for end, _ in separators), len(text)]
    are_attributes = [_is_attribute(text[a:b]) for a, b in zip(starts, ends, strict=True)]
    has_item = False
    for separator, (before, after) in zip(separators, pairwise(are_attributes), strict=True):
        has_item = (has_item or not before) and separator not in numbers
        if separator in numbers or (has_item and not after):
            yield separator


def _is_attribute(piece: str) -> bool:
    """It has words, but only those for a degree, a course, a side, a grade or a phase."""
    rest = _ATTRIBUTE.sub("", QUALIFIER.sub("", piece))
    return rest != piece and not any(map(str.isalpha, rest))


def _items(text: str) -> list[tuple[int, int]]:
    """Numbers mark items only if they count up from 1."""
    spans: list[tuple[int, int]] = []
    for match in _ITEM.finditer(text):
        if int(match[1]) == len(spans) + 1:
            spans.append(match.span())
    return spans if spans[1:] else []


def _full_stops(text: str) -> Iterator[tuple[int, int]]:
    for match in _FULL_STOP.finditer(text):
        word, next_letter = match.groups()
        has_space = text[match.end() - 1].isspace()
        if len(word) == 1 and word.isalpha():
            # `Hepatitis B. Asthma` has two things, and `E. Coli` and `Acute E. coli` have one.
            is_end = word.isupper() and next_letter.isupper() and match.start() > 3 and has_space
        else:
            is_sentence = next_letter.isupper() or (has_space and len(word) > 4)
            is_end = is_sentence and not is_shortening(word)
        if is_end:
            yield match.end(1), match.end()


def _withs(text: str) -> Iterator[tuple[int, int]]:
    for match in _WITH.finditer(text):
        before, _, word, after = match.groups()
        # Russian `с` also means `from`, and the vitamin's letter looks the same.
        joins = word.lower() == "with" or (
            word.islower() and "ablt" in russian.grammar(after.lower())
        )
        if joins and not _TAKES_WITH.fullmatch(before):
            yield match.span(2)
