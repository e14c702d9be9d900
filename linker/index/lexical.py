"""The lexicon's entries, and the trigrams by which names and words are found."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from linker.text.stored.spelling import trigrams
from linker.text.stored.splitters import words_of

LEXICON = "lexicon2"
"""The artifact that holds the entries, with the version of its columns."""


class Sparse(NamedTuple):
    """The hashes of trigrams, and their weights."""

    indices: list[int]
    values: list[float]


@dataclass(frozen=True, slots=True)
class Entry:
    """A word of the release's names in its commonest form, or a word part such as `противо-`.

    `concepts` counts those that use it, rounded down to a power of two. `english` holds its
    translations with their probabilities, likeliest first. `learned_from` names the annotated
    document behind each translation that has no other source, so that a fit can hide it.
    An English word has `synonyms` instead, each with how often it stands in for the word.
    """

    word: str
    concepts: int = 0
    english: dict[str, float] = field(default_factory=dict)
    learned_from: dict[str, str] = field(default_factory=dict)
    synonyms: dict[str, float] = field(default_factory=dict)


def spelling_trigrams(group: str, norm: str) -> Sequence[int]:
    """The distinct trigrams of a name or a word."""
    words = words_of(norm) or [norm]
    return list(set().union(*[_trigram_hashes(group, word) for word in words]))


def spelling_query(group: str, words: Iterable[tuple[str, float]]) -> Sparse:
    """Each trigram counts as much as the heaviest of the words that have it."""
    weights: dict[int, float] = {}
    for word, weight in sorted(words, key=lambda pair: pair[1]):
        weights |= dict.fromkeys(_trigram_hashes(group, word), weight)
    return Sparse(list(weights), list(weights.values()))


def trigram_hash(group: str, trigram: str) -> int:
    """It depends on the group, so a search reads only that group's names and needs no filter."""
    return zlib.crc32(f"{group}{trigram}".encode())


@lru_cache(maxsize=200_000)
def _trigram_hashes(group: str, word: str) -> tuple[int, ...]:
    return tuple(trigram_hash(group, trigram) for trigram in trigrams(word))
