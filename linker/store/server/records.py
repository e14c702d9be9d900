"""Records on a server."""

import json
import secrets
import uuid
from collections.abc import Callable
from typing import Any

import tenacity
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


def record_id(key: str) -> int | str:
    return _LIVE_ID if key == "live" else str(uuid.uuid5(uuid.NAMESPACE_URL, key))


def match(field: str, value: str) -> models.Filter:
    condition = models.FieldCondition(key=field, match=models.MatchValue(value=value))
    return models.Filter(must=[condition])


def completed(result: models.UpdateResult) -> None:
    if result.status != models.UpdateStatus.COMPLETED:
        raise UnfinishedWriteError


class Records:
    """Each record is one point of a collection without vectors, so its update is atomic.

    On a cluster, writes go through one leader in order. A loader reads `from_majority`, since it
    must see the last write; a linker asks any node, and so survives the loss of the others.
    """

    def __init__(self, connection: Connection, from_majority: bool) -> None:
        self._call = connection.call
        self._meta = f"{connection.namespace}__meta"
        self._reserve = f"{connection.namespace}__reserve"
        self._consistency = models.ReadConsistencyType.MAJORITY if from_majority else None

    def read(self, key: str) -> Json | None:
        def retrieve(client: QdrantClient) -> list[models.Record]:
            ids = [record_id(key)]
            return client.retrieve(self._meta, ids, ["json"], consistency=self._consistency)

        points = []
        with tolerating(404):
            points = self._call(retrieve)
        return _record(points[0]) if points else None

    def of_kind(self, kind: str, fields: list[str] | bool = True) -> dict[str, Json]:
        def page(client: QdrantClient) -> tuple[list[models.Record], Any]:
            only, consistency = match("kind", kind), self._consistency
            return client.scroll(
                self._meta, only, 100, offset=offset, with_payload=fields, consistency=consistency
            )

        found: dict[str, Json] = {}
        offset = None
        with tolerating(404):
            while True:
                points, offset = self._call(page)
                found |= {(p.payload or {})["key"].partition("/")[2]: _record(p) for p in points}
                if offset is None:
                    break
        return dict(sorted(found.items()))

    def count(self, kind: str) -> int:
        return self._call(lambda c: c.count(self._meta, match("kind", kind))).count

    def write(self, key: str, record: Json, only: models.Filter | None = None, **more: str) -> None:
        """With `only`, a record that exists is replaced only if it passes that filter."""
        # As text, a record keeps its key order and its exact numbers over both transports.
        text = json.dumps(record, ensure_ascii=False)
        payload = {"key": key, "kind": key.split("/")[0], "json": text, **more}
        points = [models.PointStruct(id=record_id(key), vector={}, payload=payload)]
        self._update(lambda c: c.upsert(self._meta, points, ordering=_IN_ORDER, update_filter=only))

    def erase(self, key: str) -> None:
        selector = models.PointIdsList(points=[record_id(key)])
        self._update(lambda c: c.delete(self._meta, selector, ordering=_IN_ORDER))

    def reserve_space(self) -> None:
        """Keep a collection of random bytes, enough that dropping it lets records be written."""

        def fill(client: QdrantClient) -> None:
            log = client.get_collection(self._meta).config.wal_config
            megabytes = 2 * (log.wal_capacity_mb if log and log.wal_capacity_mb else 32) + 2
            if not client.collection_exists(self._reserve):
                client.create_collection(self._reserve, **_WITHOUT_VECTORS)
            for number in range(client.count(self._reserve).count, megabytes):
                filling = {"filling": secrets.token_urlsafe(3 << 18)}
                point = models.PointStruct(id=number, vector={}, payload=filling)
                completed(client.upsert(self._reserve, [point]))

        with tolerating(404), tolerating(409):
            self._call(fill)

    def _update(self, request: Callable[[QdrantClient], models.UpdateResult]) -> None:
        """A full server refuses even the write that a rollback needs, but it drops collections."""
        try:
            self._call(lambda c: completed(request(c)))
        except FullError:
            self._call(lambda c: c.delete_collection(self._reserve))
            # The server removes a dropped collection's files in the background.
            tenacity.Retrying(
                retry=tenacity.retry_if_exception_type(FullError),
                stop=tenacity.stop_after_delay(_FREEING_SECONDS),
                wait=tenacity.wait_fixed(0.5),
                reraise=True,
            )(self._call, lambda c: completed(request(c)))

    def create(self) -> None:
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
