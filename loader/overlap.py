"""Running the stages of a pipeline side by side."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")

_DEPTH = 2


@contextmanager
def ahead(items: Iterator[T]) -> Iterator[Iterator[T]]:
    """The same items, made in another thread while earlier ones are in use. None is no item."""
    pool = ThreadPoolExecutor(1)

    def results() -> Iterator[T]:
        coming = [pool.submit(next, items, None) for _ in range(_DEPTH)]
        while (item := coming.pop(0).result()) is not None:
            coming.append(pool.submit(next, items, None))
            yield item

    try:
        yield results()
    finally:
        pool.shutdown(cancel_futures=True)
