"""What ranking needs to know of everyday words. No index depends on it."""

import re
from functools import cache, lru_cache
from importlib.resources import files

FUNCTION_WORDS = frozenset(
    """
    a about after all am an and any are as at be been being but by can could did do does for from
    get got had has have having he her him his how i if in into is it its just like me my of on or
    our she so some than that the their them then there they this to too very was we were what when
    which while will would you your nos unspecified
    а бы был была были было быть в весь во вот все всё да для до его ее если еще же за и из или их к
    как ко который ли меня мне мой на над нас наш но о об он она они от очень по при про свой себе
    себя совсем так такой там то только у уже что чтобы это этот я неуточненный
    """.split()  # noqa: SIM905
)
"""They say little about which concept is meant."""

_SUFFIXES = re.compile(
    r"(?<=[a-z]{4})(?:ing|i?ed|i?ness|i?ly|ful|ety|i?ous|ity|ab(?:le|ility)|(?:at)?i(?:on|ve)"
    r"|ate|ment|[ae]n(?:t|ce|cy)|tic|ic(?:al)?|i?al|a[rc]|ism|s?is|ia|[aeys]|u[sm]){1,3}$"
)


@lru_cache(maxsize=200_000)
def family(word: str) -> str:
    """What is left of an English word without its suffixes: `dizzy` and `dizziness` share it."""
    return _SUFFIXES.sub("", word)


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
