"""Reaching a Qdrant server: its URL, its key, and which failures are worth another try."""

import os
import random
import re
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import astuple
from typing import Any, NamedTuple, Self, TypeVar
from urllib.parse import urlsplit

import grpc
from qdrant_client import QdrantClient, models
from qdrant_client.common.client_exceptions import QdrantException
from qdrant_client.http.exceptions import ApiException, UnexpectedResponse

from linker.errors import REPAIR, FullError, InputError, StoreError, UnavailableError, brief
from linker.store.protocol import Address
from linker.system.privacy import check_key_is_protected, is_this_machine, without_proxy

T = TypeVar("T")

CONSENSUS_SECONDS = 10
"""A cluster loses a change if its leader dies meanwhile, and would wait out the whole timeout."""
_FIRST_CONTACT_SECONDS = 3.0
_LONGEST_PAUSE_SECONDS = 5.0
_TRIES_AFTER_500 = 4
_NO_ANSWER = 0
_GRPC_STATUSES = {
    "UNAVAILABLE": _NO_ANSWER, "CANCELLED": _NO_ANSWER, "DEADLINE_EXCEEDED": 408,
    "UNAUTHENTICATED": 401, "PERMISSION_DENIED": 403, "NOT_FOUND": 404, "ALREADY_EXISTS": 409,
    "RESOURCE_EXHAUSTED": 429, "INTERNAL": 500, "UNKNOWN": 500, "FAILED_PRECONDITION": 500,
}  # fmt: skip
_NO_SPACE = "No space left"
_FULL_TRAILER = "qdrant-insufficient-storage"
_TRANSIENT = {_NO_ANSWER, 408, 429, 502, 503, 504}


class UnfinishedWriteError(Exception):
    """The server accepted a write but gave up waiting for it."""


class _Failure(NamedTuple):
    """A failed call, with the status that REST would give it."""

    status: int
    detail: str
    retry_after: float = 0.0


class RefusedError(StoreError):
    """The server answered with a status that another try would not change."""

    def __init__(self, message: str, status: int = 0) -> None:  # pickle needs the default
        super().__init__(message)
        self.status = status


@contextmanager
def tolerating(status: int) -> Iterator[None]:
    try:
        yield
    except RefusedError as error:
        if error.status != status:
            raise


class Connection:
    def __init__(self, client: QdrantClient, address: Address, namespace: str) -> None:
        self.client = client
        self.address = address
        self.namespace = namespace
        self.meta = f"{namespace}__meta"
        self._has_answered = False
        self._nodes: int | None = None

    def __reduce__(self) -> tuple[object, ...]:
        """In another process it connects anew, and knows whether the server has ever answered."""
        return Connection.open, astuple(self.address), {"_has_answered": self._has_answered}

    @classmethod
    def open(cls, location: str, key: str | None, patience: float, timeout: int = 30) -> Self:
        """`http(s)://` is REST and `grpc(s)://` gRPC; `#name` picks one of a server's indexes."""
        if "@" in location or "?" in location:
            raise InputError("the index URL takes no password or query; set QDRANT_API_KEY instead")
        key = (key or os.environ.get("QDRANT_API_KEY", "")).strip() or None
        if key and not re.fullmatch("[ -~]+", key):
            raise InputError("QDRANT_API_KEY has characters that a key cannot have; set it again")
        try:
            url = urlsplit(location)
            host, port, namespace = url.hostname, url.port, url.fragment or "umls"
            if url.scheme not in ("http", "https", "grpc", "grpcs") or not host:
                raise ValueError("no such scheme or host")
            if not re.fullmatch("[A-Za-z0-9-]{1,40}", namespace):
                raise ValueError("the name after # takes letters, digits and hyphens")
        except ValueError as error:
            raise InputError(
                f"{location} is not a Qdrant URL ({error}); write http://HOST:6333 or "
                "grpc://HOST:6334"
            ) from None
        secure, over_grpc = url.scheme.endswith("s"), url.scheme.startswith("grpc")
        # Messages show the port, since `https://` without one means 6333 here and not 443.
        port = port or (6334 if over_grpc else 6333)
        url_host = f"[{host}]" if ":" in host else host
        if key:
            check_key_is_protected("QDRANT_API_KEY", host, secure)
        with warnings.catch_warnings(action="ignore"):
            client = QdrantClient(
                host=url_host,
                port=port,
                grpc_port=port,
                prefer_grpc=over_grpc,
                https=secure,
                prefix=url.path.strip("/") or None,
                api_key=key,
                timeout=max(int(patience), timeout),
                check_compatibility=False,
                cloud_inference=True,  # only skips the client's slow search for texts to embed
                grpc_options={
                    "grpc.initial_reconnect_backoff_ms": 200,
                    "grpc.max_reconnect_backoff_ms": 500,
                    "grpc.enable_http_proxy": int(not is_this_machine(host)),
                },
                mounts=without_proxy(host),
            )
        location = url._replace(netloc=f"{url_host}:{port}").geturl()
        return cls(client, Address(location, key, patience), namespace)

    def call(self, request: Callable[[QdrantClient], T]) -> T:
        """Make an idempotent request, and repeat it while its failure may be transient."""
        patience = self.address.patience
        if not self._has_answered:  # Such a server is more likely misspelt than restarting.
            patience = min(patience, _FIRST_CONTACT_SECONDS)
        deadline = time.monotonic() + patience
        backoff, internal_errors = 0.1, 0
        while True:
            try:
                answer = request(self.client)
            except (ApiException, QdrantException, grpc.RpcError, UnfinishedWriteError) as error:
                failure = _classify(error)
            else:
                self._has_answered = True
                return answer
            # A cluster answers 500 for as long as it waits for a node that is away.
            if failure.status == 500 and self._may_be_cluster():
                failure = failure._replace(status=503)
            if failure.status == 500:
                internal_errors += 1
                may_retry = internal_errors < _TRIES_AFTER_500
            else:
                is_in_time = time.monotonic() + failure.retry_after <= deadline
                may_retry = failure.status in _TRANSIENT and is_in_time
            if not may_retry:
                self._has_answered |= failure.status == 404
                raise self._explain(failure)
            pause = min(backoff, patience / 4, _LONGEST_PAUSE_SECONDS) + random.uniform(0, 0.1)
            time.sleep(max(pause, failure.retry_after))
            backoff *= 2

    def nodes(self) -> int:
        """How many nodes hold the index's records, which is up to three. 0 if there is no index."""
        with tolerating(404):
            return self._nodes or self.call(self._count_nodes)
        return 0

    def is_cluster(self) -> bool:
        return self.nodes() > 1

    def _count_nodes(self, client: QdrantClient) -> int:
        info = client.collection_cluster_info(self.meta)
        self._nodes = len(info.local_shards) + len(info.remote_shards)
        return self._nodes

    def _may_be_cluster(self) -> bool:
        """It asks once, and never fails."""
        with suppress(ApiException, QdrantException, grpc.RpcError):
            return (self._nodes or self._count_nodes(self.client)) > 1
        return False

    def scroll(self, collection: str, **options: Any) -> Iterator[list[models.Record]]:
        """Every page of the client's `scroll`."""
        offset = None

        def next_page(client: QdrantClient) -> tuple[list[models.Record], Any]:
            return client.scroll(collection, offset=offset, **options)

        while True:
            records, offset = self.call(next_page)
            yield records
            if offset is None:
                return

    def _explain(self, failure: _Failure) -> StoreError:
        key = self.address.api_key
        detail = failure.detail.replace(key, "***") if key else failure.detail
        server = f"the Qdrant server at {self.address.location}"
        if failure.status in _TRANSIENT:
            return UnavailableError(
                f"cannot reach {server}: {detail}; check that it is running and that the URL is "
                "right (http:// for REST, grpc:// for gRPC)"
            )
        if failure.status in (401, 403):
            remedy = "set QDRANT_API_KEY to its key (the loader needs the write key)"
            return RefusedError(f"{server} refused the API key; {remedy}", failure.status)
        if failure.status == 507:
            return FullError(
                f"{server} answered 507: {detail}; free space there (`loader prune` may help), "
                "then rerun"
            )
        remedy = REPAIR if failure.status == 404 else "see its log"
        return RefusedError(
            f"{server} answered {failure.status}: {detail}; {remedy}", failure.status
        )


def _classify(error: Exception) -> _Failure:
    if isinstance(error, UnexpectedResponse):
        wait = error.headers.get("Retry-After", "")
        detail = " ".join(error.content.decode(errors="replace").split())[:300]
        status = 507 if _NO_SPACE in detail else error.status_code or 500
        return _Failure(status, detail, float(wait) if wait.isdigit() else 0.0)
    if isinstance(error, QdrantException):
        return _Failure(429, brief(error), float(getattr(error, "retry_after_s", 0)))
    if isinstance(error, grpc.RpcError):
        detail = brief(Exception(error.details()))
        # A quota shares its status code with a rate limit, and differs by this trailer.
        trailers = {key for key, _ in error.trailing_metadata() or ()}
        if _NO_SPACE in detail or _FULL_TRAILER in trailers:
            return _Failure(507, detail)
        return _Failure(_GRPC_STATUSES.get(error.code().name, 400), detail)
    if isinstance(error, UnfinishedWriteError):
        return _Failure(408, "a write did not complete")
    return _Failure(_NO_ANSWER, brief(error))
