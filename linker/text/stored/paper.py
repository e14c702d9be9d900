"""The published normaliser, faults included, and its lower-case-only ablation."""

from functools import lru_cache

from linker.text.stored.russian import parses_of
from linker.text.stored.script import language


def lower(text: str) -> str:
    return text.lower().strip()


def norm(text: str) -> str:
    """Lower-case; in Russian text, replace each word by pymorphy3's first lemma."""
    text = lower(text)
    if language(text) != "RUS":
        return text
    return " ".join(map(_first_lemma, text.split()))


@lru_cache(maxsize=200_000)
def _first_lemma(word: str) -> str:
    parses = parses_of(word)
    return str(parses[0].normal_form) if parses else word
