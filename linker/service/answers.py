"""Answers as JSON. One may have 100,000 candidates, so it is encoded where it was worked out."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import msgspec

from linker.api import Linker, on_release
from linker.corrections.choices import choices_of, followed, written
from linker.errors import InputError
from linker.formats.results.annotated import highlighted
from linker.index.release import Release
from linker.service.schemas import AnnotateBody, BatchResult, FindBody, Findings, Found, SheetBody
from linker.service.sheets import code_sheet
from linker.terminology import hierarchy
from linker.terminology.concepts import identified, shown_name
from linker.terminology.hierarchy import path_above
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


def descendants(cui: str, release: str | None, linker: Linker) -> bytes | None:
    """None if the release does not know the concept."""

    def work(own: Release) -> bytes | None:
        if not identified(own, cui):
            return None
        return msgspec.json.encode({"descendants": sorted(hierarchy.descendants(own, cui))})

    return on_release(linker, release, work)


def findings(body: FindBody, linker: Linker) -> Findings:
    def found(release: Release, text: str) -> Iterator[Found]:
        with suppress(InputError):
            choices = choices_of(release, text)
            for choice, concept in followed(release, choices).items():
                terms = release.terms.of_codes([key := choice.code.upper()])[key]
                name = shown_name(concept.preferred, concept.names[0])
                names = [*(t.text for t in terms[:1]), name]
                above = names[1:] + path_above(release, concept.cui)
                decision = written([choice])
                yield Found(decision=decision, cui=concept.cui, name=names[0], above=above)

    def work(release: Release) -> Findings:
        return Findings(found=[own for text in body.texts for own in found(release, text)])

    return on_release(linker, body.release, work)
