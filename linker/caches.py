"""A cache for work that is done a batch at a time."""

import threading
from collections.abc import Callable, Iterable, Mapping
from typing import Generic, TypeVar

from cachetools import LRUCache

K = TypeVar("K")
V = TypeVar("V")


class SharedCache(Generic[K, V]):
    """Threads may share it. What was used longest ago goes first."""

    def __init__(self, capacity: int, size_of: Callable[[V], int] | None = None) -> None:
        self._values: LRUCache[K, V] = LRUCache(capacity, size_of)
        self._lock = threading.Lock()

    def known(self, keys: Iterable[K]) -> dict[K, V]:
        with self._lock:
            return {key: self._values[key] for key in keys if key in self._values}

    def keep(self, values: Mapping[K, V]) -> None:
        with self._lock:
            self._values.update(values)

    def get(self, keys: Iterable[K], work: Callable[[list[K]], Iterable[V]]) -> dict[K, V]:
        """`work` is given the distinct keys that are not known, and gives their values in order."""
        distinct = dict.fromkeys(keys)
        known = self.known(distinct)
        if missing := [key for key in distinct if key not in known]:
            self.keep(new := dict(zip(missing, work(missing), strict=True)))
            known |= new
        return known
