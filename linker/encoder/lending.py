"""One copy of a model for several processes: the parent encodes for its workers.

They talk over a private socket, with the key that a worker inherits from its parent.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing import AuthenticationError, current_process
from multiprocessing.connection import Client, Connection, Listener
from typing import Any

from linker.encoder.backends import Encoder
from linker.system.workers import portable
from linker.types import Vectors


@contextmanager
def lent(encoder: Encoder) -> Iterator[str]:
    """Yields the address for a `BorrowedEncoder`."""
    listener, closing = Listener(backlog=64, authkey=current_process().authkey), threading.Event()

    def accept() -> None:
        while not closing.is_set():
            with suppress(OSError, EOFError, AuthenticationError):
                serve = (encoder, listener.accept())
                threading.Thread(target=_answer_calls, args=serve, daemon=True).start()

    accepting = threading.Thread(target=accept, daemon=True)
    accepting.start()
    with listener:
        try:
            yield str(listener.address)
        finally:
            closing.set()
            Client(listener.address).close()  # wakes the thread that waits for workers
            accepting.join()


def _answer_calls(encoder: Encoder, worker: "Connection[Any, Any]") -> None:
    with worker, suppress(OSError, EOFError):
        while True:
            texts = worker.recv()
            try:
                answer: Vectors | Exception = encoder.encode(texts)
            except Exception as error:
                answer = portable(error)
            worker.send(answer)


class BorrowedEncoder:
    def __init__(self, address: str) -> None:
        self._parent = Client(address, authkey=current_process().authkey)
        self._asking = threading.Lock()

    def encode(self, texts: Sequence[str]) -> Vectors:
        with self._asking:
            self._parent.send(list(texts))
            answer: Vectors | Exception = self._parent.recv()
        if isinstance(answer, Exception):
            raise answer
        return answer
