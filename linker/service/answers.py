"""Answers as JSON. One may have 50,000 candidates, so it is encoded where it was worked out."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import msgspec

from linker.annotating.formats.annotated import highlighted
from linker.corrections.choices import choices_of, followed, written
from linker.errors import InputError
from linker.index.release import Release
from linker.linking.options import LinkOptions
from linker.opening.index import OpenIndex
from linker.service.schemas import (
    AnnotateBody,
    BatchResult,
    Concepts,
    EmbedBody,
    FindBody,
    Findings,
    FoundConcept,
    SearchBody,
    SheetBody,
    TreeBody,
)
from linker.service.sheets import code_sheet
from linker.terminology import hierarchy, tree
from linker.terminology.concepts import concepts_by_code, identified
from linker.terminology.hierarchy import path_above
from linker.terminology.search import Search
from linker.types import Result


class Linked(NamedTuple):
    json: bytes
    release: str | None


def one(results: list[Result]) -> Linked:
    return Linked(msgspec.json.encode(results[0]), results[0].release)


def batch(ids: Sequence[str | int | None], results: list[Result]) -> Linked:
    answer = {"results": list(map(BatchResult.of, results, ids))}
    return Linked(msgspec.json.encode(answer), results[0].release if results else None)


def annotations(body: AnnotateBody, index: OpenIndex) -> bytes:
    [results] = index.annotate([body.text], body.options())
    html = highlighted(body.text, results) if body.html else None
    return msgspec.json.encode({"results": results, "html": html})


def sheet(body: SheetBody, index: OpenIndex) -> bytes:
    return msgspec.json.encode(code_sheet(body, index))


def embeddings(body: EmbedBody, index: OpenIndex) -> bytes:
    results = index.embed(body.texts or [body.text or ""], body.release)
    return msgspec.json.encode({"results": results} if body.texts else results[0])


def descendants(cui: str, release: str | None, index: OpenIndex) -> bytes | None:
    """None if the release does not know the concept."""

    def work(chosen: Release) -> bytes | None:
        if not identified(chosen, cui):
            return None
        return msgspec.json.encode({"descendants": sorted(hierarchy.descendants(chosen, cui))})

    return index.read(work, release)


def page(body: SearchBody, index: OpenIndex) -> bytes:
    asked = Search(body.text, body.offset, body.limit, body.by_concept)
    options = LinkOptions(source=body.source, under=body.under, release=body.release)
    return msgspec.json.encode(index.search(asked, options))


def branch(body: TreeBody, index: OpenIndex) -> bytes:
    step = index.read(lambda chosen: tree.branch(chosen, body.id, body.offset), body.release)
    return msgspec.json.encode(step)


def concepts(code: str, release: str | None, index: OpenIndex) -> Concepts:
    return Concepts(concepts=index.read(lambda chosen: concepts_by_code(chosen, code), release))


def findings(body: FindBody, index: OpenIndex) -> Findings:
    def named_by(release: Release, text: str) -> Iterator[FoundConcept]:
        with suppress(InputError):
            choices = choices_of(release, text)
            for choice, concept in followed(release, choices).items():
                terms = release.terms.of_codes([key := choice.code.upper()])[key]
                name = concept.name_in()
                names = [*(t.text for t in terms[:1]), name]
                above = names[1:] + path_above(release, concept.cui)
                decision = written([choice])
                yield FoundConcept(decision=decision, cui=concept.cui, name=names[0], above=above)

    def work(release: Release) -> Findings:
        return Findings(found=[c for text in body.texts for c in named_by(release, text)])

    return index.read(work, body.release)
