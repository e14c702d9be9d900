"""The process that serves large requests, so that they do not compete for the service's GIL."""

import gc
import os
import signal
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

from linker.errors import LinkerError, UnavailableError
from linker.opening.index import OpenIndex
from linker.service.tasks import Task, outcomes
from linker.system import scratch
from linker.system.workers import Worker, WorkerDiedError, portable

STOPPING = "the service is stopping; try again shortly"
_NICENESS = 10
"""On a core that small requests keep busy, large ones still get about a tenth."""
_FOLLOW_SECONDS = 60


class Background:
    """Starts the process on first use, and again after it has died.

    Each of the `channels` takes one task at a time. Linux ends the process with the thread that
    started it, so the threads that ask for outcomes must live until `stop`.
    """

    def __init__(self, index: OpenIndex, channels: int) -> None:
        self._index = index
        self._channels = channels
        self._worker: Worker | None = None
        self._clean_up = ExitStack()
        self._is_stopped = False
        self._changing = threading.Lock()

    def outcomes(self, channel: int, task: Task) -> list[Any]:
        worker = self._running_worker()
        try:
            return worker.call(_portable_outcomes, task, channel=channel)
        except WorkerDiedError:
            with self._changing:
                if worker is self._worker:
                    self._clean_up.close()
            raise UnavailableError(
                "the process for large requests has ended, most often for lack of memory; "
                "the next such request starts it again"
            ) from None

    def stop(self) -> None:
        """End the process at once, even in the middle of a task."""
        with self._changing:
            self._is_stopped = True
            self._clean_up.close()

    def _running_worker(self) -> Worker:
        with self._changing:
            if self._is_stopped:
                raise UnavailableError(STOPPING)
            if self._worker is None or not self._worker.process.is_alive():
                self._clean_up.close()
                self._worker = self._new_worker()
            return self._worker

    def _new_worker(self) -> Worker:
        # A process that is killed cannot remove the sheet that it was coding, so its parent does.
        folder = self._clean_up.enter_context(scratch.folder())
        start = partial(_prepare, self._index, folder)
        try:
            worker = Worker(start, threads=None, channels=self._channels)
        except OSError as error:
            raise UnavailableError(
                f"cannot start the process for large requests: {error.strerror}; "
                "free some memory, and space in TMPDIR"
            ) from None
        self._clean_up.callback(worker.close)
        return worker


def _prepare(index: OpenIndex, folder: Path) -> OpenIndex:
    # A service manager may signal every process, and work that has begun must have time to finish.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if sys.platform != "win32":
        os.nice(_NICENESS)
    tempfile.tempdir = str(folder)
    gc.freeze()
    threading.Thread(target=_follow_live_release, args=(index,), daemon=True).start()
    return index


def _follow_live_release(index: OpenIndex) -> None:
    """Reading the live release closes the files of a replaced one, even when no task comes."""
    while True:
        time.sleep(_FOLLOW_SECONDS)
        with suppress(LinkerError):
            index.release_name()


def _portable_outcomes(index: OpenIndex, task: Task) -> list[Any]:
    return [
        portable(outcome) if isinstance(outcome, Exception) else outcome
        for outcome in outcomes(index, task)
    ]
