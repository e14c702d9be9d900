"""Telling Cyrillic from Latin, and mending words typed in both."""

import re

LANGUAGES = ("ENG", "RUS")
CYRILLIC = re.compile("[\u0400-\u04ff]")
_LATIN = re.compile("[A-Za-z]")
_LATIN_TWINS, _CYRILLIC_TWINS = "ABCEHIKMOPTXYacekopxy", "АВСЕНІКМОРТХУасекорху"
_TO_LATIN = str.maketrans(_CYRILLIC_TWINS, _LATIN_TWINS)
_TO_CYRILLIC = str.maketrans(_LATIN_TWINS.replace("I", ""), _CYRILLIC_TWINS.replace("І", ""))


def language(text: str) -> str:
    """RUS for text with a Cyrillic letter, else ENG."""
    return "RUS" if CYRILLIC.search(text) else "ENG"


def to_latin(word: str) -> str:
    """The word in look-alike Latin letters if all of it has them, else unchanged."""
    latin = word.translate(_TO_LATIN)
    return word if CYRILLIC.search(latin) else latin


def mend(word: str) -> str:
    """Put a word of two scripts into the one that can spell all of it: `cердца`, `СD4`."""
    if not (_LATIN.search(word) and CYRILLIC.search(word)):
        return word
    latin, cyrillic = to_latin(word), word.translate(_TO_CYRILLIC)
    if _LATIN.search(cyrillic):
        return latin
    mostly_cyrillic = len(CYRILLIC.findall(word)) > len(_LATIN.findall(word))
    return cyrillic if latin == word or mostly_cyrillic else latin
