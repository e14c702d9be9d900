"""Work in other processes, for what holds the GIL: lemmatising, and writing to the engine.

Unlike multiprocessing's, these never import the caller's main script and end with their parent.
"""

import ctypes
import os
import pickle
import signal
import subprocess
import sys
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from linker.errors import StoreError

P = ParamSpec("P")
S = TypeVar("S")
T = TypeVar("T")
R = TypeVar("R")

_PR_SET_PDEATHSIG = 1
# Ctrl-C is the parent's to handle, even while this module is being imported.
_PROGRAM = (
    "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    "from loader.workers import serve; serve()"
)


class Here(Generic[S]):
    """Stands in for a worker where the job is too small to pay for one."""

    def __init__(self, subject: S) -> None:
        self._subject = subject

    def call(self, function: Callable[Concatenate[S, P], R], *a: P.args, **k: P.kwargs) -> R:
        return function(self._subject, *a, **k)


class Worker(Generic[S]):
    """A process that keeps what `make` returns and applies functions to it, one at a time."""

    def __init__(self, make: Callable[[], S]) -> None:
        self._make: Callable[[], S] | None = make
        environment = {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
        self._process: Any = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | environment,
        )

    def call(self, function: Callable[Concatenate[S, P], R], *a: P.args, **k: P.kwargs) -> R:
        return self.start(function, *a, **k)()

    def start(
        self, function: Callable[Concatenate[S, P], R], *a: P.args, **k: P.kwargs
    ) -> Callable[[], R]:
        """Returns what waits for the result."""
        with suppress(OSError):  # a dead worker is reported when its answer is missing
            pickle.dump((self._make, function, a, k), self._process.stdin, protocol=5)
            self._process.stdin.flush()
        self._make = None
        return self._answer

    def close(self) -> None:
        """Stops it at once, even in the middle of a call."""
        self._process.kill()
        self._process.wait()
        for pipe in (self._process.stdin, self._process.stdout):
            with suppress(OSError):
                pipe.close()

    def _answer(self) -> Any:
        try:
            result, error = pickle.load(self._process.stdout)
        except (EOFError, pickle.UnpicklingError):
            raise StoreError(
                f"a worker process of the loader died (status {self._process.wait()}), most often "
                "for lack of memory or disk space; free some and run the command again to resume"
            ) from None
        if error:
            raise error
        return result


def spread(
    make: Callable[[], S], function: Callable[[S, T], R], items: Iterable[T], most: int
) -> Iterator[R]:
    """Results in the order of the items, from a worker for each core, up to `most`."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    busy: deque[tuple[Worker[S], Callable[[], R]]] = deque()
    with ExitStack() as stack:
        for item in items:
            if len(busy) < min(cores, most):
                worker, done = stack.enter_context(closing(Worker(make))), []
            else:
                worker, answer = busy.popleft()
                done = [answer()]
            busy.append((worker, worker.start(function, item)))
            yield from done
        for _, answer in busy:
            yield answer()


def serve() -> None:
    """A worker's life. The end of its input tells it that the parent has gone."""
    if sys.platform == "linux":  # where even a long call can be cut short
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    subject = None
    with suppress(EOFError, pickle.UnpicklingError, BrokenPipeError):
        while True:
            make, function, arguments, keywords = pickle.load(sys.stdin.buffer)
            try:
                subject = make() if make else subject
                answer = pickle.dumps((function(subject, *arguments, **keywords), None))
            except Exception as error:
                error.add_note(f"In a worker process:\n{traceback.format_exc()}")
                answer = pickle.dumps((None, error))
            answers.write(answer)
            answers.flush()
    os._exit(0)  # another loader may have the lock by now, so nothing more is written
