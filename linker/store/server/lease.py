"""The lease that admits one loader at a time to an index on a server.

A claim on it is a collection alias. A cluster orders the changes of aliases by consensus, so they
work with any one node down. A conditional write of a point would need one particular node.
"""

import logging
import os
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from qdrant_client import models

from linker.errors import StoreError
from linker.store.server.connection import tolerating
from linker.store.server.records import Records

log = logging.getLogger(__name__)

LEASE_SECONDS = 15.0
_CHANGE_SECONDS = 4


class Lease:
    """Whoever makes a claim and then sees no other holds the lease.

    The holder renames its claim often, with a higher beat, so an unchanged one has lapsed. Watching
    for change needs no agreement between the machines' clocks.
    """

    def __init__(self, records: Records, name: str = "lock", waits: bool = False) -> None:
        """One that `waits` is not refused while another loader holds the lease."""
        self._records, self._waits = records, waits
        self._call = records.connection.call
        self._prefix = f"{records.connection.namespace}__{name}-"
        self._owner, self._beat = uuid.uuid4().hex, 0
        self._renewing = threading.Lock()

    @contextmanager
    def held(self) -> Iterator[Callable[[], None]]:
        done = threading.Event()
        heartbeat = threading.Thread(target=self._keep_alive, args=(done,), daemon=True)
        try:
            self._acquire()
            heartbeat.start()
            holder = f"process {os.getpid()} on {socket.gethostname()}"
            if not self._waits:
                self._records.write("lease", {"holder": holder})
            yield self._renew
        finally:
            done.set()
            # A renewal that is stuck means that the server is away: let the lease lapse.
            if self._renewing.acquire(timeout=LEASE_SECONDS / 3):
                with suppress(StoreError):
                    self._withdraw(self._owner, self._beat)
                self._renewing.release()

    def _acquire(self) -> None:
        """Of several claims the lowest stays, and waits for the others to go."""
        first_seen: dict[str, tuple[int, float]] = {}
        while True:
            others = self._claims()
            has_claimed = others.pop(self._owner, None) == self._beat
            if not others and has_claimed:
                return
            if not others:
                claim = models.CreateAlias(
                    collection_name=self._records.meta,
                    alias_name=self._name(self._owner, self._beat),
                )
                self._change(models.CreateAliasOperation(create_alias=claim))
                continue
            if has_claimed and min(others) < self._owner:
                self._withdraw(self._owner, self._beat)
                self._owner = uuid.uuid4().hex
            if not (first_seen or self._waits):
                log.info("checking whether the other loader (%s) is still alive", self._holder())
            for owner, beat in others.items():
                first_beat, since = first_seen.setdefault(owner, (beat, time.monotonic()))
                if beat != first_beat and not self._waits:
                    raise self._taken()
                if beat != first_beat:
                    del first_seen[owner]
                elif time.monotonic() - since > LEASE_SECONDS:
                    self._withdraw(owner, beat)
            time.sleep(LEASE_SECONDS / 50)

    def _renew(self) -> None:
        """Renaming fails if another loader has withdrawn our claim."""
        with self._renewing:
            old, new = (self._name(self._owner, self._beat + step) for step in (0, 1))
            rename = models.RenameAlias(old_alias_name=old, new_alias_name=new)
            # An earlier try may have succeeded, so the list of claims decides.
            with tolerating(404):
                self._change(models.RenameAliasOperation(rename_alias=rename))
            if (beat := self._claims().get(self._owner)) is None:
                raise self._taken()
            self._beat = beat

    def _keep_alive(self, done: threading.Event) -> None:
        while not done.wait(LEASE_SECONDS / 10):
            with suppress(StoreError):
                self._renew()

    def _claims(self) -> dict[str, int]:
        """Each claim's beat, by its owner."""
        names = (a.alias_name for a in self._call(lambda client: client.get_aliases()).aliases)
        claims = (n.removeprefix(self._prefix) for n in names if n.startswith(self._prefix))
        return {owner: int(beat) for owner, beat in (claim.split("-") for claim in claims)}

    def _withdraw(self, owner: str, beat: int) -> None:
        claim = models.DeleteAlias(alias_name=self._name(owner, beat))
        with tolerating(404):
            self._change(models.DeleteAliasOperation(delete_alias=claim))

    def _change(self, operation: Any) -> None:
        self._call(lambda client: client.update_collection_aliases([operation], _CHANGE_SECONDS))

    def _name(self, owner: str, beat: int) -> str:
        return f"{self._prefix}{owner}-{beat}"

    def _holder(self) -> str:
        return str((self._records.read("lease") or {}).get("holder", "just started"))

    def _taken(self) -> StoreError:
        return StoreError(
            f"another loader ({self._holder()}) is working on {self._records.location}; wait for "
            "it to finish, then run this again"
        )
