"""The process that serves large requests, so that they do not compete for the service's GIL."""

import gc
import os
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any

from linker import scratch
from linker.errors import LinkerError, UnavailableError
from linker.opening.index import OpenIndex
from linker.parallel import start_process
from linker.service.tasks import Task, outcomes

STOPPING = "the service is stopping; try again shortly"
_NICENESS = 10
"""On a core that small requests keep busy, large ones still get about a tenth."""
_FOLLOW_SECONDS = 60


class Background:
    """Starts the process on first use, and again after it has died.

    The process has a thread for each of `channels`, and each channel takes one task at a time.
    Linux ends the process with the thread that started it, so callers must live until `stop`.
    """

    def __init__(self, index: OpenIndex, channels: int) -> None:
        self._index = index
        self._channels = channels
        self._running: _Running | None = None
        self._stopped = False
        self._changing = threading.Lock()

    def outcomes(self, channel: int, task: Task) -> list[Any]:
        running = self._started()
        try:
            running.pipes[channel].send(task)
            found: list[Any] = running.pipes[channel].recv()
        except (EOFError, OSError):
            with self._changing:
                running.end()
            raise UnavailableError(
                "the process for large requests has ended, most often for lack of memory; "
                "the next such request starts it again"
            ) from None
        return found

    def stop(self) -> None:
        """Ends the process at once, even in the middle of a task."""
        with self._changing:
            self._stopped = True
            if self._running:
                self._running.end()

    def _started(self) -> "_Running":
        with self._changing:
            if self._stopped:
                raise UnavailableError(STOPPING)
            if self._running and not self._running.process.is_alive():
                self._running.end()
                self._running = None
            try:
                self._running = self._running or _Running(self._index, self._channels)
            except OSError as error:
                raise UnavailableError(
                    f"cannot start the process for large requests: {error.strerror}; "
                    "free some memory, and space in TMPDIR"
                ) from None
            return self._running


class _Running:
    def __init__(self, index: OpenIndex, channels: int) -> None:
        # A process that is killed cannot remove the sheet that it was coding, so its parent does.
        self._held = ExitStack()
        folder = self._held.enter_context(scratch.folder())
        self.pipes, theirs = zip(*(Pipe() for _ in range(channels)), strict=True)
        self.process = start_process(_serve, index, theirs, str(folder), threads=None)
        for pipe in theirs:
            pipe.close()

    def end(self) -> None:
        self.process.kill()
        self.process.join()
        self._held.close()


def _serve(index: OpenIndex, pipes: Sequence[Connection], folder: str) -> None:
    # A service manager may signal every process, and work that has begun has time to finish.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if sys.platform != "win32":
        os.nice(_NICENESS)
    tempfile.tempdir = folder
    gc.freeze()
    for pipe in pipes:
        threading.Thread(target=_answer, args=(index, pipe), daemon=True).start()
    while True:
        # Reading the live release closes the files of a replaced one, even when no task comes.
        time.sleep(_FOLLOW_SECONDS)
        with suppress(LinkerError):
            index.release_name()


def _answer(index: OpenIndex, pipe: Connection) -> None:
    try:
        while True:
            pipe.send([_portable(outcome) for outcome in outcomes(index, pipe.recv())])
    except (EOFError, OSError):
        pass  # the service has gone
    except BaseException:
        traceback.print_exc()
    os._exit(1)  # or the service would wait on this channel for ever


def _portable(outcome: object) -> object:
    """An unexpected exception may not survive pickling, and would lose its traceback."""
    if isinstance(outcome, Exception) and not isinstance(outcome, LinkerError):
        return RuntimeError("".join(traceback.format_exception(outcome)))
    return outcome
