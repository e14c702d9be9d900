"""Answers as JSON. One may have 100,000 candidates, so it is encoded where it was worked out."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from linker.api import Linker
from linker.formats import highlighted
from linker.service.schemas import AnnotateBody, BatchResult, SheetBody
from linker.service.sheets import code_sheet
from linker.types import Result


class Linked(NamedTuple):
    json: bytes
    release: str | None


def one(results: list[Result]) -> Linked:
    return Linked(msgspec.json.encode(results[0]), results[0].release)


def batch(ids: Sequence[str | int | None], results: list[Result]) -> Linked:
    answer = {"results": list(map(BatchResult.of, results, ids))}
    return Linked(msgspec.json.encode(answer), results[0].release if results else None)


def annotations(body: AnnotateBody, linker: Linker) -> bytes:
    choices = body.choices._asdict()
    del choices["quick"]
    found = linker.annotate(body.text, types=body.types, longest=body.longest, **choices)
    html = highlighted(body.text, found) if body.html else None
    return msgspec.json.encode({"results": found, "html": html})


def sheet(body: SheetBody, linker: Linker) -> bytes:
    return msgspec.json.encode(code_sheet(body, linker))
