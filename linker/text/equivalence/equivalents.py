"""A mapping from texts to values, in which equivalent spellings find the same entry."""

from collections.abc import Sequence
from typing import Generic, TypeVar

import numpy as np

from linker.text.equivalence.meaning import same_meaning
from linker.text.stored.key_tables import KeyTable, all_keys, key_hash, key_table

T = TypeVar("T")


class Equivalents(Generic[T]):
    """It uses the newest normaliser, so it does not depend on any release.

    Making keys is slow, so the `entries` that it starts with may come with their `key_table`.
    """

    def __init__(
        self, entries: Sequence[tuple[str, T]] = (), table: KeyTable | None = None
    ) -> None:
        self._entries = list(entries)
        table = key_table(text for text, _ in entries) if table is None else table
        self._hashes, self._positions = table[np.argsort(table[:, 0], kind="stable")].T.copy()
        self._added: dict[str, list[int]] = {}

    def __len__(self) -> int:
        return len(self._entries)

    def add(self, text: str, value: T) -> None:
        for key in all_keys(text):
            self._added.setdefault(key, []).append(len(self._entries))
        self._entries.append((text, value))

    def find(self, text: str) -> list[T]:
        """The values of the texts that mean the same, in the order in which they were added."""
        keys = all_keys(text)
        positions = {position for key in keys for position in self._added.get(key, ())}
        if len(self._hashes):
            hashes = np.array([*map(key_hash, keys)], np.uint32)
            starts = self._hashes.searchsorted(hashes)
            ends = self._hashes.searchsorted(hashes, "right")
            for start, end in zip(starts, ends, strict=True):
                same_hash = self._positions[start:end].tolist()
                positions.update(at for at in same_hash if keys & all_keys(self._entries[at][0]))
        entries = (self._entries[position] for position in sorted(positions))
        return [value for other, value in entries if same_meaning(text, other)]
