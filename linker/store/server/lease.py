"""The lease that admits one loader at a time to an index on a server."""

import logging
import os
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from qdrant_client import models

from linker.errors import StoreError
from linker.store.protocol import Json
from linker.store.server.records import Records, match

log = logging.getLogger(__name__)

LEASE_SECONDS = 15.0


class Lease:
    """The holder rewrites the lease with a new `beat` often, so an unchanged one has lapsed.

    Watching for change needs no agreement between the machines' clocks.
    """

    def __init__(self, records: Records) -> None:
        self._records = records
        self._owner = uuid.uuid4().hex
        self._is_ours = match("owner", self._owner)
        # A majority read during our own renewal might find the copies in disagreement.
        self._renewing = threading.RLock()

    @contextmanager
    def held(self) -> Iterator[Callable[[], None]]:
        self._renew(match("beat", self._await_free_lease()))
        self._require_ours()
        done = threading.Event()
        heartbeat = threading.Thread(target=self._keep_alive, args=(done,), daemon=True)
        heartbeat.start()
        try:
            yield self._check
        finally:
            done.set()
            heartbeat.join(LEASE_SECONDS / 3)
            # A renewal that is stuck means that the server is away: let the lease lapse.
            if not heartbeat.is_alive():
                with suppress(StoreError):
                    last_beat = {"beat": self._owner}
                    self._records.write_if(self._is_ours, "lease", last_beat, **last_beat)

    def _renew(self, condition: models.Filter) -> None:
        fields = {"owner": self._owner, "beat": uuid.uuid4().hex}
        lease = fields | {"holder": f"process {os.getpid()} on {socket.gethostname()}"}
        with self._renewing:
            self._records.write_if(condition, "lease", lease, **fields)

    def _check(self) -> None:
        with self._renewing:
            self._renew(self._is_ours)
            self._require_ours()

    def _keep_alive(self, done: threading.Event) -> None:
        while not done.wait(LEASE_SECONDS / 10):
            with suppress(StoreError):
                self._renew(self._is_ours)

    def _await_free_lease(self) -> str:
        """The last beat of a lease that was given back or has lapsed."""
        first = lease = self._records.read("lease") or {}
        deadline = time.monotonic() + LEASE_SECONDS
        if "owner" in first:
            log.info("checking whether the loader in %s is still alive", first["holder"])
        while "owner" in lease and time.monotonic() < deadline:
            time.sleep(LEASE_SECONDS / 50)
            lease = self._records.read("lease") or {}
            if "owner" in lease and lease != first:
                raise self._taken(lease)
        return str(lease.get("beat", "none"))

    def _require_ours(self) -> None:
        lease = self._records.read("lease") or {}
        if lease.get("owner") != self._owner:
            raise self._taken(lease)

    def _taken(self, lease: Json) -> StoreError:
        return StoreError(
            f"another loader ({lease.get('holder', 'now finished')}) is working on "
            f"{self._records.location}; wait for it to finish, then run this again"
        )
