"""Reading an index on a server."""

import base64
import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from qdrant_client import QdrantClient, models

from linker.errors import REPAIR, DamagedError
from linker.store import graph
from linker.store.protocol import PAGE_BYTES, Json, Point, Scored, Where
from linker.store.server.connection import Connection, tolerating
from linker.store.server.records import Records
from linker.types import Vectors

_SEARCH_BATCH = 128
_PAGE = 2000


class ServerReader:
    engine = "qdrant-server"
    _from_majority = False

    def __init__(self, connection: Connection) -> None:
        self.location = connection.location
        self.address = connection.address
        self._connection = connection
        self._call = connection.call
        self._records = Records(connection, self._from_majority)

    def read(self, key: str) -> Json | None:
        return self._records.read(key)

    def records(self, kind: str) -> dict[str, Json]:
        return self._records.of_kind(kind)

    def record_names(self, kind: str) -> list[str]:
        return list(self._records.of_kind(kind, ["key"]))

    def count_records(self, kind: str) -> int:
        return self._records.count(kind)

    def check(self, collection: str, points: int) -> None:
        fault = "it is missing"
        with tolerating(404):
            # The estimate is quick, and is wrong only while the server moves points about.
            for exact in (False, True):
                if (found := self._count(collection, exact)) == points:
                    return
            fault = f"it has {found} points, not {points}"
        raise DamagedError(f"{collection} at {self.location} is damaged ({fault}); {REPAIR}")

    def find(
        self,
        collection: str,
        field: str,
        values: Sequence[str],
        fields: Sequence[str],
        vectors: bool = False,
    ) -> list[Point]:
        pages = (
            self._scroll(collection, _filter({field: values}), fields, vectors) if values else ()
        )
        return [point for page in pages for point in page]

    def fetch(
        self, collection: str, ids: Sequence[int], fields: Sequence[str], vectors: bool = False
    ) -> list[Point]:
        def page(start: int, client: QdrantClient) -> list[models.Record]:
            wanted = list(ids[start : start + _PAGE])
            return client.retrieve(collection, wanted, list(fields) or False, vectors)

        starts = range(0, len(ids), _PAGE)
        return [_point(record) for at in starts for record in self._call(partial(page, at))]

    def scan(self, collection: str, fields: Sequence[str]) -> Iterator[list[Point]]:
        return self._scroll(collection, None, fields, vectors=False)

    def search(
        self,
        collection: str,
        queries: Vectors,
        limit: int,
        where: Where | None = None,
        exact: bool = False,
        lean: bool = False,
    ) -> list[Scored]:
        only = _filter(where)
        beam, oversampling = graph.beam(graph.SERVER_BEAMS, limit, lean)
        rescore = models.QuantizationSearchParams(
            ignore=exact, rescore=True, oversampling=oversampling
        )
        acorn = models.AcornSearchParams(enable=graph.is_unlinked(where))
        params = models.SearchParams(hnsw_ef=beam, exact=exact, quantization=rescore, acorn=acorn)
        requests = (
            models.QueryRequest(query=vector.tolist(), limit=limit, filter=only, params=params)
            for vector in queries
        )
        return self._query(collection, requests)

    def check_artifact(self, name: str, size: int) -> None:
        self.check(name, -(-size // PAGE_BYTES))

    def artifact_path(self, name: str) -> Path | None:
        return None

    def read_artifact(self, name: str, pages: Sequence[int]) -> Iterator[bytes]:
        for start in range(0, len(pages), _PAGE):
            wanted = pages[start : start + _PAGE]
            found = {point.id: point.payload for point in self.fetch(name, wanted, ["page"])}
            yield from (_unpacked(found.get(page, {})) for page in wanted)

    def unload(self, collection: str) -> None:
        """The server manages its own memory."""

    def close(self) -> None:
        self._connection.client.close()

    def _count(self, collection: str, exact: bool) -> int:
        return self._call(lambda c: c.count(collection, exact=exact)).count

    def _query(self, collection: str, requests: Iterator[models.QueryRequest]) -> list[Scored]:
        found: list[Scored] = []
        while batch := list(islice(requests, _SEARCH_BATCH)):
            responses: list[Any] = self._call(lambda c: c.query_batch_points(collection, batch))
            found += [[(hit.id, hit.score) for hit in response.points] for response in responses]
        return found

    def _scroll(
        self, collection: str, only: models.Filter | None, fields: Sequence[str], vectors: bool
    ) -> Iterator[list[Point]]:
        def page(client: QdrantClient) -> tuple[list[models.Record], Any]:
            return client.scroll(
                collection,
                only,
                limit=_PAGE,
                offset=offset,
                with_payload=list(fields) or False,
                with_vectors=vectors,
            )

        offset = None
        while True:
            records, offset = self._call(page)
            yield [_point(record) for record in records]
            if offset is None:
                return


def packed(page: bytes) -> Json:
    """The payload of the point that holds one page of an artifact."""
    return {"page": base64.b64encode(zlib.compress(page, 1)).decode()}


def _unpacked(payload: Json) -> bytes:
    try:
        return zlib.decompress(base64.b64decode(payload["page"]))
    except (KeyError, ValueError, TypeError, zlib.error):
        return b""


def _filter(where: Where | None) -> models.Filter | None:
    conditions: list[models.Condition] = [
        models.FieldCondition(key=field, match=models.MatchAny(any=list(values)))
        for field, values in (where or {}).items()
    ]
    return models.Filter(must=conditions) if conditions else None


def _point(record: Any) -> Point:
    stored = None if record.vector is None else np.array(record.vector, dtype=np.float32)
    return Point(record.id, record.payload or {}, stored)
