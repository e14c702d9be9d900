"""Encoding each string of a release once, starting while the sources are still being read."""

import tempfile
import threading
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import IO

import numpy as np

from linker.encoder import Encoder
from linker.errors import StoreError
from linker.types import Vectors

HEAD_START_AFTER = 20_000
"""Fewer names are read before a model could be loaded."""
_LONGEST_HEAD_START = 500_000
"""An encoder that does more while sources are read outruns the store anyway. 1.5 GB at 768-d."""
_BATCH = 1024


class Embedder:
    """Vectors that will be wanted later wait in a temporary file. `count` is of strings encoded."""

    def __init__(self, encoder: Encoder, dim: int, file: IO[bytes]) -> None:
        self.count = 0
        self._encoder = encoder
        self._size = dim * np.dtype(np.float32).itemsize
        self._file = file
        self._places: dict[str, int] = {}

    def vectors(self, texts: Iterable[str], wanted_again: Container[str]) -> dict[str, Vectors]:
        distinct = dict.fromkeys(texts)
        found = self._encode_new(distinct)
        self._keep({text: vector for text, vector in found.items() if text in wanted_again})
        return found | {text: self._read(text) for text in distinct if text not in found}

    @contextmanager
    def head_start(self) -> Iterator[Callable[[Sequence[str]], None]]:
        """Yields a way to offer strings, of which a thread encodes as many as it has time for."""
        over = threading.Event()
        jobs: list[Future[None]] = []
        offered = 0

        def encode(texts: Sequence[str]) -> None:
            try:
                for at in range(0, len(texts), _BATCH):
                    if not over.is_set():
                        self._keep(self._encode_new(dict.fromkeys(texts[at : at + _BATCH])))
            except Exception:
                over.set()
                raise

        def offer(texts: Sequence[str]) -> None:
            nonlocal offered
            if over.is_set():
                raise_failure()
            offered += len(texts)
            if HEAD_START_AFTER < offered <= HEAD_START_AFTER + _LONGEST_HEAD_START:
                jobs.append(pool.submit(encode, texts))

        def raise_failure() -> None:
            for job in jobs:
                job.result()

        with ThreadPoolExecutor(1) as pool:
            try:
                yield offer
            finally:
                over.set()
        raise_failure()

    def _encode_new(self, texts: Iterable[str]) -> dict[str, Vectors]:
        new = [text for text in texts if text not in self._places]
        self.count += len(new)
        return dict(zip(new, self._encoder.encode(new), strict=True)) if new else {}

    def _keep(self, vectors: dict[str, Vectors]) -> None:
        start = len(self._places)
        try:
            self._file.seek(start * self._size)
            data = memoryview(np.array(list(vectors.values()), dtype=np.float32).tobytes())
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            raise StoreError(
                f"cannot keep vectors in the temporary folder: {error.strerror}; free space "
                "there, or set TMPDIR to a larger disk"
            ) from error
        self._places |= {text: place for place, text in enumerate(vectors, start)}

    def _read(self, text: str) -> Vectors:
        self._file.seek(self._places[text] * self._size)
        return np.frombuffer(self._file.read(self._size), dtype=np.float32)


@contextmanager
def open_embedder(encoder: Encoder, dim: int) -> Iterator[Embedder]:
    with tempfile.TemporaryFile(buffering=0) as file:
        yield Embedder(encoder, dim, file)
