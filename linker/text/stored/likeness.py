"""How alike two normal forms look, across scripts too: `ламотриджин` resembles `lamotrigine`."""

import hashlib
import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from linker.text.stored.sounds import sounds
from linker.types import Floats, Ints

_MARKS = re.compile(r"\d+|\b[a-z]$")
_STEM_LENGTH = 5
_PAIRS_AT_ONCE = 20_000


def fingerprint(text: str) -> str:
    """A short stable hash, stored where the text itself need not be."""
    return hashlib.blake2b(text.encode(), digest_size=6).hexdigest()


def trigram_overlap(lefts: Sequence[str], rights: Sequence[str], left: Ints, right: Ints) -> Floats:
    """For each pair of a row in `lefts` and a row in `rights`, the Dice share of their trigrams."""
    owners, trigrams, kinds = _trigrams([*lefts, *rights])
    sizes = np.bincount(owners, minlength=len(lefts) + len(rights))
    starts, right = np.cumsum(sizes) - sizes, right + len(lefts)
    in_lefts = np.append((owners * kinds + trigrams)[owners < len(lefts)], np.iinfo(np.int64).max)
    shared = np.empty(len(left))
    for at in range(0, len(left), _PAIRS_AT_ONCE):
        part = slice(at, at + _PAIRS_AT_ONCE)
        counts = sizes[right[part]]
        pair = np.repeat(np.arange(len(counts)), counts)
        rows = np.arange(len(pair)) + (starts[right[part]] - np.cumsum(counts) + counts)[pair]
        wanted = left[part][pair] * kinds + trigrams[rows]
        is_shared = in_lefts[np.searchsorted(in_lefts, wanted)] == wanted
        shared[part] = np.bincount(pair, is_shared, len(counts))
    dice: Floats = 2 * shared / np.maximum(sizes[left] + sizes[right], 1)
    return dice


def _trigrams(norms: Sequence[str]) -> tuple[Ints, Ints, int]:
    """Each text's distinct trigrams as sorted (row, trigram id) columns, and the count of ids."""
    padded = [f" {sounds(norm)} " for norm in norms]
    letters = np.frombuffer("".join(padded).encode("utf-32-le"), np.uint32).astype(np.int64)
    owner = np.repeat(np.arange(len(padded)), [len(text) for text in padded])
    whole = owner[:-2] == owner[2:]
    packed = (letters[:-2] << 42 | letters[1:-1] << 21 | letters[2:])[whole]
    kinds, numbers = np.unique(packed, return_inverse=True)
    count = max(len(kinds), 1)
    pairs = np.sort(owner[:-2][whole] * count + numbers)
    owners, trigrams = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], count)
    return owners, trigrams, count


def word_overlap(mention: str, name: str) -> tuple[float, float, bool]:
    """The shares of the mention's and of the name's stems in common, and whether marks differ.

    Marks are numbers and a lone last letter, which tell `type 1` from `type 2`.
    """
    (stems, marks), (name_stems, name_marks) = _stems_and_marks(mention), _stems_and_marks(name)
    shared = len(stems & name_stems)
    return shared / len(stems), shared / len(name_stems), marks != name_marks


def marks(norm: str) -> frozenset[str]:
    return frozenset(_MARKS.findall(sounds(norm)))


@lru_cache(maxsize=50_000)
def _stems_and_marks(norm: str) -> tuple[frozenset[str], frozenset[str]]:
    stems = [word[:_STEM_LENGTH] for word in sounds(norm).split()]
    return frozenset(stems or [""]), marks(norm)
