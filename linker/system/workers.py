"""Worker processes, for work that holds the GIL or must not slow its parent down.

A busy worker of the standard library's pool, pebble, loky or uvicorn outlives a parent that is
killed. Ours must not, since it may be writing to an index whose lock is then free.
"""

import atexit
import ctypes
import gc
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from linker.errors import LinkerError, StoreError

T = TypeVar("T")
R = TypeVar("R")

_PR_SET_PDEATHSIG = 1
# Python's helper process frees the semaphores of a process that a signal ended, and need not warn.
_QUIET_CLEAN_UP = "ignore:resource_tracker:UserWarning"
_DIED = (
    "a worker process died (most often for lack of memory or disk space); "
    "free some and run the command again to resume"
)


class WorkerDiedError(StoreError):
    """The process ended before it answered."""


class Worker:
    """A process that holds what `start()` returns there, and gives that to each function it calls.

    If `start` raises an error, so does every call. Each of the `channels` takes one call at a time,
    in a thread of its own. `threads` limits those of numerical libraries.

    Linux ends the process with the thread that created it, so that thread must live until `close`.
    """

    def __init__(
        self, start: Callable[[], Any], threads: int | None = 1, channels: int = 1
    ) -> None:
        self.pipes, worker_ends = zip(*(Pipe() for _ in range(channels)), strict=True)
        spawning = multiprocessing.get_context("spawn")
        self.process = spawning.Process(target=_work, args=(start, threads, worker_ends))
        with _interrupts_blocked():
            self.process.start()
        for pipe in worker_ends:
            pipe.close()
        atexit.register(self.close)  # Python would otherwise wait for it for ever.

    def call(self, function: Callable[..., R], *arguments: Any, channel: int = 0) -> R:
        self.send(function, *arguments, channel=channel)
        result: R = self.receive(channel)
        return result

    def send(self, function: Callable[..., Any], *arguments: Any, channel: int = 0) -> None:
        """Begin a call without waiting for it."""
        try:
            self.pipes[channel].send((function, arguments))
        except OSError:
            raise WorkerDiedError(_DIED) from None

    def receive(self, channel: int = 0) -> Any:
        """Wait for the earliest call that was sent, and return its result or raise its error."""
        try:
            result, error = self.pipes[channel].recv()
        except (EOFError, OSError):
            raise WorkerDiedError(_DIED) from None
        if error is not None:
            raise error
        return result

    def close(self) -> None:
        """End the process at once, even in the middle of a call."""
        self.process.kill()
        self.process.join()
        atexit.unregister(self.close)


class Workers:
    """Up to `count` workers, started as they are needed. Each first runs `start(*arguments)`."""

    def __init__(
        self,
        count: int,
        start: Callable[..., None] | None = None,
        *arguments: Any,
        threads: int = 1,
    ) -> None:
        self._count = count
        self._new_worker = partial(Worker, partial(start or _do_nothing, *arguments), threads)
        # Each of these threads starts one worker, and then waits for its answers.
        self._callers = ThreadPoolExecutor(count)
        self._workers: dict[threading.Thread, Worker] = {}
        self._is_closed = False
        self._changing = threading.Lock()

    def call(self, function: Callable[..., R], *arguments: Any) -> R:
        return self._callers.submit(self._call_in_worker, function, *arguments).result()

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        return map_lazily(
            self._callers, partial(self._call_in_worker, function), items, self._count
        )

    def close(self) -> None:
        """Stop at once, even in the middle of a call."""
        with self._changing:
            self._is_closed = True
            for worker in self._workers.values():
                worker.close()
        self._callers.shutdown(cancel_futures=True)

    def _call_in_worker(self, function: Callable[..., R], *arguments: Any) -> R:
        caller = threading.current_thread()
        with self._changing:
            if self._is_closed:
                raise CancelledError
            if caller not in self._workers:
                self._workers[caller] = self._new_worker()
        result: R = self._workers[caller].call(_call_without_state, function, arguments)
        return result


def map_lazily(
    executor: Executor, function: Callable[[T], R], items: Iterable[T], ahead: int
) -> Iterator[R]:
    """Like `executor.map`, but it reads only `ahead` items beyond the one that it waits for."""
    pending: deque[Future[R]] = deque()
    for item in items:
        pending.append(executor.submit(function, item))
        if len(pending) > ahead:
            yield pending.popleft().result()
    for future in pending:
        yield future.result()


def portable(error: BaseException) -> Exception:
    """The error in a form that survives pickling. An unexpected one keeps its traceback as text."""
    if isinstance(error, LinkerError):
        return error
    trace = "".join(traceback.format_exception(error))
    try:
        copy = pickle.loads(pickle.dumps(error))
    except Exception:
        copy = None
    if not isinstance(copy, Exception):
        return RuntimeError(trace)
    copy.add_note(f"In a worker process:\n{trace}")
    return copy


def collect_seldom() -> None:
    """Run the garbage collector less often: our processes make many objects but few cycles."""
    gc.set_threshold(200_000, 20, 20)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def affordable_workers(bytes_each: int) -> int:
    """One for each core, as far as they fit in a third of the memory, or of a container's share."""
    memory = [12 << 30]  # where the system does not say
    with suppress(AttributeError, ValueError, OSError):
        memory = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
        memory.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return max(min(usable_cores(), min(memory) // 3 // bytes_each), 1)


@contextmanager
def _interrupts_blocked() -> Iterator[None]:
    """A process that starts meanwhile never sees Ctrl-C, which is the parent's to handle."""
    if sys.platform == "win32":
        yield
        return
    _start_resource_tracker()  # If it started with the worker, it would unblock the signal.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _start_resource_tracker() -> None:
    if _QUIET_CLEAN_UP not in sys.warnoptions:
        sys.warnoptions.append(_QUIET_CLEAN_UP)
    resource_tracker.ensure_running()


def _work(start: Callable[[], Any], threads: int | None, pipes: Sequence[Connection]) -> None:
    """The whole life of a worker process."""
    from threadpoolctl import threadpool_limits

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _end_with_parent()
    collect_seldom()
    if threads:
        os.environ |= {"OMP_NUM_THREADS": str(threads), "TOKENIZERS_PARALLELISM": "false"}
        threadpool_limits(threads, "blas")
    state: Future[Any] = Future()
    try:
        state.set_result(start())
    except Exception as error:
        state.set_exception(error)
    for pipe in pipes[1:]:
        threading.Thread(target=_answer_calls, args=(pipe, state), daemon=True).start()
    _answer_calls(pipes[0], state)


def _end_with_parent() -> None:
    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
    # That thread cannot run while the engine holds the GIL. Linux can end the process even then.
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _answer_calls(pipe: Connection, state: Future[Any]) -> NoReturn:
    try:
        while True:
            pipe.send_bytes(_answer(pipe.recv_bytes(), state))
    finally:
        os._exit(1)  # The parent has gone, or else it would wait on this pipe for ever.


def _answer(call: bytes, state: Future[Any]) -> bytes:
    try:
        function, arguments = pickle.loads(call)
        return pickle.dumps((function(state.result(), *arguments), None))
    except BaseException as error:  # A panic in a Rust library is not an Exception.
        return pickle.dumps((None, portable(error)))


def _call_without_state(_state: None, function: Callable[..., R], arguments: Sequence[Any]) -> R:
    return function(*arguments)


def _do_nothing() -> None:
    pass
