"""Training batches: pairs of synonyms, beside the concepts that the model confuses with them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from linker.text.stored.script import language
from linker.types import Vectors

_BATCHES_A_ROUND = 32
_CONFUSABLE = 4
_ACROSS_LANGUAGES = 0.5


@dataclass
class SynonymSet:
    cui: str
    names: list[str]
    weight: float
    annotated: bool


class Batch(NamedTuple):
    """Names 2i and 2i+1 are synonyms. `negative[i, j]` says that name j is wrong for name i."""

    names: list[str]
    negative: NDArray[np.bool_]


class Sampler:
    def __init__(
        self,
        concepts: Sequence[SynonymSet],
        owners: Mapping[str, set[str]],
        size: int,
        encode: Callable[[Sequence[str]], Vectors],
    ) -> None:
        self._concepts = concepts
        self._owners = owners
        self._size = size
        self._encode = encode
        weights = np.array([concept.weight for concept in concepts])
        self._shares = weights / weights.sum()
        self._vectors: LRUCache[str, NDArray[np.float16]] = LRUCache(200_000)

    def remember(self, batch_cuis: Sequence[str], vectors: Vectors) -> None:
        """Keep the vectors that a training step gave, so the next round need not encode them."""
        self._vectors.update(zip(batch_cuis, vectors.astype(np.float16), strict=False))

    def batches(self, rng: np.random.Generator) -> Iterator[tuple[list[str], Batch]]:
        """Endless batches, each with the CUIs of its pairs."""
        count = min(self._size * _BATCHES_A_ROUND, len(self._concepts))
        while True:
            drawn = rng.choice(len(self._concepts), count, replace=False, p=self._shares)
            order = self._confusable_together([self._concepts[i] for i in rng.permutation(drawn)])
            for start in range(0, max(count - self._size, 0) + 1, self._size):
                chosen = order[start : start + self._size]
                yield [concept.cui for concept in chosen], make_batch(chosen, self._owners, rng)

    def _confusable_together(self, concepts: Sequence[SynonymSet]) -> list[SynonymSet]:
        new = [concept for concept in concepts if concept.cui not in self._vectors]
        encoded = self._encode([concept.names[0] for concept in new])
        fresh = dict(zip((concept.cui for concept in new), encoded, strict=True))
        known = [fresh.get(concept.cui, self._vectors.get(concept.cui)) for concept in concepts]
        vectors = np.array(known, np.float32)
        free = np.ones(len(concepts), dtype=bool)
        order: list[int] = []
        for seed in range(len(concepts)):
            if free[seed]:
                closeness = np.where(free, vectors @ vectors[seed], -np.inf)
                nearest = [i for i in np.argsort(-closeness)[:_CONFUSABLE].tolist() if free[i]]
                free[nearest] = False
                order += nearest
        return [concepts[i] for i in order]


def make_batch(
    concepts: Sequence[SynonymSet], owners: Mapping[str, set[str]], rng: np.random.Generator
) -> Batch:
    names = [name for concept in concepts for name in _pair(concept.names, rng)]
    cuis = [concept.cui for concept in concepts for _ in range(2)]
    meanings = [owners.get(name, {cui}) for name, cui in zip(names, cuis, strict=True)]
    return Batch(names, np.array([[a.isdisjoint(b) for b in meanings] for a in meanings]))


def _pair(names: Sequence[str], rng: np.random.Generator) -> tuple[str, str]:
    first = names[int(rng.integers(len(names)))]
    others = [name for name in names if name != first]
    if rng.random() < _ACROSS_LANGUAGES:
        others = [name for name in others if language(name) != language(first)] or others
    return first, others[rng.integers(len(others))]
