"""Records on a server."""

import json
import secrets
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from itertools import chain
from typing import Any

from qdrant_client import QdrantClient, models

from linker.errors import FullError, UnavailableError
from linker.store.protocol import Json
from linker.store.server.connection import Connection, UnfinishedWriteError, tolerating

_LIVE_ID = 0
_IN_ORDER = models.WriteOrdering.MEDIUM
"""Through one leader, which is chosen among the nodes that are up."""
_QUORUM_TRIES = 50
_WITHOUT_VECTORS: dict[str, Any] = {
    "vectors_config": {},
    # One shard, with a copy on each of up to three nodes.
    "shard_number": 1,
    "replication_factor": 3,
    "optimizers_config": models.OptimizersConfigDiff(default_segment_number=1),
    # A collection takes writes while the disk has room for two files of its log.
    "wal_config": models.WalConfigDiff(wal_capacity_mb=1),
}
_FREEING_SECONDS = 5


def _record_id(key: str) -> int | str:
    return _LIVE_ID if key == "live" else str(uuid.uuid5(uuid.NAMESPACE_URL, key))


def _of_kind(kind: str) -> models.Filter:
    condition = models.FieldCondition(key="kind", match=models.MatchValue(value=kind))
    return models.Filter(must=[condition])


def completed(result: models.UpdateResult) -> None:
    """A server may answer 200 to a write that it has not finished."""
    if result.status != models.UpdateStatus.COMPLETED:
        raise UnfinishedWriteError


class Records:
    """Each record is one point of a collection without vectors, so its update is atomic.

    On a cluster, writes go through one leader in order.
    """

    _needs_quorum = False
    """By default any node answers a read, so a linker survives the loss of the others."""

    def __init__(self, connection: Connection) -> None:
        self.address = connection.address
        self.location = connection.address.location
        self.connection = connection
        self._call = connection.call
        self.meta = connection.meta
        self._reserve = f"{connection.namespace}__reserve"

    def read(self, key: str) -> Json | None:
        def retrieve(consistency: models.ReadConsistencyType | None) -> list[models.Record]:
            ids = [_record_id(key)]
            return self._call(
                lambda c: c.retrieve(self.meta, ids, ["json"], consistency=consistency)
            )

        return next(map(_record, self._agreed(retrieve)), None)

    def records(self, kind: str) -> dict[str, Json]:
        return self._scroll_records(kind, ["key", "json"])

    def record_names(self, kind: str) -> list[str]:
        return list(self._scroll_records(kind, ["key"]))

    def count_records(self, kind: str) -> int:
        return self._call(lambda client: client.count(self.meta, _of_kind(kind))).count

    def write(self, key: str, record: Json) -> None:
        # As text, a record keeps its key order and its exact numbers over both transports.
        text = json.dumps(record, ensure_ascii=False)
        payload = {"key": key, "kind": key.split("/")[0], "json": text}
        points = [models.PointStruct(id=_record_id(key), vector={}, payload=payload)]
        self._update(lambda client: client.upsert(self.meta, points, ordering=_IN_ORDER))

    def erase(self, key: str) -> None:
        selector = models.PointIdsList(points=[_record_id(key)])
        self._update(lambda client: client.delete(self.meta, selector, ordering=_IN_ORDER))

    def _reserve_space(self) -> None:
        """Keep a collection of random bytes, enough that dropping it lets records be written."""

        def fill(client: QdrantClient) -> None:
            wal = client.get_collection(self.meta).config.wal_config
            megabytes = 2 * (wal.wal_capacity_mb if wal and wal.wal_capacity_mb else 32) + 2
            if not client.collection_exists(self._reserve):
                client.create_collection(self._reserve, **_WITHOUT_VECTORS)
            for number in range(client.count(self._reserve).count, megabytes):
                filling = {"filling": secrets.token_urlsafe(3 << 18)}
                point = models.PointStruct(id=number, vector={}, payload=filling)
                completed(client.upsert(self._reserve, [point]))

        with tolerating(404), tolerating(409):
            self._call(fill)

    def _scroll_records(self, kind: str, fields: list[str]) -> dict[str, Json]:
        def scroll(consistency: models.ReadConsistencyType | None) -> list[models.Record]:
            pages = self.connection.scroll(
                self.meta,
                scroll_filter=_of_kind(kind),
                limit=100,
                with_payload=fields,
                consistency=consistency,
            )
            return list(chain.from_iterable(pages))

        points = self._agreed(scroll)
        records = {(p.payload or {})["key"].partition("/")[2]: _record(p) for p in points}
        return dict(sorted(records.items()))

    def _agreed(
        self, read: Callable[[models.ReadConsistencyType | None], list[models.Record]]
    ) -> list[models.Record]:
        """A quorum omits a record whose copies differ, so a plain read shows when to ask again.

        Qdrant's `majority` would ask every node, and fail if one is down.
        """
        with tolerating(404):
            if not (self._needs_quorum and self.connection.is_cluster()):
                return read(None)
            for _ in range(_QUORUM_TRIES):
                agreed = read(models.ReadConsistencyType.QUORUM)
                if {point.id for point in agreed} >= {point.id for point in read(None)}:
                    return agreed
                time.sleep(0.2)
            raise UnavailableError(
                f"the nodes of {self.location} disagree on the index's records; wait until its "
                "replicas have recovered, and run this again"
            )
        return []

    def _update(self, request: Callable[[QdrantClient], models.UpdateResult]) -> None:
        """A full server refuses even the write that a rollback needs, but it drops collections."""

        def update() -> None:
            self._call(lambda client: completed(request(client)))

        with suppress(FullError):
            return update()
        self._call(lambda client: client.delete_collection(self._reserve))
        # The server removes a dropped collection's files in the background.
        deadline = time.monotonic() + _FREEING_SECONDS
        while time.monotonic() < deadline:
            with suppress(FullError):
                return update()
            time.sleep(0.5)
        return update()

    def _create_meta_collection(self) -> None:
        def create(client: QdrantClient) -> None:
            if not client.collection_exists(self.meta):
                # Two of the three copies confirm each write.
                client.create_collection(self.meta, write_consistency_factor=2, **_WITHOUT_VECTORS)
            if "kind" not in client.get_collection(self.meta).payload_schema:
                client.create_payload_index(self.meta, "kind", models.PayloadSchemaType.KEYWORD)

        with tolerating(409):
            self._call(create)


def _record(point: models.Record) -> Json:
    try:
        return dict(json.loads((point.payload or {}).get("json", "{}")))
    except (ValueError, TypeError):
        return {}
