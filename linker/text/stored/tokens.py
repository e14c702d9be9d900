"""Splitting a text into words, numbers and signs, and the medical normal form that they make."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from linker.text.stored.acronyms import has_several_capitals
from linker.text.stored.characters import REWRITTEN_WORD, tidy
from linker.text.stored.russian import analyse, is_inflected
from linker.text.stored.script import mend
from linker.text.stored.splitters import WORD_OR_SIGN

SIGNS = frozenset("+-%<>≤≥±=↑↓→^~")
LABEL = re.compile(
    r"(?:(?:sub)?types?|stages?|grades?|class|factors?|phase|degree|nerves?|group|complex"
    r"|(?:(?:под)?тип|стади|степен|класс|фактор|фаз|нерв|групп)\w{0,3})$",
    re.IGNORECASE,
)
"""Words that label a number beside them, as in `type 2`."""
_ROMAN = {
    tens + units: str(10 * ten + unit)
    for ten, tens in enumerate(["", "x", "xx", "xxx"])
    for unit, units in enumerate(["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"])
    if ten or unit
}

_NUMERAL = re.compile(r"([ivx]+)([a-hабвг][0-9]?)?")
_NUMERAL_TWINS = str.maketrans("ХхІі", "XxIi")
_PREFIXES = {"non", "pre", "co", "re", "sub", "bi", "tri", "di", "de", "un", "mid", "neo", "pan"}
_SUSPENDED = re.compile(r",? ?(?:and|or|to|и|или)\b")
_SIGNED_LATER = re.compile(r"[^\W_]{1,12}(?:-[^\W_]{1,12}){0,4}(?:\+|-(?!\w))")
_PLAIN_WORD = re.compile("(?:[A-Za-z]+(?:-[A-Za-z]+)*|[А-я]+(?:-[А-я]+)*),?|[0-9]+")
_UMLAUTS = str.maketrans("äöüåÄÖÜÅ", "aouaAOUA")


class Token(NamedTuple):
    """`gap` is the text since the previous token, such as a space, a hyphen or a comma."""

    text: str
    gap: str


@lru_cache(maxsize=1024)
def norm(text: str) -> str:
    """Lower-case words, the Russian ones lemmatised, with every sign that carries meaning."""
    words = list(map(norm_of_plain_word, text.split()))
    if not all(words):
        words = [_lemma(token.text.translate(_UMLAUTS)) for token in tokens(text)]
    return " ".join(words) or " ".join(text.lower().split())


def plain_tokens(word: str) -> list[str]:
    """The tokens between two spaces, or none if they may depend on what stands beside them."""
    pieces = word.removesuffix(",").split("-") if _PLAIN_WORD.fullmatch(word) else []
    return [] if any(REWRITTEN_WORD.match(piece) or numeral(piece) for piece in pieces) else pieces


@lru_cache(maxsize=200_000)
def norm_of_plain_word(word: str) -> str:
    return " ".join(map(_lemma, plain_tokens(word)))


def _lemma(word: str) -> str:
    return analyse(word.lower()).lemma if is_inflected(word) else word.lower()


@lru_cache(maxsize=1024)
def tokens(text: str) -> tuple[Token, ...]:
    text, end = tidy(text), 0
    words: list[Token] = []
    for match in WORD_OR_SIGN.finditer(text):
        word = match[0]
        if word == "-" and not _is_minus(text, match.start(), words, end):
            continue
        if word[0] == "'" and not _is_prime(text, match, words, end):
            continue
        gap = text[end : match.start()]
        words.append(Token(word if word.isascii() else mend(word), gap))
        end = match.end()
    return tuple([_arabic(words, at) if len(t.text) < 8 else t for at, t in enumerate(words)])


def _is_minus(text: str, at: int, before: list[Token], end: int) -> bool:
    """As in `CD4- cells`, `CD25-Foxp3+`, `Rh(-)` and `-5`, but not `non-` or `pre- and post-`."""
    left, right = text[max(at - 1, 0) : at], text[at + 1 : at + 2]
    if end < at or not before or not before[-1].text[-1].isalnum():
        alone = (left, right) in (("(", ")"), (" ", ""))
        return alone or (left in ("", " ", "^", "=") and right.isdigit() and not _in_range(before))
    word = before[-1].text
    if right.isalnum():
        numbered = word[0].isalpha() and (word[-1].isdigit() or word == "Lin")
        signed = _SIGNED_LATER.match(text, at + 1)
        return numbered and right.isupper() and signed is not None
    if right not in ("", " ", ")", ",", "/", ";") or _SUSPENDED.match(text, at + 1):
        return False
    if word.isdigit():
        return len(before) > 1 and before[-2].text[0].isupper() and right != ","
    short = len(word) <= 3 and word.isascii() and word.lower() not in _PREFIXES
    return short or any(c.isdigit() for c in word) or has_several_capitals(word)


def _in_range(before: list[Token]) -> bool:
    """The hyphen is no minus in a range, `5 -10`, or in a mistyped name, `IL -6`."""
    return bool(before) and (before[-1].text[-1].isdigit() or before[-1].text.isupper())


def _is_prime(text: str, match: re.Match[str], before: list[Token], end: int) -> bool:
    """As in `5'-UTR` and `N,N'-`, but not `O'Brien`."""
    if not before or end < match.start():
        return False
    word, following = before[-1].text, text[match.end() : match.end() + 1]
    return word[-1].isdigit() or (len(word) <= 2 and word.isalpha() and not following.isalpha())


@lru_cache(maxsize=50_000)
def numeral(word: str) -> tuple[str, str] | None:
    """The number and the suffix, if a word can be read as a Roman numeral."""
    match = _NUMERAL.fullmatch(word.translate(_NUMERAL_TWINS).lower())
    return (_ROMAN[match[1]], match[2] or "") if match and match[1] in _ROMAN else None


def is_labelled(words: Sequence[Token], at: int) -> bool:
    return any(LABEL.match(token.text) for token in words[max(at - 1, 0) : at + 2])


def label_number(word: str, neighbours: Iterable[str]) -> str | None:
    """A Roman numeral in digits, if it stands beside a label such as `type`."""
    reading = numeral(word)
    return "".join(reading) if reading and any(map(LABEL.match, neighbours)) else None


def _arabic(words: list[Token], at: int) -> Token:
    """Rewrite a certain Roman numeral in digits. `X` may be a letter, and `IV` a route."""
    token = words[at]
    if not (reading := numeral(token.text)):
        return token
    number, suffix = reading
    is_last = 0 < at == len(words) - 1
    if number == "10":
        certain = False
    elif is_labelled(words, at) or (int(number) % 5 in (2, 3) and token.text[:-1].isupper()):
        certain = True
    elif suffix:
        certain = is_last and token.text[0].isupper() and not token.text[-1].isupper()
    else:
        certain = int(number) % 5 in (2, 3) or (is_last and number not in ("4", "5"))
    return token._replace(text=number + suffix) if certain else token
