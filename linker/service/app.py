"""The routes."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import Future
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import lru_cache, partial
from importlib.metadata import version
from typing import Any, TypeVar

import jinja2
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST

from linker.annotating.formats.annotated import LEGEND, highlight_style
from linker.errors import InputError, LinkerError, NoIndexError, NoRoomError, UnavailableError
from linker.linking.documents import checked
from linker.opening.index import OpenIndex
from linker.service import answers, schemas
from linker.service.background import STOPPING
from linker.service.batcher import Batcher
from linker.service.fhir.routes import fhir_app
from linker.service.guard import Guard
from linker.service.monitoring import Measured, Metrics
from linker.terminology.tree import Branch
from linker.terminology.umls import GROUP_TITLES
from linker.types import Concept, Embedding, Mention, Page, Result

log = logging.getLogger(__name__)
T = TypeVar("T")

MAX_WAIT_SECONDS = 30.0
_SEARCH_COST = 10

_PROBLEMS = {
    400: "The body is not JSON, or the Host is not served.",
    401: "The API key is missing or wrong.",
    404: "The release does not know the concept.",
    413: "The body is too large.",
    422: "A value is wrong or past its limit.",
    503: "Overloaded, or the index cannot be reached. Retry after a second.",
}
_PAGE_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
    "connect-src 'self'; img-src data:; frame-ancestors 'none'"
)


def create_app(
    index: OpenIndex,
    api_key: str | None = None,
    hosts: Sequence[str] | None = None,
    metrics: Metrics | None = None,
) -> FastAPI:
    metrics = metrics or Metrics()
    batcher = Batcher(index, metrics.batches.observe)
    metrics.waiting.set_function(lambda: batcher.waiting)

    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        batcher.start()
        try:
            yield
        finally:
            batcher.stop()

    # FastAPI's documentation pages would load scripts from other hosts.
    app = FastAPI(
        title="Biomedical concept linker",
        version=version("biomedical-linker"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    key = [Depends(HTTPBearer(auto_error=False))] if api_key else []  # for the spec; Guard checks
    app.include_router(_api(batcher, metrics), dependencies=key)
    fhir = fhir_app(lambda work: _answer(batcher.call_long(work, _SEARCH_COST)))
    app.mount("/fhir", fhir)
    app.include_router(_open_routes(batcher, metrics))
    app.add_exception_handler(LinkerError, _failed)
    app.add_exception_handler(RequestValidationError, _invalid)
    app.add_middleware(Guard, api_key=api_key, hosts=hosts)
    app.add_middleware(Measured, metrics=metrics)
    return app


def _api(batcher: Batcher, metrics: Metrics) -> APIRouter:
    router = APIRouter(responses=_problems(401))
    posted = _problems(400, 413, 422, 503)

    async def link_all(
        mentions: Sequence[Mention],
        body: schemas.LinkOptionsBody,
        answer: Callable[[list[Result]], answers.Linked],
    ) -> Response:
        schemas.check_answer_size(mentions, body.top_k)
        linked = await _answer(batcher.link(mentions, body.options(), answer))
        if linked.release and body.release is None:
            metrics.release.info({"release": linked.release})
        return _json(linked.json)

    @router.post("/v1/link", responses=posted, response_model=Result)
    async def link(body: schemas.LinkBody) -> Response:
        """Link one mention."""
        return await link_all(checked([body.mention()]), body, answers.one)

    @router.post("/v1/link/batch", responses=posted, response_model=schemas.Results)
    async def link_batch(body: schemas.BatchBody) -> Response:
        """Link mentions, all from one release. `context` and `type` serve those that have none."""
        mentions = [item.mention(body.context, body.type) for item in body.mentions]
        for position, mention in enumerate(mentions):
            try:
                checked([replace(mention, context=None)])
            except InputError as error:
                raise InputError(f"mentions.{position}: {error}") from None
        ids = [item.id for item in body.mentions]
        return await link_all(mentions, body, partial(answers.batch, ids))

    @router.post("/v1/annotate", responses=posted, response_model=schemas.Annotations)
    async def annotate(body: schemas.AnnotateBody) -> Response:
        """Find the mentions in a text, and link them."""
        schemas.check_answer_size([Mention(body.text)], body.top_k)
        work = partial(answers.annotations, body)
        return _json(await _answer(batcher.call_long(work, 1 + len(body.text) / 10)))

    @router.post("/v1/sheet", responses=posted, response_model=schemas.SheetAnswer)
    async def sheet(body: schemas.SheetBody) -> Response:
        """Code a sheet, and list its doubtful terms. `decisions` serve this one request."""
        return _json(await _answer(batcher.call_long(partial(answers.sheet, body))))

    @router.post("/v1/find", responses=posted)
    async def find(body: schemas.FindBody) -> schemas.Findings:
        """The concepts that have these ids, codes or exact names, each with the names above it."""
        return await _answer(batcher.call(partial(answers.findings, body)))

    @router.post("/v1/search", responses=posted, response_model=Page)
    async def search(body: schemas.SearchBody) -> Response:
        """A page of the names that have these words or starts of words, or of a code's concepts."""
        return _json(await _answer(batcher.call_long(partial(answers.page, body), _SEARCH_COST)))

    @router.post("/v1/tree", responses=posted, response_model=Branch)
    async def tree(body: schemas.TreeBody) -> Response:
        """Every path to a concept, and the concepts and terms under it."""
        return _json(await _answer(batcher.call_long(partial(answers.branch, body), _SEARCH_COST)))

    @router.get(
        "/v1/concepts/{cui:path}/descendants",
        responses=_problems(404, 422, 503),
        response_model=schemas.Descendants,
    )
    async def descendants(cui: str, release: schemas.ReleaseName = None) -> Response:
        """The ids of a concept and of all that are a kind of it."""
        encoded = await _answer(batcher.call_long(partial(answers.descendants, cui, release)))
        if encoded is None:
            raise HTTPException(404, "the release does not know this concept")
        return _json(encoded)

    @router.get("/v1/concepts/{cui:path}", responses=_problems(404, 422, 503))
    async def concept(cui: str, release: schemas.ReleaseName = None) -> Concept:
        """A concept's names and codes, or what became of it."""
        known = await _answer(batcher.call(partial(OpenIndex.concept, cui=cui, release=release)))
        if known is None:
            raise HTTPException(404, "the release does not know this concept")
        return known

    @router.get("/v1/codes/{code:path}", responses=_problems(422, 503))
    async def concepts_by_code(code: str, release: schemas.ReleaseName = None) -> schemas.Concepts:
        """The concepts that have a current or an obsolete code, such as `MSH:D006261`."""
        work = partial(answers.concepts, code, release)
        return await _answer(batcher.call(work))

    @router.post("/v1/embed", responses=posted, response_model=Embedding | schemas.Embeddings)
    async def embed(body: schemas.EmbedBody) -> Response:
        """The exact key and the vector of a `text`, or `results` for `texts`, from one release."""
        if (body.text is None) == (body.texts is None):
            raise InputError("give either text or texts")
        cost = sum(1 + len(text) / 50 for text in body.texts or [body.text or ""])
        return _json(await _answer(batcher.call_long(partial(answers.embeddings, body), cost)))

    @router.get("/metrics", response_class=PlainTextResponse)
    async def prometheus() -> PlainTextResponse:
        return PlainTextResponse(metrics.exposition(), media_type=CONTENT_TYPE_LATEST)

    return router


def _open_routes(batcher: Batcher, metrics: Metrics) -> APIRouter:
    router = APIRouter()
    templates = jinja2.Environment(loader=jinja2.PackageLoader("linker.service", "page"))
    page = templates.get_template("page.html").render(
        groups=GROUP_TITLES, legend=LEGEND, highlight_style=highlight_style()
    )

    @router.get("/", include_in_schema=False)
    async def home() -> HTMLResponse:
        return HTMLResponse(page, headers={"Content-Security-Policy": _PAGE_POLICY})

    @router.get("/livez", response_model_exclude_none=True)
    async def live() -> schemas.Health:
        """The process is up, whatever the state of the index."""
        return schemas.Health(status="alive")

    @router.get("/readyz", responses=_problems(503))
    async def ready() -> schemas.Health:
        """The index answers and looks whole, and this is its live release."""
        try:
            release = await _answer(batcher.call(OpenIndex.check))
        except InputError as error:  # the release that it was started on has been pruned
            raise UnavailableError(str(error)) from None
        metrics.release.info({"release": release})
        return schemas.Health(status="ready", release=release)

    return router


def _json(encoded: bytes) -> Response:
    return Response(encoded, media_type="application/json")


def _problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {s: {"model": schemas.Problem, "description": _PROBLEMS[s]} for s in statuses}


async def _answer(future: Future[T]) -> T:
    """Only the wait for a turn is limited: work that has begun is finished."""
    limit = asyncio.get_running_loop().call_later(MAX_WAIT_SECONDS, future.cancel)
    try:
        return await asyncio.wrap_future(future)
    except asyncio.CancelledError:
        request = asyncio.current_task()
        if request and request.cancelling():
            raise UnavailableError(STOPPING) from None
        raise UnavailableError("the request waited too long; try again shortly") from None
    finally:
        limit.cancel()


async def _failed(_request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, InputError) and not isinstance(error, NoIndexError):
        return JSONResponse({"detail": str(error)}, 422)
    # The reason may name hosts and folders, so it goes to the operator, not to the client.
    _log_once(str(error), int(asyncio.get_running_loop().time() // 60))
    detail = "the linker is overloaded or cannot read its index; try again shortly"
    if isinstance(error, NoRoomError):
        detail = f"the service {error}"
    return JSONResponse({"detail": detail}, 503, {"Retry-After": "1"})


@lru_cache(maxsize=16)
def _log_once(reason: str, _minute: int) -> None:
    log.warning("answering 503: %s", reason)


async def _invalid(_request: Request, error: Exception) -> JSONResponse:
    """Unlike FastAPI's own answer, this one does not repeat what was sent."""
    assert isinstance(error, RequestValidationError)
    faults = (
        f"{'.'.join(map(str, e['loc'][1:])) or 'body'}: {e['msg']}" for e in error.errors()[:5]
    )
    return JSONResponse({"detail": "; ".join(faults).encode(errors="replace").decode()}, 422)
