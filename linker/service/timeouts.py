"""Dropping clients that stall, for which uvicorn would wait for ever."""

import asyncio

from uvicorn.protocols.http.h11_impl import H11Protocol

STALLED_SECONDS = 15


class TimedProtocol(H11Protocol):
    """A client has a limited time to send a whole request, and to take more of its answer."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._watch(None, 0)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def shutdown(self) -> None:
        if self._awaits_request() and not self.transport.get_write_buffer_size():
            self.transport.abort()
        else:
            super().shutdown()

    def _awaits_request(self) -> bool:
        return self.cycle is None or self.cycle.response_complete or self.cycle.more_body

    def _watch(self, previous_state: object, seconds: int) -> None:
        """Runs every second, and counts the `seconds` in which the client made no progress."""
        unsent = self.transport.get_write_buffer_size()
        state = self.cycle, unsent
        is_stalled = state == previous_state and (unsent or self._awaits_request())
        seconds = seconds + 1 if is_stalled else 0
        if seconds >= STALLED_SECONDS:
            self.transport.abort()
        else:
            self._timer = self.loop.call_later(1, self._watch, state, seconds)
