"""Queues requests by size, and links those that wait together in one batch.

Each size has a thread of its own, so no request waits for a larger one to finish. The threads of
the two largest sizes hand their work to a background process.
"""

import threading
import time
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from linker.errors import UnavailableError
from linker.linking.options import LinkOptions
from linker.opening.index import OpenIndex
from linker.service.background import Background
from linker.service.tasks import Linking, Task, outcomes
from linker.types import Mention, Result

T = TypeVar("T")

MAX_WAITING_REQUESTS = 256
"""Of each size, so that large requests cannot crowd small ones out."""
_SIZES = (6, 40, 300)
"""The highest cost of each size but the largest. An ordinary mention costs about 1."""
_BATCH_COST = 512
_MEDIUM_BATCH_COST = 64
"""The second size shares the GIL with the smallest, so its batches are kept short."""
_GATHERING_SHARE = 0.5
"""Of the time that the previous batch took."""
_MOST_GATHERING_SECONDS = 0.025


@dataclass
class _Job:
    work: Linking | Callable[[OpenIndex], Any]
    cost: float
    future: Future[Any] = field(default_factory=Future)


class Batcher:
    """What is submitted must be picklable: a module's function, or a `partial` of one."""

    def __init__(self, index: OpenIndex, on_batch: Callable[[int], None]) -> None:
        self._background = background = Background(index, channels=2)
        self._queues = [
            _Queue(partial(outcomes, index), _BATCH_COST, on_batch),
            _Queue(partial(outcomes, index), _MEDIUM_BATCH_COST, on_batch),
            _Queue(partial(background.outcomes, 0), _BATCH_COST, on_batch),
            _Queue(partial(background.outcomes, 1), _BATCH_COST, on_batch),
        ]

    @property
    def waiting(self) -> int:
        return sum(len(queue.jobs) for queue in self._queues)

    def start(self) -> None:
        for queue in self._queues:
            queue.thread.start()

    def stop(self) -> None:
        for queue in self._queues:
            queue.stop()
        self._background.stop()
        for queue in self._queues:
            queue.thread.join()

    def link(
        self, mentions: Sequence[Mention], options: LinkOptions, answer: Callable[[list[Result]], T]
    ) -> Future[T]:
        """`answer` runs where the mentions were linked, and so never on the event loop."""
        contexts = sum(map(len, {mention.context or "" for mention in mentions}))
        texts = sum(1 + len(mention.text) / 50 for mention in mentions)
        cost = texts * (1 + options.top_k / 50) + contexts / 2000
        return self._submit(_Job(Linking(mentions, options, answer), cost))

    def call(self, work: Callable[[OpenIndex], T]) -> Future[T]:
        return self._submit(_Job(work, 1))

    def call_long(self, work: Callable[[OpenIndex], T], mentions: float = _BATCH_COST) -> Future[T]:
        """For work that is about as much as linking so many `mentions`."""
        return self._submit(_Job(work, mentions))

    def _submit(self, job: _Job) -> Future[Any]:
        self._queues[bisect_left(_SIZES, job.cost)].add(job)
        return job.future


class _Queue:
    """The requests of one size. They gather while the previous batch is being linked."""

    def __init__(
        self, run: Callable[[Task], list[Any]], batch_cost: float, on_batch: Callable[[int], None]
    ) -> None:
        self.jobs: deque[_Job] = deque()
        self.thread = threading.Thread(target=self._work, daemon=True)
        self._run = run
        self._batch_cost = batch_cost
        self._on_batch = on_batch
        self._wanted = threading.Event()
        self._stopping = False

    def add(self, job: _Job) -> None:
        if len(self.jobs) >= MAX_WAITING_REQUESTS:
            raise UnavailableError("too many requests are waiting; try again shortly")
        self.jobs.append(job)
        self._wanted.set()

    def stop(self) -> None:
        self._stopping = True
        self._wanted.set()

    def _work(self) -> None:
        while not self._stopping:
            self._wanted.wait()
            self._wanted.clear()
            while self.jobs and not self._stopping:
                began, batches = time.monotonic(), self._next_batches()
                for jobs in batches:
                    self._settle(jobs)
                self._gather(sum(map(len, batches)), time.monotonic() - began)

    def _gather(self, answered: int, took: float) -> None:
        """Wait briefly for the clients that were just answered to send their next requests.

        Otherwise busy clients split into two groups that take turns, and batches are half the size.
        """
        expected = len(self.jobs) + answered
        deadline = time.monotonic() + min(took * _GATHERING_SHARE, _MOST_GATHERING_SECONDS)
        while len(self.jobs) < expected and self._wanted.wait(deadline - time.monotonic()):
            self._wanted.clear()

    def _next_batches(self) -> list[list[_Job]]:
        batches: dict[object, list[_Job]] = {}
        cost = 0.0
        while self.jobs and cost < self._batch_cost:
            job = self.jobs.popleft()
            if job.future.set_running_or_notify_cancel():
                cost += job.cost
                key = job.work.options if isinstance(job.work, Linking) else id(job)
                batches.setdefault(key, []).append(job)
        return list(batches.values())

    def _settle(self, jobs: Sequence[_Job]) -> None:
        task: Task
        if isinstance(jobs[0].work, Linking):
            task = [job.work for job in jobs if isinstance(job.work, Linking)]
            self._on_batch(sum(len(request.mentions) for request in task))
        else:
            task = jobs[0].work
        try:
            answers = self._run(task)
        except Exception as error:  # The thread must outlive any failure.
            answers = [error] * len(jobs)
        for job, outcome in zip(jobs, answers, strict=True):
            if isinstance(outcome, Exception):
                job.future.set_exception(outcome)
            else:
                job.future.set_result(outcome)
