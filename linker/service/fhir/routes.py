"""The routes under `/fhir`. Every failure is an `OperationOutcome`."""

import logging
from collections.abc import Awaitable, Callable
from functools import partial

import msgspec
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.routing import Route

from linker.errors import InputError, LinkerError, NoIndexError
from linker.opening.index import OpenIndex
from linker.service.fhir.operations import OPERATIONS, answer
from linker.service.fhir.resources import (
    FhirResponse,
    NotFoundError,
    check_values,
    failure,
    given_in,
)
from linker.store.protocol import Json

log = logging.getLogger(__name__)


def fhir_app(run: Callable[[Callable[[OpenIndex], Json]], Awaitable[Json]]) -> Starlette:
    """`run` queues work on the service's index."""

    def route(operation: str) -> Route:
        async def respond(request: Request) -> FhirResponse:
            return FhirResponse(await run(partial(answer, operation, await _given(request))))

        return Route(f"/{operation}", respond, methods=["GET", "POST"])

    handlers = dict.fromkeys((LinkerError, HTTPException), _failed)
    return Starlette(routes=list(map(route, OPERATIONS)), exception_handlers=handlers)


async def _given(request: Request) -> dict[str, str]:
    given = {"displayLanguage": request.headers.get("accept-language", "en")[:2]}
    given |= request.query_params
    if body := await request.body():
        try:
            given |= given_in(msgspec.json.decode(body))
        except (ValueError, RecursionError):
            raise InputError("the body is not JSON; send a Parameters resource") from None
    check_values(given)
    return given


async def _failed(_request: Request, error: Exception) -> FhirResponse:
    if isinstance(error, HTTPException):
        return failure(error.status_code, error.detail)
    if isinstance(error, InputError) and not isinstance(error, NoIndexError):
        return failure(404 if isinstance(error, NotFoundError) else 400, str(error))
    log.warning("answering 503: %s", error)
    return failure(503, "the linker is overloaded or cannot read its index", {"Retry-After": "1"})
