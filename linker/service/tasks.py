"""What a request asks of an `OpenIndex`. A task can be pickled, so another process can do it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from linker.errors import UnavailableError
from linker.linking.options import LinkOptions
from linker.opening.index import OpenIndex
from linker.types import Mention, Result


@dataclass(frozen=True)
class Linking:
    """One request's mentions. `answer` makes its answer from their results."""

    mentions: Sequence[Mention]
    options: LinkOptions
    answer: Callable[[list[Result]], Any]


Task = list[Linking] | Callable[[OpenIndex], Any]
"""Requests with the same options, which are linked in one batch, or any other single call."""


def outcomes(index: OpenIndex, task: Task) -> list[Any]:
    """Each request's answer or exception. If a batch fails, its requests are tried one by one."""
    try:
        return [task(index)] if callable(task) else _linked(index, task)
    except Exception as error:
        if callable(task):
            return [error]
        if len(task) == 1 or isinstance(error, UnavailableError):
            return [error] * len(task)
        return [outcomes(index, [request])[0] for request in task]


def _linked(index: OpenIndex, requests: Sequence[Linking]) -> list[Any]:
    # Two clients may use the same document id, and must not become each other's context.
    mentions = [
        replace(m, document_id=f"{n}:{m.document_id}") if m.document_id or m.context else m
        for n, request in enumerate(requests)
        for m in request.mentions
    ]
    results = iter(index.link(mentions, requests[0].options))
    return [request.answer(list(islice(results, len(request.mentions)))) for request in requests]
