"""Where a linker keeps what it has worked out: in memory, and on this machine's disk."""

import os
import threading
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Generic, TypeVar

from cachetools import LRUCache

K = TypeVar("K")
V = TypeVar("V")


def cache_root() -> Path:
    """By default it lies beside the downloaded models, which a container keeps in a volume."""
    if named := os.environ.get("LINKER_CACHE"):
        return Path(named).expanduser().absolute()
    from huggingface_hub.constants import HF_ASSETS_CACHE

    return Path(HF_ASSETS_CACHE).absolute() / "biomedical-linker"


class SharedCache(Generic[K, V]):
    """For work that is done a batch at a time. Threads may share it. The oldest use goes first."""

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
