"""A mapping from terms to values, in which equivalent spellings find the same entry."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Generic, TypeVar
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from linker.text.equivalence.meaning import same_meaning
from linker.text.normalise.normalisers import newest_normaliser

T = TypeVar("T")

KeyTable = NDArray[np.uint32]
"""A row for each key of each term: the key's hash, and the term's position."""


def key_table(texts: Iterable[str]) -> KeyTable:
    pairs = sorted((_hash(key), at) for at, text in enumerate(texts) for key in _keys(text))
    return np.array(pairs, "<u4").reshape(-1, 2)


class Equivalents(Generic[T]):
    """It uses the newest normaliser, so it does not depend on any release.

    Making keys is slow, so the terms that it starts with come with their `key_table`.
    """

    def __init__(self, terms: Sequence[tuple[str, T]] = (), table: KeyTable | None = None) -> None:
        self._terms = list(terms)
        table = key_table(text for text, _ in terms) if table is None else table
        self._hashes, self._places = table[np.argsort(table[:, 0], kind="stable")].T.copy()
        self._added: dict[str, list[int]] = {}

    def __len__(self) -> int:
        return len(self._terms)

    def add(self, text: str, value: T) -> None:
        for key in _keys(text):
            self._added.setdefault(key, []).append(len(self._terms))
        self._terms.append((text, value))

    def find(self, text: str) -> list[T]:
        """The values of the terms that mean the same, in the order in which they were added."""
        keys = _keys(text)
        places = {at for key in keys for at in self._added.get(key, ())}
        if len(self._hashes):
            hashes = np.array([*map(_hash, keys)], np.uint32)
            starts, ends = (
                self._hashes.searchsorted(hashes),
                self._hashes.searchsorted(hashes, "right"),
            )
            found = {
                at for a, b in zip(starts, ends, strict=True) for at in self._places[a:b].tolist()
            }
            places |= {at for at in found if keys & _keys(self._terms[at][0])}
        terms = (self._terms[at] for at in sorted(places))
        return [value for term, value in terms if same_meaning(text, term)]


def _hash(key: str) -> int:
    return crc32(key.encode(errors="surrogatepass"))


@lru_cache(maxsize=100_000)
def _keys(text: str) -> frozenset[str]:
    normaliser = newest_normaliser()
    keys = *normaliser.name_keys(text), *normaliser.mention_keys(text)
    return frozenset((normaliser.norm(text), *keys))
