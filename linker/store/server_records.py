"""Records on a server, and the lease among them that admits one loader at a time."""

import json
import logging
import os
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from qdrant_client import QdrantClient, models

from linker.errors import StoreError
from linker.store.base import Json
from linker.store.connection import Connection, UnfinishedWriteError, tolerating

log = logging.getLogger(__name__)

LEASE_SECONDS = 15.0
_LIVE_ID = 0


def record_id(key: str) -> int | str:
    return _LIVE_ID if key == "live" else str(uuid.uuid5(uuid.NAMESPACE_URL, key))


def match(field: str, value: str) -> models.Filter:
    condition = models.FieldCondition(key=field, match=models.MatchValue(value=value))
    return models.Filter(must=[condition])


def completed(result: models.UpdateResult) -> None:
    if result.status != models.UpdateStatus.COMPLETED:
        raise UnfinishedWriteError


class ServerRecords:
    """Each record is one point of a collection without vectors, so its update is atomic."""

    def __init__(self, connection: Connection) -> None:
        self.location = connection.location
        self._connection = connection
        self._call = connection.call
        self._meta = f"{connection.namespace}__meta"

    def read(self, key: str) -> Json | None:
        points = []
        with tolerating(404):
            points = self._call(lambda c: c.retrieve(self._meta, [record_id(key)], ["json"]))
        return _record(points[0]) if points else None

    def write(self, key: str, record: Json) -> None:
        self._put(key, record)

    def erase(self, key: str) -> None:
        selector = models.PointIdsList(points=[record_id(key)])
        self._call(lambda c: completed(c.delete(self._meta, selector, wait=True)))

    def records(self, kind: str) -> dict[str, Json]:
        def page(client: QdrantClient) -> tuple[list[models.Record], Any]:
            return client.scroll(self._meta, match("kind", kind), limit=100, offset=offset)

        found: dict[str, Json] = {}
        offset = None
        with tolerating(404):
            while True:
                points, offset = self._call(page)
                found |= {(p.payload or {})["key"].partition("/")[2]: _record(p) for p in points}
                if offset is None:
                    break
        return dict(sorted(found.items()))

    @contextmanager
    def lock(self) -> Iterator[Callable[[], None]]:
        """Hold a lease by rewriting it often. One that stays unchanged for long is a dead one.

        Watching for change needs no agreement between the machines' clocks.
        """
        self._create_meta()
        owner = uuid.uuid4().hex
        holder = f"process {os.getpid()} on {socket.gethostname()}"

        def renew(only: models.Filter) -> None:
            beat = uuid.uuid4().hex
            lease = {"owner": owner, "holder": holder, "beat": beat}
            self._put("lease", lease, only, owner=owner, beat=beat)

        def check() -> None:
            renew(match("owner", owner))
            self._require_owner(owner)

        def keep_alive() -> None:
            while not done.wait(LEASE_SECONDS / 10):
                with suppress(StoreError):
                    renew(match("owner", owner))

        renew(match("beat", self._await_free_lease()))
        self._require_owner(owner)
        done = threading.Event()
        heart = threading.Thread(target=keep_alive, daemon=True)
        heart.start()
        try:
            yield check
        finally:
            done.set()
            heart.join(LEASE_SECONDS / 3)
            # A renewal that is stuck means that the server is away: let the lease lapse.
            if not heart.is_alive():
                with suppress(StoreError):
                    self._put("lease", {"beat": owner}, match("owner", owner), beat=owner)

    def _await_free_lease(self) -> str:
        """The last beat of a lease that was given back or has lapsed."""
        first = lease = self.read("lease") or {"beat": "none"}
        deadline = time.monotonic() + LEASE_SECONDS
        if "owner" in first:
            log.info("checking whether the loader in %s is still alive", first["holder"])
        while "owner" in lease and time.monotonic() < deadline:
            time.sleep(LEASE_SECONDS / 50)
            lease = self.read("lease") or {"beat": "none"}
            if "owner" in lease and lease != first:
                raise self._taken(lease)
        return str(lease["beat"])

    def _require_owner(self, owner: str) -> None:
        lease = self.read("lease") or {}
        if lease.get("owner") != owner:
            raise self._taken(lease)

    def _taken(self, lease: Json) -> StoreError:
        return StoreError(
            f"another loader ({lease.get('holder', 'now finished')}) is working on "
            f"{self.location}; wait for it to finish, then run this again"
        )

    def _put(self, key: str, record: Json, only: models.Filter | None = None, **more: str) -> None:
        # As text, a record keeps its key order and its exact numbers over both transports.
        payload = {"key": key, "kind": key.split("/")[0], "json": json.dumps(record), **more}
        point = models.PointStruct(id=record_id(key), vector={}, payload=payload)
        self._call(
            lambda c: completed(c.upsert(self._meta, [point], wait=True, update_filter=only))
        )

    def _create_meta(self) -> None:
        def create(client: QdrantClient) -> None:
            if not client.collection_exists(self._meta):
                # One shard, with a copy on each of up to three nodes that all confirm a write.
                client.create_collection(
                    self._meta,
                    vectors_config={},
                    shard_number=1,
                    replication_factor=3,
                    write_consistency_factor=2,
                    optimizers_config=models.OptimizersConfigDiff(default_segment_number=1),
                )
            if len(client.get_collection(self._meta).payload_schema) < 3:
                for field in ("kind", "owner", "beat"):
                    client.create_payload_index(self._meta, field, models.PayloadSchemaType.KEYWORD)

        with tolerating(409):
            self._call(create)


def _record(point: models.Record) -> Json:
    return dict(json.loads((point.payload or {}).get("json", "{}")))
