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

from linker.errors import FullError
from linker.store.protocol import Json
from linker.store.server.connection import Connection, UnfinishedWriteError, tolerating

_LIVE_ID = 0
_IN_ORDER = models.WriteOrdering.STRONG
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


def match(field: str, value: str) -> models.Filter:
    condition = models.FieldCondition(key=field, match=models.MatchValue(value=value))
    return models.Filter(must=[condition])


def completed(result: models.UpdateResult) -> None:
    """A server may answer 200 to a write that it has not finished."""
    if result.status != models.UpdateStatus.COMPLETED:
        raise UnfinishedWriteError


class Records:
    """Each record is one point of a collection without vectors, so its update is atomic.

    On a cluster, writes go through one leader in order.
    """

    _consistency: models.ReadConsistencyType | None = None
    """By default any node answers a read, so a linker survives the loss of the others."""

    def __init__(self, connection: Connection) -> None:
        self.address = connection.address
        self.location = connection.address.location
        self._connection = connection
        self._call = connection.call
        self._meta = f"{connection.namespace}__meta"
        self._reserve = f"{connection.namespace}__reserve"

    def read(self, key: str) -> Json | None:
        def retrieve(client: QdrantClient) -> list[models.Record]:
            ids = [_record_id(key)]
            return client.retrieve(self._meta, ids, ["json"], consistency=self._consistency)

        points = []
        with tolerating(404):
            points = self._call(retrieve)
        return _record(points[0]) if points else None

    def records(self, kind: str) -> dict[str, Json]:
        return self._scroll_records(kind, ["key", "json"])

    def record_names(self, kind: str) -> list[str]:
        return list(self._scroll_records(kind, ["key"]))

    def count_records(self, kind: str) -> int:
        return self._call(lambda client: client.count(self._meta, match("kind", kind))).count

    def write(self, key: str, record: Json) -> None:
        self.write_if(None, key, record)

    def write_if(
        self, condition: models.Filter | None, key: str, record: Json, **fields: str
    ) -> None:
        """A record that exists is replaced only if its `fields` meet the condition."""
        # As text, a record keeps its key order and its exact numbers over both transports.
        text = json.dumps(record, ensure_ascii=False)
        payload = {"key": key, "kind": key.split("/")[0], "json": text, **fields}
        points = [models.PointStruct(id=_record_id(key), vector={}, payload=payload)]
        self._update(
            lambda client: client.upsert(
                self._meta, points, ordering=_IN_ORDER, update_filter=condition
            )
        )

    def erase(self, key: str) -> None:
        selector = models.PointIdsList(points=[_record_id(key)])
        self._update(lambda client: client.delete(self._meta, selector, ordering=_IN_ORDER))

    def _reserve_space(self) -> None:
        """Keep a collection of random bytes, enough that dropping it lets records be written."""

        def fill(client: QdrantClient) -> None:
            wal = client.get_collection(self._meta).config.wal_config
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
        pages = self._connection.scroll(
            self._meta,
            scroll_filter=match("kind", kind),
            limit=100,
            with_payload=fields,
            consistency=self._consistency,
        )
        records = {}
        with tolerating(404):
            for point in chain.from_iterable(pages):
                name = (point.payload or {})["key"].partition("/")[2]
                records[name] = _record(point)
        return dict(sorted(records.items()))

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
            if not client.collection_exists(self._meta):
                # Two of the three copies confirm each write.
                client.create_collection(self._meta, write_consistency_factor=2, **_WITHOUT_VECTORS)
            if len(client.get_collection(self._meta).payload_schema) < 3:
                for field in ("kind", "owner", "beat"):
                    client.create_payload_index(self._meta, field, models.PayloadSchemaType.KEYWORD)

        with tolerating(409):
            self._call(create)


def _record(point: models.Record) -> Json:
    try:
        return dict(json.loads((point.payload or {}).get("json", "{}")))
    except (ValueError, TypeError):
        return {}
