"""Work side by side, in processes, for what holds the GIL."""

import ctypes
import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from multiprocessing.context import SpawnContext
from typing import Any, TypeVar

from linker.errors import StoreError

T = TypeVar("T")
R = TypeVar("R")

_PR_SET_PDEATHSIG = 1
_STARTING = threading.Lock()
# Python's helper process frees the semaphores of a process that a signal ended, and need not warn.
_QUIET_CLEAN_UP = "ignore:resource_tracker:UserWarning"


class Workers:
    """Processes that end with their parent. `start` runs once in each, with `arguments`."""

    def __init__(
        self,
        count: int,
        start: Callable[..., None] | None = None,
        *arguments: Any,
        threads: int = 1,
    ) -> None:
        context = _spawning()
        self._pool = ProcessPoolExecutor(count, context, _start_worker, (start, arguments, threads))
        self._count = count
        self._processes: set[multiprocessing.process.BaseProcess] = set()

    def call(self, function: Callable[..., R], *arguments: Any) -> R:
        with _reporting_death():
            return self._submit(function, *arguments).result()

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """Results in the items' order. Unlike the pool's own map, it reads only a little ahead."""
        coming: deque[Future[R]] = deque()
        with _reporting_death():
            for item in items:
                coming.append(self._submit(function, item))
                if len(coming) > self._count:
                    yield coming.popleft().result()
            yield from (future.result() for future in coming)

    def close(self) -> None:
        """Stop at once, even in the middle of a call."""
        with _STARTING:
            for process in self._processes:
                process.kill()
        self._pool.shutdown(cancel_futures=True)

    def _submit(self, function: Callable[..., R], *arguments: Any) -> Future[R]:
        """The pool starts its processes here, as it needs them."""
        with _STARTING, _interrupts_held():
            before = set(multiprocessing.active_children())
            future = self._pool.submit(function, *arguments)
            self._processes |= set(multiprocessing.active_children()) - before
        return future


def start_process(
    function: Callable[..., None], *arguments: Any, threads: int | None
) -> multiprocessing.process.BaseProcess:
    """One process that ends with its parent. Without `threads`, it may use as many as that does."""
    process = _spawning().Process(target=_start_worker, args=(function, arguments, threads))
    with _STARTING, _interrupts_held():
        process.start()
    return process


def collect_seldom() -> None:
    """Run the garbage collector less often: our processes make many objects but few cycles."""
    gc.set_threshold(200_000, 20, 20)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _spawning() -> SpawnContext:
    if _QUIET_CLEAN_UP not in sys.warnoptions:
        sys.warnoptions.append(_QUIET_CLEAN_UP)
    return multiprocessing.get_context("spawn")


@contextmanager
def _reporting_death() -> Iterator[None]:
    try:
        yield
    except BrokenProcessPool:
        raise StoreError(
            "a worker process died (most often for lack of memory or disk space); "
            "free some and run the command again to resume"
        ) from None


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """A process that starts meanwhile never sees Ctrl-C, which is the parent's to handle."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start_worker(
    start: Callable[..., None] | None, arguments: tuple[Any, ...], threads: int | None
) -> None:
    from threadpoolctl import threadpool_limits

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Another loader may get the lock once the parent is gone, so a worker must stop writing.
    # The thread cannot run while the engine holds the GIL; Linux can end the process even then.
    threading.Thread(target=end_with_parent, daemon=True).start()
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    collect_seldom()
    if threads:
        os.environ |= {"OMP_NUM_THREADS": str(threads), "TOKENIZERS_PARALLELISM": "false"}
        threadpool_limits(threads, "blas")
    if start:
        start(*arguments)
