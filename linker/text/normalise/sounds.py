"""One alphabet for both scripts: the sounds that Greek and Latin loan words keep in each."""

import re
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
_LETTER = itemgetter(1)  # quicker than a template
_STEM_LENGTH = 5
_SHORTEST_SOUND_KEY = 4

SOUND_MARK = "~"
"""Starts a key that only suggests a candidate, and is no match."""


def sound_key(norm: str) -> str | None:
    """The first consonants of each word, which a loan word keeps in both languages."""
    words = _VOWELS.sub("", sounds(norm)).split()
    key = " ".join(sorted([word[:_STEM_LENGTH] if word.isalpha() else word for word in words]))
    return SOUND_MARK + key if len(key) >= _SHORTEST_SOUND_KEY else None


def sounds(norm: str) -> str:
    for spelling, sound in _ENGLISH_SOUNDS.items():
        norm = norm.replace(spelling, sound)
    return _DOUBLED.sub(_LETTER, norm if norm.isascii() else norm.translate(_RUSSIAN_SOUNDS))
