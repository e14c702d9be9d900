"""A word's character trigrams, in one alphabet for both scripts, and its possible parts."""

import re
from functools import lru_cache

from linker.text.stored.sounds import sounds

# Russian spells loan words phonetically: `джи` for `gi`, `ция` for `tion`, and no silent `e`.
_BY_EAR = re.compile(r"dg|j|tion|sion|eu|(?<=...[^aeiou])e$")
_AS_HEARD = {"dg": "g", "j": "g", "tion": "kia", "sion": "sia", "eu": "ei", "e": ""}


@lru_cache(maxsize=200_000)
def trigrams(word: str) -> tuple[str, ...]:
    """The distinct trigrams of a word's sounds, with its two ends marked."""
    padded = f" {as_heard(word)} "
    return tuple(dict.fromkeys(padded[at : at + 3] for at in range(len(padded) - 2)))


@lru_cache(maxsize=200_000)
def as_heard(word: str) -> str:
    return _BY_EAR.sub(lambda letters: _AS_HEARD[letters[0]], sounds(word)) or word


def splits(word: str) -> list[tuple[str, str]]:
    """The ways of cutting a word into a first part and a rest that could be a word itself."""
    return [(word[:at], word[at:]) for at in range(2, min(len(word) - 3, 14))]
