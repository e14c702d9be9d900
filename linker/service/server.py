"""One process of `linker serve`."""

import gc
import logging
import socket
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import uvicorn

from linker.errors import InputError, LinkerError
from linker.linking.flow import Call
from linker.linking.options import LinkOptions
from linker.opening.index import OpenIndex
from linker.opening.options import OpenOptions
from linker.service.app import create_app
from linker.service.monitoring import Metrics
from linker.service.timeouts import TimedProtocol
from linker.system.privacy import is_loopback
from linker.types import Mention

log = logging.getLogger(__name__)

SHUTDOWN_SECONDS = 5
_NEW_MENTIONS = ("сильная боль в серце при запуске", "severe hedache on starting up")
"""No vocabulary has these, so linking them loads the model and runs every kind of search."""


class Server(NamedTuple):
    """One process's server, ready to `run` until it is told to stop."""

    release: str
    run: Callable[[], None]


@dataclass(frozen=True)
class Service:
    opening: OpenOptions
    host: str
    port: int
    api_key: str | None = field(repr=False)
    allowed_hosts: Sequence[str]
    allows_anyone: bool = False

    def __post_init__(self) -> None:
        if not (self.api_key or self.allows_anyone or is_loopback(self.host)):
            raise InputError(
                f"anyone who can reach {self.host} could query the service; set LINKER_API_KEY, or "
                "add --allow-anyone if something else guards it"
            )

    def run(self) -> None:
        with self.listen() as listener, OpenIndex(self.opening) as index:
            server = self.prepare(index, listener, Metrics())
            self.announce(server.release)
            server.run()

    def listen(self, reuse_port: bool = False) -> socket.socket:
        try:
            family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
            address = self.host, self.port
            listener = socket.create_server(address, family=family, reuse_port=reuse_port)
        except OSError as error:
            raise LinkerError(
                f"cannot listen on {self.host}:{self.port}: {error.strerror}; choose another "
                "--host or --port"
            ) from None
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener

    def announce(self, release: str) -> None:
        log.info("serving release %s at http://%s:%d", release, self.host, self.port)

    def prepare(self, index: OpenIndex, listener: socket.socket, metrics: Metrics) -> Server:
        """A wrong index or model shows now, and the first request does not wait for loading."""
        release = index.check()
        _warm_up(index)
        # A web page can reach loopback under its own site's name. Without a key, check Host.
        checks_host = self.allowed_hosts or (is_loopback(self.host) and not self.api_key)
        hosts = [self.host, *self.allowed_hosts] if checks_host else None
        config = uvicorn.Config(
            create_app(index, self.api_key, hosts, metrics),
            http=TimedProtocol,
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
            # Mentions may be patient data, and a path can hold a CUI, so no request is logged.
            access_log=False,
            log_level="warning",
        )
        gc.freeze()  # full collections then skip all that is loaded, and pause less
        return Server(release, partial(uvicorn.Server(config).run, [listener]))


def _warm_up(index: OpenIndex) -> None:
    """It leaves out the step of rewrites, so that no language model is asked about these texts."""
    mentions = list(map(Mention, _NEW_MENTIONS))
    index.run(lambda opened: Call(opened.linking, LinkOptions(), None).link_unless_recent(mentions))
    index.embed(_NEW_MENTIONS[:1])
