"""Ways to the English for a Russian word that the lexicon does not list."""

import re
from functools import cache, lru_cache
from importlib.resources import files

from linker.text.stored import russian
from linker.text.stored.spelling import as_heard

_SUFFIX = re.compile(
    "(?:(?:[ое]ва|[иы]ва|[аеияу])(?:л[аои]?|ть|ет|ют)|[иеяу]т)(?:с[яь])?"  # verbs
    "|(?:е?н?н|[ое]в|ск|ическ|[ае]льн|лив|ист)(?:ый|ий|ой|о|ость)|ость|[аея]ние"
    "|ик[аеу]?|[ие]к|ка|ичка|ушка"  # diminutives
)
_NOUN_ENDINGS = ("", "ь", "а", "ение", "ный")
_ROMANISED = str.maketrans(
    dict(zip("абвгдезийклмнопрстуфцыэ", "abvgdeziiklmnoprstufcye", strict=True))
    | {"ж": "zh", "х": "ch", "ч": "ch", "ш": "sh", "щ": "sch", "ю": "u", "я": "a", "ь": "", "ъ": ""}
)


def sound_likeness(one: str, other: str) -> float:
    """The share of two words' sounds that come in the same order. It is stricter than trigrams."""
    one, other = as_heard(one), as_heard(other)
    return 2 * _matched_letters(one, other) / (len(one) + len(other)) if one or other else 1.0


def _matched_letters(one: str, other: str) -> int:
    """Ratcliff and Obershelp's count, as difflib gives it but several times as fast.

    It takes the first of the longest common substrings, and repeats on each side of it.
    """
    start = size = 0
    for at in range(len(one) if other else 0):
        while at + size < len(one) and one[at : at + size + 1] in other:
            start, size = at, size + 1
    if not size:
        return 0
    other_start = other.find(one[start : start + size])
    before = _matched_letters(one[:start], other[:other_start])
    return before + size + _matched_letters(one[start + size :], other[other_start + size :])


def roots(word: str) -> list[str]:
    """Nouns that a Russian word may be made from, by its suffix. Most will not be words."""
    stems = (word[:at] for at in range(3, len(word)) if _SUFFIX.fullmatch(word, at))
    return [stem + ending for stem in stems for ending in _NOUN_ENDINGS]


def is_everyday(word: str) -> bool:
    """Whether the general dictionary of Russian has the word. Most drug names are absent."""
    return russian.analyse(word).known


def romanised(word: str) -> str:
    """A Russian word as its English cognate is likely to be spelt."""
    return word.replace("кс", "x").replace("дж", "g").translate(_ROMANISED)


@lru_cache(maxsize=200_000)
def lay_translations(word: str) -> tuple[str, ...]:
    """The English terms for a lay Russian word, from a list that a model wrote."""
    known = _lay_words()
    starts = (f"{word[:end]}*" for end in range(min(len(word), 20), 2, -1))
    return next((known[key] for key in (word, *starts) if key in known), ())


@cache
def _lay_words() -> dict[str, tuple[str, ...]]:
    lines = files(__package__).joinpath("lay_russian.txt").read_text("utf-8").splitlines()
    pairs = (line.split(": ") for line in lines if not line.startswith("#"))
    return {word: tuple(english.split(", ")) for words, english in pairs for word in words.split()}
