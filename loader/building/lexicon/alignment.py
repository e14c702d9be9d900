"""Which words translate which, from pairs of names.

This is IBM model 1 in both directions, trained to agree (Liang, Taskar and Klein, 2006). Two things
suit it to a vocabulary, where most words occur once. Words that sound alike are favoured, and a
Russian name learns most from whichever of its concept's English names it fits best.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from linker.index.runs import Runs
from linker.types import Floats, Ints
from loader.building.staging.words import NumberLists

_ROUNDS = 5
_COGNATE_BOOST = 30.0
_UNALIGNED = 0.003
"""The score that a word's partner must beat to be likelier than no partner."""
_UNSEEN_USES = 0.2
_LEAST_PROBABILITY = 0.05
_LINKS_AT_ONCE = 100_000


class NamePairs(NamedTuple):
    """The words of a Russian name and of an English name of its concept, row by row.

    `name` numbers the Russian names, and `document` the documents that they come from.
    """

    russian: NumberLists
    english: NumberLists
    name: Ints
    document: NDArray[np.int32]


class Translation(NamedTuple):
    """`document` is the one that is its only evidence, or else -1."""

    russian: int
    english: int
    probability: float
    document: int


def translations(pairs: NamePairs, keys: NumberLists) -> Iterator[Translation]:
    """`keys` holds what `keys_of_word` gives for each word.

    A cell is one Russian word against one English word, in one pair of names.
    """
    if not len(name := pairs.name):
        return
    rows, columns = (side.runs.sizes.astype(np.int32) for side in (pairs.russian, pairs.english))
    pair, row, column = _cells(rows, columns)
    russian, english = pairs.russian.items, pairs.english.items
    links, link = np.unique(
        russian[row] * np.int64(len(keys)) + english[column], return_inverse=True
    )
    source, target = np.divmod(links, len(keys))
    parts = (slice(at, at + _LINKS_AT_ONCE) for at in range(0, len(links), _LINKS_AT_ONCE))
    alike = np.concatenate([_likeness(keys.take(source[p]), keys.take(target[p])) for p in parts])
    prior = 1 + _COGNATE_BOOST * alike**2
    share = 1 / np.bincount(name)[name]
    counts = np.bincount(link, share[pair] / np.maximum(rows, columns)[pair])
    for _ in range(_ROUNDS):
        score = (prior * counts**2 / (_sums(source, counts) * _sums(target, counts) + 1e-9))[link]
        aligned = score**2 / (
            (_sums(row, score) + _UNALIGNED) * (_sums(column, score) + _UNALIGNED)
        )
        fit = (np.bincount(pair, aligned) / np.maximum(rows, columns)) ** 3 + 1e-9
        share = fit / _sums(name, fit)
        counts = np.bincount(link, aligned * share[pair])
    uses = np.bincount(russian, np.repeat(share, rows))
    probability = counts / (uses[source] + _UNSEEN_USES)
    results = source, target, probability, _sole_value(link, pairs.document[pair], len(links))
    likely = probability >= _LEAST_PROBABILITY
    yield from map(Translation, *(values[likely].tolist() for values in results))


def _likeness(ones: NumberLists, others: NumberLists) -> Floats:
    """The Dice share of two words' trigrams, which follow the first of each word's keys."""
    sides = ((s.runs.owner << 32 | s.items)[s.runs.place > 0] for s in (ones, others))
    both = np.sort(np.concatenate([*sides]))
    shared = Runs.of(both[1:][both[1:] == both[:-1]] >> 32, len(ones)).sizes
    return 2 * shared / (ones.runs.sizes + others.runs.sizes - 2)


def _cells(rows: NDArray[Any], columns: NDArray[Any]) -> tuple[NDArray[np.int32], ...]:
    """Each cell's pair, and the places of its two words among all Russian and all English ones."""

    def starts(sizes: NDArray[Any]) -> NDArray[np.int32]:
        return np.asarray(np.cumsum(sizes) - sizes, np.int32)[pair]

    pair = np.repeat(np.arange(len(rows), dtype=np.int32), rows * columns)
    place = np.arange(len(pair), dtype=np.int32) - starts(rows * columns)
    row, column = np.divmod(place, columns[pair])
    return pair, starts(rows) + row, starts(columns) + column


def _sums(owner: NDArray[Any], values: NDArray[Any]) -> NDArray[Any]:
    """For each value, the sum of all that have its owner."""
    return np.take(np.bincount(owner, values), owner)


def _sole_value(owner: NDArray[Any], values: NDArray[Any], count: int) -> NDArray[Any]:
    """For each owner, the value that all of its rows have, or -1."""
    some = np.zeros(count, values.dtype)
    some[owner] = values
    some[owner[some[owner] != values]] = -1
    return some
