"""From a mention to what is looked up for it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from linker.documents import parse_spans
from linker.errors import InputError
from linker.retrieve import Query
from linker.text import Normaliser
from linker.text.abbreviations import definitions, expand
from linker.text.script import language
from linker.types import MAX_NAME_LENGTH, Mention, Mode
from linker.umls import parse_group, parse_language

ENTROPY_CONCEPTS = 20
BEST_CONCEPTS = 40
"""Mode best reorders its candidates, so it looks deeper than the entropy needs."""
_BATCH = 2048


class Reading(NamedTuple):
    """`long_form` is for the mention with the abbreviations that its document defines spelt out."""

    text: str
    query: Query
    long_form: Query | None
    spans: tuple[tuple[int, int], ...]

    @property
    def meaning(self) -> Query:
        return self.long_form or self.query

    @property
    def lang(self) -> str:
        return language(self.query.norm)

    @property
    def queries(self) -> list[Query]:
        return [self.query, self.long_form] if self.long_form else [self.query]


def check(mention: Mention) -> None:
    if not isinstance(mention, Mention) or not isinstance(mention.text, str):
        raise InputError(f"expected a Mention with a text, not {type(mention).__name__}")
    if len(mention.text) > MAX_NAME_LENGTH:
        raise InputError(f"a mention is over {MAX_NAME_LENGTH:,} characters long; shorten it")
    if not mention.text.strip():
        raise InputError("a mention is empty; give it a text or leave it out")
    try:
        f"{mention.text}{mention.context or ''}".encode()
    except UnicodeEncodeError:
        raise InputError("a mention or its context is not valid Unicode; send UTF-8") from None
    _restrictions(mention)


def batches(mentions: Sequence[Mention]) -> Iterator[list[list[int]]]:
    """Positions of mentions, by document, in batches that keep each document whole."""
    documents: dict[object, list[int]] = {}
    for position, mention in enumerate(mentions):
        key = (mention.document_id, mention.context)
        documents.setdefault(key if any(key) else position, []).append(position)
    batch: list[list[int]] = []
    size = 0
    for document in documents.values():
        batch.append(document)
        if (size := size + len(document)) >= _BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def read(
    document: Sequence[Mention], normaliser: Normaliser, mode: Mode, top_k: int
) -> list[Reading]:
    """Read the mentions of one document."""
    context = document[0].context
    defined = definitions(context) if context and mode == "best" else {}
    concepts = max(top_k, BEST_CONCEPTS if mode == "best" else ENTROPY_CONCEPTS)

    def reading(mention: Mention) -> Reading:
        group, lang, spans = _restrictions(mention)

        def query(text: str) -> Query:
            keys = normaliser.mention_keys(text) if mode == "best" else ()
            return Query(normaliser.norm(text), keys, group, lang, concepts)

        long_form = expand(mention.text, defined) if defined else None
        return Reading(
            mention.text, query(mention.text), query(long_form) if long_form else None, spans
        )

    return [reading(mention) for mention in document]


def _restrictions(mention: Mention) -> tuple[str | None, str | None, tuple[tuple[int, int], ...]]:
    return (
        None if mention.type is None else parse_group(mention.type),
        None if mention.lang is None else parse_language(mention.lang),
        parse_spans(mention.spans) if mention.spans else (),
    )
