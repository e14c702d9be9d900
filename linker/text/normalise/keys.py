"""Version 2's loose keys. They only find names; `meaning.same_meaning` says which ones match."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain, islice, product
from typing import NamedTuple

from linker.text import russian
from linker.text.normalise import tokens
from linker.text.normalise.medical_v1 import is_inflected
from linker.text.normalise.sounds import sound_key
from linker.text.normalise.terms import Kind, Term, plain_terms, terms

JOINED_MARK = "="
"""Starts a key that ignores where words are split."""

_MOST_KEYS = 12
_ENDING = re.compile(r"(?<=...)[aeiouys]{1,4}$")
_VOWELS_AND_S = re.compile("[aeiouysаеиоуыэюяйьъ]+")
_SHORTEST_SKELETON = 6


class _Word(NamedTuple):
    """What a term adds to the keys: one of its `stems` to each, and `joined` to the joined key."""

    stems: tuple[str, ...]
    joined: str


def name_keys(text: str) -> tuple[str, ...]:
    return _keys(text, is_name=True)


def mention_keys(text: str) -> tuple[str, ...]:
    return _keys(text, is_name=False)


def _keys(text: str, is_name: bool) -> tuple[str, ...]:
    """Keys ignore signs and word order, so that ranking can penalise a name that differs so."""
    plain = [_plain_words(word, is_name) for word in text.split()]
    words = _words(terms(text, is_name)) if None in plain else [*chain(*filter(None, plain))]
    choices = islice(product(*[word.stems for word in words]), _MOST_KEYS)
    keys = [" ".join(sorted(choice)) for choice in choices]
    keys += _joined("".join([word.joined for word in words])), sound_key(tokens.norm(text)) or ""
    return tuple(dict.fromkeys(filter(None, keys)))


@lru_cache(maxsize=200_000)
def _plain_words(word: str, is_name: bool) -> list[_Word] | None:
    found = plain_terms(word, is_name)
    return _words(found) if found else None


def _words(found: Iterable[Term]) -> list[_Word]:
    return [
        _Word(
            tuple(dict.fromkeys(map(_stem, term.forms))),
            russian.stem(term.text) if is_inflected(term.text) else term.forms[0],
        )
        for term in found
        if term.kind != Kind.SIGN and term.text != "of"
    ]


@lru_cache(maxsize=300_000)
def _stem(form: str) -> str:
    return _ENDING.sub("", form) if form.isascii() else russian.stem(form)


def _joined(whole: str) -> str:
    """The words as one string. A long one drops its vowels and `s`, which joining may change."""
    skeleton = _VOWELS_AND_S.sub("", whole)
    key = skeleton if len(skeleton) >= _SHORTEST_SKELETON else _stem(whole)
    return key and JOINED_MARK + key
