"""The loose keys of look-up. They only find names; `same_meaning` says which ones match."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice, product
from typing import NamedTuple

from linker.text.stored.lexemes import Kind, Lexeme, lexemes, plain_lexemes
from linker.text.stored.russian import is_inflected
from linker.text.stored.sounds import consonants, sound_key
from linker.text.stored.stems import key_stem, without_case_endings
from linker.text.stored.tokens import norm, norm_of_plain_word

JOINED_MARK = "="
"""Starts a key that ignores where words are split."""

_MOST_KEYS = 12
_VOWELS_AND_S = str.maketrans("", "", "aeiouysаеиоуыэюяйьъ")
_SHORTEST_SKELETON = 6
_ORDINARY_RUSSIAN = re.compile(
    "(?!перв|втор|трет|четв|пят|положит|отрицат|позитив|негатив|минус|процент|альфа|гамма|дельта"
    "|омега|каппа|лямбда|неуточн)[а-яё]{5,}",
    re.IGNORECASE,
)
"""A word that stands for no number, sign or letter."""


class _Contribution(NamedTuple):
    """What some words add to the three kinds of key. A key takes one of each word's `stems`."""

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
            stems, joined, heard = _contribution(lexemes(text, is_name), norm(text))
            break
        stems += plain.stems
        joined += plain.joined
        heard += plain.consonants
    keys = [" ".join(sorted(choice)) for choice in islice(product(*stems), _MOST_KEYS)]
    return tuple(dict.fromkeys(filter(None, (*keys, joined_key(joined), sound_key(heard)))))


class KeyParts(NamedTuple):
    """What a word of running text adds to the two kinds of key, in its likeliest reading."""

    stem: str
    joined: str
    skeleton: str


@lru_cache(maxsize=200_000)
def key_parts(word: str) -> KeyParts:
    if _ORDINARY_RUSSIAN.fullmatch(word):
        # Lemmatising every word of a note would take longer than all the rest of finding mentions.
        stem = joined = without_case_endings(word.lower().replace("ё", "е"))
    else:
        parts = _plain_word(word, False) or _contribution(lexemes(word), "")
        stem, joined = " ".join(stems[0] for stems in parts.stems), parts.joined
    return KeyParts(stem, joined, joined.translate(_VOWELS_AND_S))


@lru_cache(maxsize=200_000)
def _plain_word(word: str, is_name: bool) -> _Contribution | None:
    sequence = plain_lexemes(word, is_name)
    return _contribution(sequence, norm_of_plain_word(word)) if sequence else None


def _contribution(sequence: Iterable[Lexeme], normal_form: str) -> _Contribution:
    words = [word for word in sequence if word.kind != Kind.SIGN and word.text != "of"]
    pieces = [without_case_endings(w.text) if is_inflected(w.text) else w.forms[0] for w in words]
    stems = [tuple(dict.fromkeys(map(key_stem, word.forms))) for word in words]
    return _Contribution(stems, "".join(pieces), consonants(normal_form))


def joined_key(whole: str, skeleton: str | None = None) -> str:
    """The words as one string. A long one drops its vowels and `s`, which joining may change."""
    skeleton = skeleton or whole.translate(_VOWELS_AND_S)
    key = skeleton if len(skeleton) >= _SHORTEST_SKELETON else key_stem(whole)
    return key and JOINED_MARK + key
