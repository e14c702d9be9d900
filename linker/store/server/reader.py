"""Reading an index on a server."""

import base64
import math
import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from qdrant_client import QdrantClient, models

from linker.errors import REPAIR, DamagedError
from linker.store import graph
from linker.store.protocol import PAGE_BYTES, Json, Point, Scored, Where
from linker.store.server.connection import tolerating
from linker.store.server.records import Records
from linker.types import Vectors

_SEARCH_BATCH = 128
_READ_BATCH = 2000


class ServerReader(Records):
    engine = "qdrant-server"

    def check(self, collection: str, points: int) -> None:
        fault = "it is missing"
        with tolerating(404):
            # The estimate is quick, and is wrong only while the server moves points about.
            for exact in (False, True):
                if (count := self._count(collection, exact)) == points:
                    return
            fault = f"it has {count} points, not {points}"
        raise DamagedError(f"{collection} at {self.location} is damaged ({fault}); {REPAIR}")

    def find(
        self,
        collection: str,
        field: str,
        values: Sequence[str],
        fields: Sequence[str],
        vectors: bool = False,
    ) -> list[Point]:
        if not values:
            return []
        pages = self._scroll(collection, _filter({field: values}), fields, vectors)
        return [point for page in pages for point in page]

    def fetch(
        self, collection: str, ids: Sequence[int], fields: Sequence[str], vectors: bool = False
    ) -> list[Point]:
        def retrieve(batch: Sequence[int], client: QdrantClient) -> list[models.Record]:
            return client.retrieve(collection, list(batch), list(fields) or False, vectors)

        return [
            Point.from_record(record)
            for start in range(0, len(ids), _READ_BATCH)
            for record in self._call(partial(retrieve, ids[start : start + _READ_BATCH]))
        ]

    def scan(self, collection: str, fields: Sequence[str]) -> Iterator[list[Point]]:
        return self._scroll(collection, None, fields, vectors=False)

    def search(
        self,
        collection: str,
        queries: Vectors,
        limit: int,
        where: Where | None = None,
        exact: bool = False,
        fast: bool = False,
    ) -> list[Scored]:
        filter_ = _filter(where)
        beam, oversampling = graph.beam(graph.SERVER_BEAMS, limit, fast)
        rescore = models.QuantizationSearchParams(
            ignore=exact, rescore=True, oversampling=oversampling
        )
        acorn = models.AcornSearchParams(enable=graph.needs_acorn(where))
        params = models.SearchParams(hnsw_ef=beam, exact=exact, quantization=rescore, acorn=acorn)
        requests = (
            models.QueryRequest(query=vector.tolist(), limit=limit, filter=filter_, params=params)
            for vector in queries
        )
        results: list[Scored] = []
        while batch := list(islice(requests, _SEARCH_BATCH)):
            answers: list[Any] = self._call(
                lambda client: client.query_batch_points(collection, batch)
            )
            results += [[(hit.id, hit.score) for hit in answer.points] for answer in answers]
        return results

    def check_artifact(self, name: str, size: int) -> None:
        self.check(name, math.ceil(size / PAGE_BYTES))

    def artifact_path(self, name: str) -> Path | None:
        return None

    def read_artifact(self, name: str, pages: Sequence[int]) -> Iterator[bytes]:
        for start in range(0, len(pages), _READ_BATCH):
            wanted = pages[start : start + _READ_BATCH]
            payloads = {point.id: point.payload for point in self.fetch(name, wanted, ["page"])}
            yield from (_unpacked(payloads.get(page, {})) for page in wanted)

    def unload(self, collection: str) -> None:
        """The server manages its own memory."""

    def close(self) -> None:
        self.connection.client.close()

    def _count(self, collection: str, exact: bool) -> int:
        return self._call(lambda client: client.count(collection, exact=exact)).count

    def _scroll(
        self, collection: str, filter_: models.Filter | None, fields: Sequence[str], vectors: bool
    ) -> Iterator[list[Point]]:
        pages = self.connection.scroll(
            collection,
            scroll_filter=filter_,
            limit=_READ_BATCH,
            with_payload=list(fields) or False,
            with_vectors=vectors,
        )
        return ([Point.from_record(record) for record in page] for page in pages)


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
