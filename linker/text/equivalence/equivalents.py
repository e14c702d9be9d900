"""A collection of terms, each found again under any spelling that look-up accepts."""

from functools import lru_cache
from typing import Generic, TypeVar

from linker.text.equivalence.meaning import same_meaning
from linker.text.normalise.normalisers import newest_normaliser

T = TypeVar("T")


class Equivalents(Generic[T]):
    """It uses the newest normaliser, so it does not depend on any release."""

    def __init__(self) -> None:
        self._terms: list[tuple[str, T]] = []
        self._by_key: dict[str, list[int]] = {}

    def __len__(self) -> int:
        return len(self._terms)

    def add(self, text: str, value: T) -> None:
        for key in _keys(text):
            self._by_key.setdefault(key, []).append(len(self._terms))
        self._terms.append((text, value))

    def find(self, text: str) -> list[T]:
        """The values of the terms that mean the same, in the order in which they were added."""
        places = {at for key in _keys(text) for at in self._by_key.get(key, ())}
        terms = (self._terms[at] for at in sorted(places))
        return [value for term, value in terms if same_meaning(text, term)]


@lru_cache(maxsize=100_000)
def _keys(text: str) -> frozenset[str]:
    normaliser = newest_normaliser()
    keys = *normaliser.name_keys(text), *normaliser.mention_keys(text)
    return frozenset((normaliser.norm(text), *keys))
