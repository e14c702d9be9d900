"""Encoding names while the sources are still being read and merged, so that a GPU is not idle."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pyarrow

from linker.encoder.backends import Encoder
from linker.system.scratch import reporting_no_room
from linker.types import Ints
from loader.building.indexing.vectors import VectorFile

_NAMES_AT_ONCE = 8192


class EarlyEncoder:
    """Adds vectors to the file, where the builder finds them. `encoded` counts them."""

    def __init__(self, file: VectorFile, encoder: Encoder) -> None:
        self.encoded = 0
        self._file, self._encoder = file, encoder
        self._known: Ints | None = None
        self._thread = ThreadPoolExecutor(1)
        self._pending: list[Future[None]] = []

    def add(self, norms: pyarrow.ChunkedArray, hashes: Ints) -> None:
        """Returns at once, unless the encoder has failed."""
        self._raise_any_failure()
        for start in range(0, len(hashes), _NAMES_AT_ONCE):
            part = slice(start, start + _NAMES_AT_ONCE)
            self._pending.append(self._thread.submit(self._encode, norms[part], hashes[part]))

    @contextmanager
    def running(self) -> Iterator[None]:
        """What is still waiting at the end is left to the builder."""
        try:
            yield
        finally:
            self._thread.shutdown(cancel_futures=True)
        self._raise_any_failure()

    def _raise_any_failure(self) -> None:
        while self._pending and self._pending[0].done() and not self._pending[0].cancelled():
            self._pending.pop(0).result()

    def _encode(self, norms: pyarrow.ChunkedArray, hashes: Ints) -> None:
        if self._known is None:
            with reporting_no_room():
                self._known = np.append(np.sort(self._file.recover()), np.iinfo(np.int64).max)
        distinct, first = np.unique(hashes, return_index=True)
        places = np.searchsorted(self._known, distinct)
        if (is_new := self._known[places] != distinct).any():
            vectors = self._encoder.encode(norms.take(first[is_new]).to_pylist())
            self._file.append(distinct[is_new], vectors)
            self._known = np.insert(self._known, places[is_new], distinct[is_new])
            self.encoded += len(vectors)
