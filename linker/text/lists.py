"""Splitting a cell that holds several findings or drugs."""

import re
from collections.abc import Iterator

from linker.text.dosing import DOSE, course_spans, without_dosing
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
    separators = [match.span() for match in _SEPARATOR.finditer(masked)]
    separators += [*_items(masked), *_full_stops(masked), *_withs(masked)]
    courses, parts, starts, start = course_spans(text), list[str](), [], 0
    for end, after in [*sorted(separators), (len(text), len(text))]:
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
