"""Reaching a Qdrant server: its URL, its key, and which failures are worth another try."""

import logging
import os
import re
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self, TypeVar
from urllib.parse import urlsplit

import grpc
import tenacity
from qdrant_client import QdrantClient
from qdrant_client.common.client_exceptions import QdrantException
from qdrant_client.http.exceptions import ApiException, UnexpectedResponse

from linker.errors import REPAIR, FullError, InputError, StoreError, UnavailableError, brief
from linker.store.protocol import Address

log = logging.getLogger(__name__)
T = TypeVar("T")

_FIRST_CONTACT_SECONDS = 3.0
_TRIES_AFTER_500 = 4
_NO_ANSWER = 0
_GRPC_STATUSES = {
    "UNAVAILABLE": _NO_ANSWER, "CANCELLED": _NO_ANSWER, "DEADLINE_EXCEEDED": 408,
    "UNAUTHENTICATED": 401, "PERMISSION_DENIED": 403, "NOT_FOUND": 404, "ALREADY_EXISTS": 409,
    "RESOURCE_EXHAUSTED": 429, "INTERNAL": 500, "UNKNOWN": 500,
}  # fmt: skip
_NO_SPACE = "No space left"
_FULL_TRAILER = "qdrant-insufficient-storage"
_PASSING = {_NO_ANSWER, 408, 429, 502, 503, 504}


class UnfinishedWriteError(Exception):
    """The server accepted a write but gave up waiting for it."""


@dataclass
class Failure(Exception):
    """A failed call, with the status that REST would give it."""

    status: int
    detail: str
    retry_after: float = 0.0


class RefusedError(StoreError):
    def __init__(self, message: str, status: int = 0) -> None:  # unpickling sets it afterwards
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
    def __init__(
        self, client: QdrantClient, location: str, namespace: str, key: str | None, patience: float
    ) -> None:
        self.client = client
        self.location = location
        self.address = Address(location, key, patience)
        self.namespace = namespace
        self._key = key
        self._patience = patience
        self._answered = False

    def __reduce__(self) -> tuple[object, ...]:
        """In another process it connects anew, and knows whether the server has ever answered."""
        arguments = self.location, self._key, self._patience
        return Connection.open, arguments, {"_answered": self._answered}

    @classmethod
    def open(cls, location: str, key: str | None, patience: float) -> Self:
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
        address, port = f"[{host}]" if ":" in host else host, port or (6334 if over_grpc else 6333)
        if key and not secure and host not in ("localhost", "127.0.0.1", "::1"):
            log.warning("the API key travels to %s unencrypted; https:// protects it", host)
        with warnings.catch_warnings(action="ignore"):
            client = QdrantClient(
                host=address,
                port=port,
                grpc_port=port,
                prefer_grpc=over_grpc,
                https=secure,
                prefix=url.path.strip("/") or None,
                api_key=key,
                timeout=max(int(patience), 30),
                check_compatibility=False,
                cloud_inference=True,  # only skips the client's slow search for texts to embed
                grpc_options={
                    "grpc.initial_reconnect_backoff_ms": 200,
                    "grpc.max_reconnect_backoff_ms": 500,
                },
            )
        return cls(
            client, url._replace(netloc=f"{address}:{port}").geturl(), namespace, key, patience
        )

    def call(self, request: Callable[[QdrantClient], T]) -> T:
        """Make an idempotent request, again and again while its failure may pass."""
        # A server that never answered is more likely misspelt than restarting.
        patience = self._patience if self._answered else min(self._patience, _FIRST_CONTACT_SECONDS)
        deadline = time.monotonic() + patience
        backoff = tenacity.wait_exponential(0.1, max=min(patience / 4, 5)) + tenacity.wait_random(
            0, 0.1
        )
        failures: list[Failure] = []

        def attempt() -> T:
            try:
                return request(self.client)
            except (ApiException, QdrantException, grpc.RpcError, UnfinishedWriteError) as error:
                failures.append(_classify(error))
                raise failures[-1] from None

        def hopeless(_state: tenacity.RetryCallState) -> bool:
            last = failures[-1]
            if last.status == 500:
                return sum(failure.status == 500 for failure in failures) >= _TRIES_AFTER_500
            return last.status not in _PASSING or time.monotonic() + last.retry_after > deadline

        try:
            answer = tenacity.Retrying(
                retry=tenacity.retry_if_exception_type(Failure),
                stop=hopeless,
                wait=lambda state: max(backoff(state), failures[-1].retry_after),
                reraise=True,
            )(attempt)
        except Failure as failure:
            self._answered |= failure.status == 404
            raise self._explain(failure) from None
        self._answered = True
        return answer

    def _explain(self, failure: Failure) -> StoreError:
        detail = failure.detail.replace(self._key, "***") if self._key else failure.detail
        server = f"the Qdrant server at {self.location}"
        if failure.status in _PASSING:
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


def _classify(error: Exception) -> Failure:
    if isinstance(error, UnexpectedResponse):
        wait = error.headers.get("Retry-After", "")
        detail = " ".join(error.content.decode(errors="replace").split())[:300]
        status = 507 if _NO_SPACE in detail else error.status_code or 500
        return Failure(status, detail, float(wait) if wait.isdigit() else 0.0)
    if isinstance(error, QdrantException):
        return Failure(429, brief(error), float(getattr(error, "retry_after_s", 0)))
    if isinstance(error, grpc.RpcError):
        detail = brief(Exception(error.details()))
        # A quota shares its status code with a rate limit, and differs by this trailer.
        trailers = {key for key, _ in error.trailing_metadata() or ()}
        if _NO_SPACE in detail or _FULL_TRAILER in trailers:
            return Failure(507, detail)
        return Failure(_GRPC_STATUSES.get(error.code().name, 400), detail)
    if isinstance(error, UnfinishedWriteError):
        return Failure(408, "a write did not complete")
    return Failure(_NO_ANSWER, brief(error))
