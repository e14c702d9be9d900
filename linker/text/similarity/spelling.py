"""Words and their character trigrams, in one alphabet for both scripts.

Indexes store what these functions give, so a change needs new versions of the collections in
`index/lexical.py`.
"""

import re
from functools import lru_cache

from linker.text import english, russian
from linker.text.normalise.sounds import sounds
from linker.text.script import language

MOST_WORDS = 32
_ENGLISH_ENDING = re.compile("(?<=....)(?:ie|is|[ey])$")
_RUSSIAN_ENDING = re.compile("(?<=....)[аеиоуыэюяйь]{1,2}$")
_SUFFIX = re.compile(
    "(?:(?:[ое]ва|[иы]ва|[аеияу])(?:л[аои]?|ть|ет|ют)|[иеяу]т)(?:с[яь])?"  # verbs
    "|(?:е?н?н|[ое]в|ск|ическ|[ае]льн|лив|ист)(?:ый|ий|ой|о|ость)|ость|[аея]ние"
    "|ик[аеу]?|[ие]к|ка|ичка|ушка"  # diminutives
)
_NOUN_ENDINGS = ("", "ь", "а", "ение", "ный")
_WORD = re.compile(r"[^\W_]{1,64}")
# Russian spells loan words phonetically: `джи` for `gi`, `ция` for `tion`, and no silent `e`.
_BY_EAR = re.compile(r"dg|j|tion|sion|eu|(?<=...[^aeiou])e$")
_AS_HEARD = {"dg": "g", "j": "g", "tion": "kia", "sion": "sia", "eu": "ei", "e": ""}
_ROMANISED = str.maketrans(
    dict(zip("абвгдезийклмнопрстуфцыэ", "abvgdeziiklmnoprstufcye", strict=True))
    | {"ж": "zh", "х": "ch", "ч": "ch", "ш": "sh", "щ": "sch", "ю": "u", "я": "a", "ь": "", "ъ": ""}
)


def words_of(norm: str) -> list[str]:
    """The words of a normal form, up to `MOST_WORDS`."""
    return _WORD.findall(norm)[:MOST_WORDS]


@lru_cache(maxsize=200_000)
def headword(word: str) -> str:
    """The form under which the lexicon lists a word, which is its stem."""
    if word and language(word) == "ENG":
        return _ENGLISH_ENDING.sub("", english.forms(word)[0])
    return _RUSSIAN_ENDING.sub("", word)


@lru_cache(maxsize=200_000)
def trigrams(word: str) -> tuple[str, ...]:
    """The distinct trigrams of a word's sounds, with its two ends marked."""
    padded = f" {_heard(word)} "
    return tuple(dict.fromkeys(padded[at : at + 3] for at in range(len(padded) - 2)))


@lru_cache(maxsize=200_000)
def _heard(word: str) -> str:
    return _BY_EAR.sub(lambda found: _AS_HEARD[found[0]], sounds(word)) or word


def sound_likeness(one: str, other: str) -> float:
    """The share of two words' sounds that come in the same order. It is stricter than trigrams."""
    one, other = _heard(one), _heard(other)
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
    found = other.find(one[start : start + size])
    before = _matched_letters(one[:start], other[:found])
    return before + size + _matched_letters(one[start + size :], other[found + size :])


def splits(word: str) -> list[tuple[str, str]]:
    """The ways of cutting a word into a first part and a rest that could be a word itself."""
    return [(word[:at], word[at:]) for at in range(2, min(len(word) - 3, 14))]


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
