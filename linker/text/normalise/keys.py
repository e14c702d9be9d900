"""Version 2's loose keys. They only find names; `meaning.same_meaning` says which ones match."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice, product
from typing import NamedTuple

from linker.text import russian
from linker.text.normalise import tokens
from linker.text.normalise.medical_v1 import is_inflected
from linker.text.normalise.sounds import consonants, key_of_consonants
from linker.text.normalise.terms import Kind, Term, plain_terms, terms

JOINED_MARK = "="
"""Starts a key that ignores where words are split."""

_MOST_KEYS = 12
_ENDING = re.compile(r"(?<=...)[aeiouys]{1,4}$")
_VOWELS_AND_S = str.maketrans("", "", "aeiouysаеиоуыэюяйьъ")
_SHORTEST_SKELETON = 6
_ORDINARY_RUSSIAN = re.compile(
    "(?!перв|втор|трет|четв|пят|положит|отрицат|позитив|негатив|минус|процент|альфа|гамма|дельта"
    "|омега|каппа|лямбда|неуточн)[а-яё]{5,}",
    re.IGNORECASE,
)
"""A word that stands for no number, sign or letter."""


class _Words(NamedTuple):
    """What some words add to the keys: one of each word's `stems`, and a part of the other two."""

    stems: list[tuple[str, ...]]
    joined: str
    consonants: list[str]


def name_keys(text: str) -> tuple[str, ...]:
    return _keys(text, is_name=True)


def mention_keys(text: str) -> tuple[str, ...]:
    return _keys(text, is_name=False)


def _keys(text: str, is_name: bool) -> tuple[str, ...]:
    """Keys ignore signs and word order, so that ranking can penalise a name that differs so."""
    stems: list[tuple[str, ...]] = []
    joined, heard = "", list[str]()
    for word in text.split():
        if (plain := _plain_word(word, is_name)) is None:
            stems, joined, heard = _words(terms(text, is_name), tokens.norm(text))
            break
        stems += plain.stems
        joined += plain.joined
        heard += plain.consonants
    keys = [" ".join(sorted(choice)) for choice in islice(product(*stems), _MOST_KEYS)]
    return tuple(dict.fromkeys(filter(None, (*keys, joined_key(joined), key_of_consonants(heard)))))


class KeyParts(NamedTuple):
    """What a word of running text likeliest adds to the two kinds of key."""

    stem: str
    joined: str
    skeleton: str


@lru_cache(maxsize=200_000)
def key_parts(word: str) -> KeyParts:
    if _ORDINARY_RUSSIAN.fullmatch(word):
        # Lemmatising every word of a note would take longer than all the rest of finding mentions.
        stem = joined = russian.stem(word.lower().replace("ё", "е"))
    else:
        own = _plain_word(word, False) or _words(terms(word), "")
        stem, joined = " ".join(stems[0] for stems in own.stems), own.joined
    return KeyParts(stem, joined, joined.translate(_VOWELS_AND_S))


@lru_cache(maxsize=200_000)
def _plain_word(word: str, is_name: bool) -> _Words | None:
    found = plain_terms(word, is_name)
    return _words(found, tokens.norm_of_plain_word(word)) if found else None


def _words(found: Iterable[Term], norm: str) -> _Words:
    words = [term for term in found if term.kind != Kind.SIGN and term.text != "of"]
    return _Words(
        [tuple(dict.fromkeys(map(_stem, term.forms))) for term in words],
        "".join([russian.stem(t.text) if is_inflected(t.text) else t.forms[0] for t in words]),
        consonants(norm),
    )


@lru_cache(maxsize=300_000)
def _stem(form: str) -> str:
    return _ENDING.sub("", form) if form.isascii() else russian.stem(form)


def joined_key(whole: str, skeleton: str | None = None) -> str:
    """The words as one string. A long one drops its vowels and `s`, which joining may change."""
    skeleton = skeleton or whole.translate(_VOWELS_AND_S)
    key = skeleton if len(skeleton) >= _SHORTEST_SKELETON else _stem(whole)
    return key and JOINED_MARK + key
