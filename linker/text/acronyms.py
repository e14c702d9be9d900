"""The tests for an acronym that may change, from the strictest to the most lenient.

`linker.text.stored.acronyms` has those that stored forms depend on.
"""

import re

from linker.text.stored.acronyms import has_several_capitals

_LONGEST_ACRONYM = 5
_LONGEST_DEFINED = 12

RUSSIAN_ACRONYM = re.compile(r"\b[А-Я]{3,5}\b")
"""Finds those that the list of shortenings may spell out."""


def is_plain_acronym(text: str) -> bool:
    """Two to five letters, all of them capitals: `COPD`, but not `CD4` or `mRNA`."""
    return 1 < len(text) <= _LONGEST_ACRONYM and text.isupper() and text.isalpha()


def is_mixed_acronym(text: str) -> bool:
    """Up to five characters of any kind, with two capitals or more: also `CD4` and `mRNA`."""
    return len(text) <= _LONGEST_ACRONYM and has_several_capitals(text)


def is_case_sensitive(name: str) -> bool:
    """Whether a name is so short that only its case tells it from a word: `WAS`, `pH`, `Na`."""
    has_inner_capital = name[1:] != name[1:].lower()
    return len(name) < 3 or (len(name) <= _LONGEST_ACRONYM and has_inner_capital)


def may_be_defined(text: str) -> bool:
    """Whether a document could define it as a short form: also `Hb`, `HOMA-IR` and `LDL C`."""
    capitals = sum(map(str.isupper, text))
    return (
        2 <= len(text) <= _LONGEST_DEFINED
        and text.count(" ") <= 1
        and text[0].isalnum()
        and (capitals >= 2 or (capitals == 1 and len(text) <= 3))
    )
