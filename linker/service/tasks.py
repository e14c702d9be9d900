"""What a request asks of a `Linker`. A task can be pickled, so another process can do it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

from linker.api import Linker
from linker.errors import UnavailableError
from linker.types import Mention, Result


class Choices(NamedTuple):
    top_k: int
    min_confidence: float | None
    max_entropy: float | None
    source: tuple[str, ...] = ()
    tui: tuple[str, ...] = ()
    release: str | None = None
    corrections: bool | None = None
    quick: bool = False
    under: tuple[str, ...] = ()


@dataclass(frozen=True)
class Linking:
    """One request's mentions. `answer` makes its answer from their results."""

    mentions: Sequence[Mention]
    choices: Choices
    answer: Callable[[list[Result]], Any]


Task = list[Linking] | Callable[[Linker], Any]
"""Requests with the same choices, which are linked in one batch, or any other single call."""


def outcomes(linker: Linker, task: Task) -> list[Any]:
    """Each request's answer or exception. If a batch fails, its requests are tried one by one."""
    try:
        return [task(linker)] if callable(task) else _linked(linker, task)
    except Exception as error:
        if callable(task):
            return [error]
        if len(task) == 1 or isinstance(error, UnavailableError):
            return [error] * len(task)
        return [outcomes(linker, [request])[0] for request in task]


def _linked(linker: Linker, requests: Sequence[Linking]) -> list[Any]:
    # Two clients may use the same document id, and must not become each other's context.
    mentions = [
        replace(m, document_id=f"{n}:{m.document_id}") if m.document_id or m.context else m
        for n, request in enumerate(requests)
        for m in request.mentions
    ]
    results = iter(linker.link_many(mentions, **requests[0].choices._asdict()))
    return [request.answer(list(islice(results, len(request.mentions)))) for request in requests]
