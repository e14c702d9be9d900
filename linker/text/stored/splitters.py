"""The ways of splitting a text into words that stored forms depend on.

`linker.text.splitters` has those that may change.
"""

import re

MOST_WORDS = 32

WORD_OR_SIGN = re.compile(r"[^\W_]+(?:(?<=\d)[.,]\d+)*|'+|[-+%<>≤≥±=↑↓→^~]|(?<=\d)[/:](?=\d)")
"""For normal forms and keys. It keeps decimals whole, and finds the signs that may have meaning."""

WORD_WITH_MARKS = re.compile(r"[^\W_](?:[^\W_]|[\u0300-\u036f\xad\u200b-\u200d\ufeff]){0,99}")
"""For the hashes of phrases. It keeps accents and invisible characters inside their word."""

_WORD_OF_NORM = re.compile(r"[^\W_]{1,64}")


def words_of(norm: str) -> list[str]:
    """For the lexicon and the search by spelling: a normal form's words, up to `MOST_WORDS`."""
    return _WORD_OF_NORM.findall(norm)[:MOST_WORDS]
