"""`linker serve --workers N`: several processes on one port and one index."""

import logging
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from multiprocessing.connection import Connection, Pipe, wait
from pathlib import Path

from linker import scratch
from linker.errors import LinkerError
from linker.parallel import Worker, usable_cores
from linker.service.monitoring import SharedMetrics
from linker.service.server import SHUTDOWN_SECONDS, Service

log = logging.getLogger(__name__)

_RESTART_SECONDS = 1.0


def supervise(service: Service, count: int, start_logging: Callable[[], None]) -> None:
    """Runs until it is told to stop, and replaces a worker that ends."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        listeners = [stack.enter_context(each) for each in _listeners(service, count)]
        folder = stack.enter_context(scratch.folder())
        stack.callback(scratch.sweep)  # what workers that had to be killed have left
        workers: dict[int, _Worker] = {}
        stack.callback(_stop, workers)

        def start(number: int) -> None:
            threads = max(usable_cores() // count, 1)
            workers[number] = _Worker(
                threads, service, listeners[number], folder, number, start_logging
            )

        for number in range(count):
            start(number)
        releases = [worker.next_news() for worker in workers.values()]
        service.announce(listeners[0], releases[0])
        while heard := wait([worker.news for worker in workers.values()]):
            for number in [n for n, worker in workers.items() if worker.news in heard]:
                try:
                    workers[number].next_news()
                except LinkerError as error:
                    log.warning("starting worker %d again: %s", number, error)
                    _stop({number: workers[number]})
                    time.sleep(_RESTART_SECONDS)
                    start(number)


class _Worker:
    def __init__(self, threads: int, *arguments: object) -> None:
        self.news, theirs = Pipe(duplex=False)
        with theirs:
            self.process = Worker(partial(_serve, theirs, *arguments), threads).process

    def next_news(self) -> str:
        """The release that it has begun to serve. Raises why it could not, or that it has ended."""
        try:
            news: str | LinkerError = self.news.recv()
        except EOFError:
            news = LinkerError("a worker has ended; if memory is short, use fewer --workers")
        if isinstance(news, LinkerError):
            raise news
        return news


def _listeners(service: Service, count: int) -> list[socket.socket]:
    """Linux spreads connections evenly over several sockets. Elsewhere the workers share one."""
    first = service.listen()
    if sys.platform != "linux":
        return [first] * count
    # The first socket proved that the port is free, which SO_REUSEPORT would not have shown.
    first.close()
    return [service.listen(reuse_port=True) for _ in range(count)]


def _stop(workers: dict[int, _Worker]) -> None:
    for worker in workers.values():
        worker.process.terminate()
    deadline = time.monotonic() + 2 * SHUTDOWN_SECONDS
    for worker in workers.values():
        worker.process.join(max(deadline - time.monotonic(), 0))
        worker.process.kill()


def _serve(
    news: Connection,
    service: Service,
    listener: socket.socket,
    folder: Path,
    number: int,
    start_logging: Callable[[], None],
) -> None:
    start_logging()
    try:
        service.serve(listener, SharedMetrics(folder, number), news.send)
    except LinkerError as error:
        news.send(error)
    finally:
        news.close()
