"""The lexicon's entries, and the trigrams by which names and words are found.

Linking reads both from the name table. The sparse collections `SPELLINGS` and `LEXICON` hold them
too, for linkers of version 0.2. A name has the same id in `SPELLINGS` as in its group's collection.
"""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from linker.index.schema import FILTER_FIELDS, point_id
from linker.store import Sparse
from linker.text import headword, trigrams, words_of

SPELLINGS = "spellings1"
LEXICON = "lexicon1"
LEXICAL_INDEXES: dict[str, dict[str, bool]] = {
    SPELLINGS: dict.fromkeys(("langs", *FILTER_FIELDS), False),
    LEXICON: {},
}
"""Each sparse collection's payload indexes."""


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


def entry_id(word: str) -> int:
    return point_id(LEXICON, headword(word), "")


def spelling_trigrams(group: str, norm: str) -> Sequence[int]:
    """The distinct trigrams of a name or a word."""
    words = words_of(norm) or [norm]
    return list(set().union(*[_dimensions(group, word) for word in words]))


def spelling_vector(group: str, norm: str) -> Sparse:
    indices = sorted(spelling_trigrams(group, norm))
    return Sparse(indices, [len(indices) ** -0.5] * len(indices))


def spelling_query(group: str, words: Iterable[tuple[str, float]]) -> Sparse:
    """Each trigram counts as much as the heaviest of the words that have it."""
    weights: dict[int, float] = {}
    for word, weight in sorted(words, key=lambda pair: pair[1]):
        weights |= dict.fromkeys(_dimensions(group, word), weight)
    return Sparse(list(weights), list(weights.values()))


@lru_cache(maxsize=200_000)
def _dimensions(group: str, word: str) -> tuple[int, ...]:
    """Each group has its own, so a search reads only that group's names and needs no filter."""
    return tuple(zlib.crc32(f"{group}{trigram}".encode()) for trigram in trigrams(word))
