"""What is refused before a request's body is parsed: a wrong host or key, or too large a body."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from linker.service.fhir.resources import failure
from linker.service.schemas import MAX_BODY_BYTES
from linker.system.privacy import is_loopback

_OPEN_PATHS = {"/", "/openapi.json", "/livez", "/readyz"}
_TOO_LARGE = f"the body is over {MAX_BODY_BYTES} bytes; send smaller batches"


class Guard:
    def __init__(self, app: ASGIApp, api_key: str | None, hosts: Sequence[str] | None) -> None:
        """With `hosts`, a request must name one of them or loopback."""
        self._hosts = hosts and {"localhost", *filter(None, map(_host_name, hosts))}
        self._app = app
        self._key = api_key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def limited() -> Message:
            # A chunked body declares no length.
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > MAX_BODY_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, limited, send)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        if not self._knows(_host_name(headers.get("host", "localhost"))):
            detail = "this Host is not served; use localhost, or start with --allow-host NAME"
            return _refused(scope, detail, 400)
        if scope["path"] not in _OPEN_PATHS and not self._is_authorised(headers):
            detail = "the API key is missing or wrong; send Authorization: Bearer KEY"
            return _refused(scope, detail, 401, {"WWW-Authenticate": "Bearer"})
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return _refused(scope, _TOO_LARGE, 413)
        return None

    def _is_authorised(self, headers: Headers) -> bool:
        if not self._key:
            return True
        scheme, _, key = headers.get("authorization", "").partition(" ")
        is_right = secrets.compare_digest(key.encode("latin-1"), self._key.encode())
        return scheme.lower() == "bearer" and is_right

    def _knows(self, host: str) -> bool:
        return not self._hosts or host in self._hosts or is_loopback(host)


def _refused(
    scope: Scope, detail: str, status: int, headers: dict[str, str] | None = None
) -> JSONResponse:
    if scope["path"].startswith("/fhir"):
        return failure(status, detail, headers=headers)
    return JSONResponse({"detail": detail}, status, headers)


def _host_name(address: str) -> str:
    """In lower case, without a port, brackets or a final dot."""
    with suppress(ValueError):
        url = urlsplit(f"//{address}")
        return (url.hostname or "").removesuffix(".") if url.username is None else ""
    return ""
