"""One alphabet for both scripts: the sounds that Greek and Latin loan words keep in each."""

import re
from functools import lru_cache
from operator import itemgetter

_RUSSIAN_SOUNDS = str.maketrans(
    dict(zip("абвгдежзийклмнопрстуфхцчшщыэюя", "abvgdegsiiklmnoprstufkkcwwieua", strict=True))
    | {"ь": None, "ъ": None}
)
_ENGLISH_SOUNDS = {
    "ph": "f", "th": "t", "ch": "k", "rh": "r", "ae": "e", "oe": "e", "qu": "kv",
    "h": "g", "c": "k", "x": "ks", "y": "i", "z": "s",
}  # fmt: skip
_VOWELS = re.compile("[aeiou]+")
_DOUBLED = re.compile(r"([a-z])\1")
_LETTER = itemgetter(1)  # `sub` is quicker with this than with r"\1"
_STEM_LENGTH = 5
_SHORTEST_SOUND_KEY = 4

SOUND_MARK = "~"
"""Starts a key that only suggests a candidate, and is no match."""


def consonants(norm: str) -> list[str]:
    """The first consonants of each word, which a loan word keeps in both languages."""
    words = _VOWELS.sub("", sounds(norm)).split()
    return [word[:_STEM_LENGTH] if word.isalpha() else word for word in words]


def sound_key(words: list[str]) -> str | None:
    """From the `consonants` of a text's words. Too few of them give no key."""
    key = " ".join(sorted(words))
    return SOUND_MARK + key if len(key) >= _SHORTEST_SOUND_KEY else None


def sounds(norm: str) -> str:
    return " ".join(map(_sounds_of_word, norm.split(" ")))


@lru_cache(maxsize=200_000)
def _sounds_of_word(word: str) -> str:
    for spelling, sound in _ENGLISH_SOUNDS.items():
        word = word.replace(spelling, sound)
    return _DOUBLED.sub(_LETTER, word if word.isascii() else word.translate(_RUSSIAN_SOUNDS))
