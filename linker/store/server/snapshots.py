"""Cloning a collection inside a server, by recovering its snapshot under a new name."""

import logging
import os
from contextlib import closing, suppress
from urllib.parse import urlsplit

from qdrant_client import QdrantClient, models

from linker.errors import FullError, InputError, StoreError
from linker.store.server.connection import Connection

log = logging.getLogger(__name__)

_SECONDS = 3600
"""The server answers only when it has written, or recovered, the whole snapshot."""
_USUAL_GRPC_PORT, _USUAL_REST_PORT = 6334, 6333
_FOLDER_IN_DOCKER = "file:///qdrant/snapshots"


def clone(connection: Connection, source: str, collection: str) -> bool:
    """False if the server or its layout forbids it. The log then says why."""
    if connection.is_cluster():
        obstacle = "a snapshot holds only one node's shards"
    elif (url := _rest_url(connection.address.location)) is None:
        obstacle = "snapshots need REST, whose port QDRANT_REST_PORT can give"
    else:
        try:
            _clone(url, connection, source, collection)
            return True
        except FullError:
            raise
        except StoreError as error:
            connection.call(lambda client: client.delete_collection(collection))
            obstacle = str(error).partition(";")[0]
    log.info("building anew, since %s cannot be cloned: %s", source, obstacle)
    return False


def _clone(url: str, connection: Connection, source: str, collection: str) -> None:
    """The server fetches the snapshot from itself, so none of it passes through the loader."""
    key = connection.address.api_key
    rest = Connection.open(f"{url}#{connection.namespace}", key, 0, timeout=_SECONDS)

    def recover(client: QdrantClient) -> None:
        priority = models.SnapshotPriority.SNAPSHOT
        client.recover_snapshot(collection, place, api_key=key, priority=priority, wait=True)

    with closing(rest.client):
        snapshot = rest.call(lambda client: client.create_snapshot(source, wait=True))
        assert snapshot is not None
        try:
            place = f"{url}/collections/{source}/snapshots/{snapshot.name}"
            try:
                rest.call(recover)
            except StoreError as refusal:
                place = f"{_FOLDER_IN_DOCKER}/{source}/{snapshot.name}"
                with suppress(StoreError):
                    return rest.call(recover)
                raise refusal from None
        finally:
            with suppress(StoreError):
                rest.call(lambda client: client.delete_snapshot(source, snapshot.name))


def _rest_url(location: str) -> str | None:
    url = urlsplit(location)._replace(fragment="")
    if url.scheme.startswith("http"):
        return url.geturl().rstrip("/")
    usual = str(_USUAL_REST_PORT) if url.port == _USUAL_GRPC_PORT else ""
    if not (port := os.environ.get("QDRANT_REST_PORT", "").strip() or usual):
        return None
    if not port.isdecimal():
        raise InputError(f"QDRANT_REST_PORT is {port[:20]!r}; give a number, such as 6333")
    return f"{url.scheme.replace('grpc', 'http')}://{url.netloc.rpartition(':')[0]}:{port}"
