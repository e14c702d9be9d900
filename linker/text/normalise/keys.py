"""Version 2's loose keys. They only find names; `meaning.same_meaning` says which ones match."""

import re
from functools import lru_cache
from itertools import islice, product

from linker.text import russian
from linker.text.normalise import tokens
from linker.text.normalise.medical_v1 import is_inflected
from linker.text.normalise.sounds import sound_key
from linker.text.normalise.terms import Kind, Term, terms

JOINED_MARK = "="
"""Starts a key that ignores where words are split."""

_MOST_KEYS = 12
_ENDING = re.compile(r"(?<=...)[aeiouys]{1,4}$")
_UNSTEADY = re.compile("[aeiouysаеиоуыэюяйьъ]+")
_SHORTEST_SKELETON = 6


def name_keys(text: str) -> tuple[str, ...]:
    return _keys(text, is_name=True)


def mention_keys(text: str) -> tuple[str, ...]:
    return _keys(text, is_name=False)


def _keys(text: str, is_name: bool) -> tuple[str, ...]:
    """Signs and order are left out, so a name that differs only in those is found and refused."""
    words = [t for t in terms(text, is_name) if t.kind != Kind.SIGN and t.text != "of"]
    stems = [tuple(dict.fromkeys(map(_stem, term.forms))) for term in words]
    bags = (" ".join(sorted(choice)) for choice in islice(product(*stems), _MOST_KEYS))
    sound = sound_key(tokens.norm(text))
    return tuple(dict.fromkeys(key for key in (*bags, _joined(words), sound) if key))


@lru_cache(maxsize=300_000)
def _stem(form: str) -> str:
    return _ENDING.sub("", form) if form.isascii() else russian.stem(form)


def _joined(words: list[Term]) -> str | None:
    """Vowels and a plural's s may change where words are joined, so a long key goes without."""
    whole = "".join(russian.stem(t.text) if is_inflected(t.text) else t.forms[0] for t in words)
    skeleton = _UNSTEADY.sub("", whole)
    key = skeleton if len(skeleton) >= _SHORTEST_SKELETON else _stem(whole)
    return JOINED_MARK + key if key else None
