"""`linker serve --workers N`: several processes on one port and one index.

Uvicorn's own workers would not do. They share one socket, which spreads connections unevenly, and
each would report the same failure to start.
"""

import logging
import signal
import socket
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from multiprocessing.connection import wait
from operator import attrgetter
from pathlib import Path

from linker.errors import LinkerError
from linker.opening.index import OpenIndex
from linker.service.monitoring import SharedMetrics
from linker.service.server import SHUTDOWN_SECONDS, Server, Service
from linker.system import scratch
from linker.system.workers import Worker, WorkerDiedError, usable_cores

log = logging.getLogger(__name__)

_RESTART_SECONDS = 1.0
_ENDED = "a worker has ended; if memory is short, use fewer --workers"


def supervise(service: Service, count: int, start_logging: Callable[[], None]) -> None:
    """Runs until it is told to stop, and replaces a worker that ends."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        listeners = [stack.enter_context(listener) for listener in _listeners(service, count)]
        folder = stack.enter_context(scratch.folder())
        stack.callback(scratch.sweep)  # what workers that had to be killed have left
        workers: list[Worker] = []
        stack.callback(_stop, workers)

        def start(number: int) -> Worker:
            prepare = partial(_prepare, service, listeners[number], folder, number, start_logging)
            worker = Worker(prepare, threads=max(usable_cores() // count, 1))
            worker.send(attrgetter("release"))
            worker.send(_serve)
            return worker

        for number in range(count):
            workers.append(start(number))
        releases = [_await_release(worker) for worker in workers]
        service.announce(releases[0])
        while answered := wait([worker.pipes[0] for worker in workers]):
            for number, worker in enumerate(workers):
                if worker.pipes[0] not in answered:
                    continue
                try:
                    _await_release(worker)
                except Exception as error:
                    log.warning("starting worker %d again: %s", number, error)
                    _stop([worker])
                    time.sleep(_RESTART_SECONDS)
                    workers[number] = start(number)


def _await_release(worker: Worker) -> str:
    """A worker's first answer is the release that it serves. Its second is why it has stopped."""
    try:
        release: str = worker.receive()
    except WorkerDiedError:
        raise LinkerError(_ENDED) from None
    return release


def _listeners(service: Service, count: int) -> list[socket.socket]:
    """Linux spreads connections evenly over several sockets. Elsewhere the workers share one."""
    first = service.listen()
    if sys.platform != "linux":
        return [first] * count
    # The first socket proved that the port is free, which SO_REUSEPORT would not have shown.
    first.close()
    return [service.listen(reuse_port=True) for _ in range(count)]


def _stop(workers: Sequence[Worker]) -> None:
    """Gives them time to finish their requests."""
    for worker in workers:
        worker.process.terminate()
    deadline = time.monotonic() + 2 * SHUTDOWN_SECONDS
    for worker in workers:
        worker.process.join(max(deadline - time.monotonic(), 0))
        worker.close()


def _prepare(
    service: Service,
    listener: socket.socket,
    metrics_folder: Path,
    number: int,
    start_logging: Callable[[], None],
) -> Server:
    start_logging()
    metrics = SharedMetrics(metrics_folder, number)
    return service.prepare(OpenIndex(service.opening), listener, metrics)


def _serve(server: Server) -> None:
    server.run()
    raise LinkerError(_ENDED)
