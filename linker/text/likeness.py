"""How alike two normal forms look, across scripts too: `ламотриджин` resembles `lamotrigine`."""

import re
from functools import lru_cache
from typing import NamedTuple

# Both scripts are reduced to the sounds that Greek and Latin loan words keep in each.
_RUSSIAN_SOUNDS = str.maketrans(
    dict(zip("абвгдежзийклмнопрстуфхцчшщыэюя", "abvgdegsiiklmnoprstufkkcwwieua", strict=True))
    | {"ь": None, "ъ": None}
)
_ENGLISH_SOUNDS = {
    "ph": "f", "th": "t", "ch": "k", "rh": "r", "ae": "e", "oe": "e", "qu": "kv",
    "h": "g", "c": "k", "x": "ks", "y": "i", "z": "s",
}  # fmt: skip
_ENGLISH_SPELLING = re.compile("|".join(_ENGLISH_SOUNDS))
_DOUBLED = re.compile(r"([a-z])\1")
_STEM_LENGTH = 5


class Shape(NamedTuple):
    trigrams: frozenset[str]
    stems: frozenset[str]
    marks: frozenset[str]
    """Numbers and lone letters, which tell `type 1` from `type 2`."""


@lru_cache(maxsize=50_000)
def shape(norm: str) -> Shape:
    sounds = _ENGLISH_SPELLING.sub(lambda found: _ENGLISH_SOUNDS[found[0]], norm)
    sounds = _DOUBLED.sub(r"\1", sounds.translate(_RUSSIAN_SOUNDS))
    padded, words = f" {sounds} ", sounds.split()
    return Shape(
        frozenset([padded[i : i + 3] for i in range(len(padded) - 2)]),
        frozenset([word[:_STEM_LENGTH] for word in words] or [""]),
        frozenset(re.findall(r"\d+|\b[a-z]$", sounds)),
    )
