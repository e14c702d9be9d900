"""The warnings of a piece of work, and whether any admits that input was left out.

A command ends with status 3 after such a warning, and the service adds them all to its answer.
"""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

LEFT_OUT = {"is_loss": True}
"""The `extra` of a warning which says that input that held data is missing from the output."""


class Notices(logging.Handler):
    """The distinct warnings of the thread that made it, in order."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: dict[str, None] = {}
        self.has_loss = False
        self._thread = threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread:
            self.messages[record.getMessage()] = None
            self.has_loss |= hasattr(record, "is_loss")


@contextmanager
def collected() -> Iterator[Notices]:
    notices, loggers = Notices(), [logging.getLogger(name) for name in ("linker", "loader")]
    for logger in loggers:
        logger.addHandler(notices)
    try:
        yield notices
    finally:
        for logger in loggers:
            logger.removeHandler(notices)
