"""What is refused before a request's body is parsed: a wrong key, or too large a body."""

import secrets

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from linker.service.schemas import MAX_BODY_BYTES

_OPEN_PATHS = {"/", "/openapi.json", "/livez", "/readyz"}
_TOO_LARGE = f"the body is over {MAX_BODY_BYTES} bytes; send smaller batches"


class Guard:
    def __init__(self, app: ASGIApp, api_key: str | None) -> None:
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
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if (
            self._key
            and scope["path"] not in _OPEN_PATHS
            and not (
                scheme.lower() == "bearer"
                and secrets.compare_digest(given.encode("latin-1"), self._key.encode())
            )
        ):
            detail = "the API key is missing or wrong; send Authorization: Bearer KEY"
            return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return JSONResponse({"detail": _TOO_LARGE}, 413)
        return None
