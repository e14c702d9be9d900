"""Where a note's sentences, form fields and list items start, as notes are really typed.

General splitters join `2015 г. Инфарктов` and `сыпи.Кашель`, and know no fields or wrapped lines.
So the rules are ours, and razdel supplies the shortenings of everyday Russian.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from razdel.segmenters.sokr import SOKRS

from linker.text.shortenings import is_shortening

_WRAPPED_FROM = 50
"""A line of so many characters may have been broken only because it was full."""
_LOOK_BACK = 24

ANSWER = r"(?i:yes|no|none|y|n|neg(?:ative)?|pos(?:itive)?|denies|denied|да|нет|отр(?:ицает)?)"
_STOP = re.compile(r"[.!?…]+[\"»”]?")
_LAST_WORD = re.compile(r"(\d ?)?(?<![^\W\d_])([^\W\d_]+)$")
_NEXT_WORD = re.compile(r"([\s¶]*)[\"«“(]?([^\W_]+)(\.?)")
_ANSWERED = re.compile(rf"[ \t]*{ANSWER}\b(?![ ][a-zа-яё])")
_LINE_BREAK = re.compile(r"(?:\r\n?|[\n\v\f\x85\u2028\u2029])\s*")
_BULLET = re.compile(r"[•·▪●◦*]\s*|[-–—]+(?!\d)\s*|\(?(?:\d{1,2}|[a-zа-я])\)\s*|\d{1,2}\.(?!\d)\s*")
_INLINE_ITEM = re.compile(r"(?<=[\s:;])(?:\d{1,2}\)|•)(?=\s*[^\W\d])")
_WIDE_GAP = re.compile(r"(?<![ \t])(?: ?\t|  [ \t])[ \t]*+(?=[A-ZА-ЯЁ])")
_LABEL = re.compile(r"[^\W\d][^:.,;\n]{0,40}(?::(?!\d)|\s[-–—]\s)")
_AFTER_ANSWER = re.compile(
    rf"(?::|\s[-–—])[ \t]*{ANSWER}(?:[ \t]{{2,}}|[ \t](?=[A-ZА-ЯЁ][a-zа-яё]|[^\W\d]+:))"
    rf"(?={_LABEL.pattern})"
)
_NEXT_FIELD = re.compile(
    r":[ \t]*+[^:\n]{0,200}?[a-zа-яё\d%)][ \t]+"
    r"(?=(?:[A-ZА-ЯЁ][a-zа-яё]+(?: [^\W\d]+){0,2}|[A-ZА-ЯЁ]{3,}(?: [A-ZА-ЯЁ]+){0,3}):)"
)
_UNFINISHED = re.compile(
    r"(?:,|\w-|(?<![\w/])(?:and|or|nor|of|for|with|without|the|any|to|in|has|had|is|was|denies"
    r"|и|или|на|за|без|по|при|со|для|не))$",
    re.IGNORECASE,
)
_NEVER_LAST = re.compile(
    "dr|mrs?|prof|st|vs|cf|approx|incl|хр|хрон|остр|им|проф|п|о|ул|напр|см", re.IGNORECASE
)
"""Shortenings that stand before the word they belong to, which may have a capital."""
_ENGLISH_SHORTENING = re.compile("[a-z]|pt|sp|spp|etc|fig|inj|tab|cap|mg|wk|mo|yr|min|hr|lt|rt|ms")
_SPECIES = re.compile("coli|aureus|pylori|diff|difficile|albicans|influenzae|pneumoniae|aeruginosa")


class Sentence(NamedTuple):
    """A sentence, a form's field or a list's item, without its bullet.

    `breaks` counts the line breaks before it: 0 within a line, and 2 or more after an empty one.
    """

    start: int
    end: int
    breaks: int
    is_item: bool


def sentences(text: str) -> list[Sentence]:
    cuts = {0, len(text), *_stops(text), *_line_starts(text), *_fields(text)}
    pieces, last_end, numbered = list[Sentence](), 0, False
    for start, end in pairwise(sorted(cuts)):
        raw = text[start:end]
        start, end = end - len(raw.lstrip()), start + len(raw.rstrip())
        bullet = _BULLET.match(text, start, end)
        numbered |= bool(bullet)
        first = bullet.end() if bullet else start
        if first < end:
            gap = text[last_end:first].replace("\r\n", "\n")
            breaks = gap.count("\n") + gap.count("\r") if pieces else 2
            pieces.append(Sentence(first, end, breaks, numbered))
            last_end, numbered = end, False
    return pieces


def _stops(text: str) -> Iterator[int]:
    for stop in _STOP.finditer(text):
        following = _NEXT_WORD.match(text, stop.end())
        before = text[max(stop.start() - _LOOK_BACK, 0) : stop.start()]
        if following and _ends_sentence(before, stop, following):
            yield stop.end()


def _ends_sentence(before: str, stop: re.Match[str], following: re.Match[str]) -> bool:
    gap, next_word, next_stop = following.groups()
    if stop[0].startswith("?"):
        # In `?cellulitis` the mark belongs to the next word, and in `Fever? No` to the answer.
        opens = not gap and not before[-1:].isalnum()
        return not opens and not _ANSWERED.match(stop.string, stop.end())
    if stop[0] != ".":
        return True
    if not (last := _LAST_WORD.search(before)):
        return bool(gap) or next_word.istitle()
    number, word = last.groups()
    if not next_word[0].isupper():
        return (bool(gap) or min(len(word), len(next_word)) > 2) and not _is_shortened(word)
    if len(word) == 1 and word.isupper() and not number:
        is_initial = before[-2:-1] == "." or (len(next_word) == 1 and next_stop)
        opens_name = word == "О" or not before[:-1].strip() or _SPECIES.fullmatch(next_word.lower())
        return not (is_initial or opens_name)
    if before.lower().endswith(("e.g", "i.e", "т.е", "т.ч")):
        return False
    return bool(number) or not (_NEVER_LAST.fullmatch(word) or word == "г")


def _is_shortened(word: str) -> bool:
    lower = word.lower()
    if _NEVER_LAST.fullmatch(word):
        return True
    if not word.isascii():
        return lower in SOKRS or is_shortening(word)
    is_genus = word.istitle() and len(word) > 3  # `Staph. aureus`
    return is_genus or bool(
        _ENGLISH_SHORTENING.fullmatch(lower) or (word[3:] and is_shortening(word))
    )


def _line_starts(text: str) -> Iterator[int]:
    """Where each line starts, unless it only continues a wrapped one."""
    breaks = list(_LINE_BREAK.finditer(text))
    starts, ends = [0, *(b.end() for b in breaks)], [*(b.start() for b in breaks), len(text)]
    lines, in_prose = [text[a:b].strip() for a, b in zip(starts, ends, strict=True)], False
    for line_break, (line, following) in zip(breaks, pairwise(lines), strict=True):
        is_single = len(f"{line_break[0]}.".splitlines()) == 2
        in_prose = in_prose or line[:1].isupper()
        if not (is_single and _is_wrapped(line, following, in_prose)):
            in_prose = False
            yield line_break.end()


def _is_wrapped(line: str, following: str, in_prose: bool) -> bool:
    if not (line and following) or line[-1] in ":;!?" or _BULLET.match(following):
        return False
    if _UNFINISHED.search(line[-_LOOK_BACK:]):
        return True
    if _LABEL.match(following):
        return False
    if line.isupper() and following.isupper():
        return len(line) >= _WRAPPED_FROM and line[-1] != "."
    if following[0].isupper() and not following.split()[0].isupper():
        return False
    is_full = len(line) >= _WRAPPED_FROM and not following.isupper()
    goes_on = following[0].islower() and in_prose and (following[-1] in ".," or ". " in following)
    return (is_full and (line[-1] != "." or following[0].islower())) or goes_on


def _fields(text: str) -> Iterator[int]:
    """Where a further field or item starts within a line."""
    for item in _INLINE_ITEM.finditer(text):
        near = text[max(item.start() - 80, 0) : item.start()]
        if near.rfind("(") <= near.rfind(")"):
            yield item.start()
    for gap in _WIDE_GAP.finditer(text):
        is_value = text[gap.start() - 1 : gap.start()] == ":" or _ANSWERED.match(text, gap.end())
        if not is_value:
            yield gap.end()
    for pattern in (_AFTER_ANSWER, _NEXT_FIELD):
        yield from (field.end() for field in pattern.finditer(text))
