"""English words that stand for each other, from names that differ in little else.

`kidney failure` and `renal failure` are one vote for `kidney` and `renal`. A concept has at most
one vote for a pair.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linker.index.runs import Runs
from linker.types import Floats, Ints
from loader.building.staging.words import NumberLists, distinct_owners

_MOST_NAMES = 12
_MOST_DIFFERENT = 2
_LEAST_SHARE = 0.04
_UNSEEN_USES = 2
_NAMES_AT_ONCE = 100_000
_NO_WORD = np.iinfo(np.int32).max


def synonyms(
    concepts: Ints, names: NumberLists, word_count: int
) -> Iterator[tuple[int, int, float]]:
    """Pairs of words both ways round, with the share of their uses in which they are exchanged.

    The names are short, and come by ascending concept.
    """
    if not len(names):
        return
    uses, pairs, votes = np.zeros(word_count, np.int64), [], []
    starts = np.unique(np.searchsorted(concepts, concepts[::_NAMES_AT_ONCE])).tolist()
    for start, end in pairwise([*starts, len(names)]):
        runs, bags = _bags(concepts[start:end], names.take(np.arange(start, end)))
        filled = bags != _NO_WORD
        uses += distinct_owners(runs.owner.repeat(filled.sum(axis=1)), bags[filled], word_count)
        pair, vote = _votes(runs, bags)
        pairs.append(pair)
        votes.append(vote)
    distinct, number = np.unique(np.concatenate(pairs), return_inverse=True)
    totals, (one, other) = np.bincount(number, np.concatenate(votes)), np.divmod(distinct, 1 << 32)
    shares = totals / (np.sqrt(uses[one] * uses[other]) + _UNSEEN_USES)
    kept = (totals > 1) & (shares >= _LEAST_SHARE)
    for a, b, share in zip(
        *(values[kept].tolist() for values in (one, other, shares)), strict=True
    ):
        yield from ((a, b, share), (b, a, share))


def _bags(concepts: Ints, names: NumberLists) -> tuple[Runs, NDArray[np.int32]]:
    """The smallest distinct sets of words of each concept that has several, as padded rows."""
    bags = np.full((len(names), names.runs.sizes.max()), _NO_WORD, np.int32)
    bags[names.runs.owner, names.runs.place] = names.items
    bags.sort()
    bags[:, 1:][bags[:, 1:] == bags[:, :-1]] = _NO_WORD
    bags.sort()
    order = np.lexsort((*bags.T[::-1], (bags != _NO_WORD).sum(axis=1), concepts))
    concepts, bags, new = concepts[order], bags[order], np.ones(len(bags), bool)
    new[1:] = (concepts[1:] != concepts[:-1]) | (bags[1:] != bags[:-1]).any(axis=1)
    runs = Runs.of_equal(concepts[new])
    kept = (runs.place < _MOST_NAMES) & (runs.sizes[runs.owner] > 1)
    return Runs.of_equal(runs.owner[kept]), bags[new][kept]


def _votes(concepts: Runs, bags: NDArray[np.int32]) -> tuple[Ints, Floats]:
    """Each concept's best vote for each pair of words, the pair as two halves of one number."""
    later = Runs(concepts.sizes[concepts.owner] - concepts.place - 1)
    one, other = bags[later.owner], bags[later.owner + later.place + 1]
    equal = one[:, :, None] == other[:, None, :]
    ours, theirs = (one != _NO_WORD) & ~equal.any(axis=2), (other != _NO_WORD) & ~equal.any(axis=1)
    size, different = (other != _NO_WORD).sum(axis=1), theirs.sum(axis=1)
    close = np.flatnonzero((different <= _MOST_DIFFERENT) & ((different < size) | (size == 1)))
    row, left, right = np.nonzero(ours[close, :, None] & theirs[close, None, :])
    row = close[row]
    a, b = one[row, left].astype(np.int64), other[row, right].astype(np.int64)
    pair, concept = np.minimum(a, b) << 32 | np.maximum(a, b), concepts.owner[later.owner[row]]
    vote = 1 / (ours[row].sum(axis=1) * different[row])
    order = np.lexsort((-vote, pair, concept))
    pair, concept, vote = pair[order], concept[order], vote[order]
    best: NDArray[Any] = np.ones(len(pair), bool)
    best[1:] = (pair[1:] != pair[:-1]) | (concept[1:] != concept[:-1])
    return pair[best], vote[best]
