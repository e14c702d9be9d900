"""Documents: a text, the mentions in it and the abbreviations that it defines."""

import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import isnan
from numbers import Real
from typing import Any, Literal, NamedTuple, Self

from linker.errors import InputError
from linker.terminology.umls import parse_group, parse_language
from linker.text.abbreviations import definitions
from linker.text.markup.reading import view_of
from linker.text.markup.view import View
from linker.text.sentences import Sentence, sentences
from linker.text.spans import Spans, parse_spans
from linker.text.stored.likeness import fingerprint
from linker.types import MAX_NAME_LENGTH, MAX_TEXT_LENGTH, Mention

_BATCH = 2048
_LANGUAGE_SUFFIX = re.compile(r"[_.-](ru|en|rus|eng)$", re.IGNORECASE)


class Span(NamedTuple):
    """A mention that was found, with offsets in code points.

    It is linked as its `phrase`, if it has one: `neck pain` for the start of `neck and back pain`.
    One that is no name has a `guess`, which says what it may be.
    """

    start: int
    end: int
    group: str
    phrase: str = ""
    guess: Literal["", "finding", "drug"] = ""


@dataclass(frozen=True)
class Text:
    """A context and what is worked out from it, shared by every document that has it."""

    content: str
    view: View | None = field(default=None, compare=False)

    @classmethod
    def of(cls, given: str) -> Self:
        """`content` is then without any markup, and `view` leads back to the given offsets."""
        view = view_of(given)
        return cls(view.text() if view else given, view)

    @cached_property
    def sentences(self) -> list[Sentence]:
        return sentences(self.content)

    @cached_property
    def definitions(self) -> Mapping[str, str]:
        return definitions(self.content)


@dataclass(slots=True)
class Document:
    """Mentions that are linked with each other in view, and their positions in the caller's list.

    `spans` holds each mention's offsets in the text; none for a mention that was given without.
    """

    text: Text
    mentions: list[Mention]
    positions: list[int]
    spans: list[Spans]

    @classmethod
    def detected(cls, text: Text, spans: Sequence[Span], first: int) -> Self:
        """The mentions' positions count from `first`."""
        mentions = [
            Mention(phrase or text.content[start:end], group, spans=f"{start}-{end}")
            for start, end, group, phrase, _ in spans
        ]
        positions = list(range(first, first + len(spans)))
        return cls(text, mentions, positions, [(span[:2],) for span in spans])


def documents_of(mentions: Sequence[Mention]) -> list[Document]:
    """Group by id and context. A mention that has neither is a document of its own."""
    texts = {content: Text.of(content or "") for content in {m.context for m in mentions}}
    documents: dict[object, Document] = {}
    for position, mention in enumerate(mentions):
        key = (mention.document_id, mention.context)
        empty = Document(texts[mention.context], [], [], [])
        document = documents.setdefault(key if any(key) else position, empty)
        document.spans.append(parse_spans(mention.spans) if mention.spans else ())
        document.mentions.append(mention)
        document.positions.append(position)
    return list(documents.values())


def in_batches(documents: Iterable[Document], wanted: int = _BATCH) -> Iterator[list[Document]]:
    """Batches of about the `wanted` number of mentions. No document is split."""
    batch: list[Document] = []
    size = 0
    for document in documents:
        batch.append(document)
        if (size := size + len(document.mentions)) >= wanted:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def checked(mentions: Iterable[Mention]) -> list[Mention]:
    """The mentions, if all can be linked. NaN, a data frame's empty cell, becomes None."""
    batch = [_checked(mention) for mention in mentions]
    try:
        for text in {text for m in batch for text in (m.text, m.context) if text}:
            text.encode()
    except UnicodeEncodeError:
        raise InputError("a mention or its context is not valid Unicode; send UTF-8") from None
    return batch


def checked_texts(texts: Iterable[str]) -> list[str]:
    batch = list(texts) if isinstance(texts, Iterable) and not isinstance(texts, str) else None
    if batch is None or not all(isinstance(text, str) for text in batch):
        raise InputError("annotate takes a string, and annotate_many a list of them")
    if any(len(text) > MAX_TEXT_LENGTH for text in batch):
        raise InputError(f"a text is over {MAX_TEXT_LENGTH:,} characters long; split it")
    checked(Mention("-", context=text) for text in batch)
    return batch


def _checked(mention: Mention) -> Mention:
    if not isinstance(mention, Mention):
        raise InputError(f"expected a Mention or a string, not {type(mention).__name__}")
    for name in ("text", "type", "lang", "context", "document_id", "spans"):
        value: Any = getattr(mention, name)
        if value is None or type(value) is str:
            continue
        if isinstance(value, Real) and isnan(value):
            missing: dict[str, Any] = {name: None}
            mention = replace(mention, **missing)
        elif not isinstance(value, Hashable if name == "document_id" else str | None):
            raise InputError(f"a mention's {name} is {type(value).__name__}; give a string")
    if not mention.text or not mention.text.strip():
        raise InputError("a mention is empty; give it a text or leave it out")
    if len(mention.text) > MAX_NAME_LENGTH:
        raise InputError(f"a mention is over {MAX_NAME_LENGTH:,} characters long; shorten it")
    if mention.type is not None:
        parse_group(mention.type)
    if mention.lang is not None:
        parse_language(mention.lang)
    if mention.spans:
        parse_spans(mention.spans)
    return mention


def parallel_key(document_id: str) -> str:
    """A hash that parallel documents share: `123_ru` and its translation `123_en`."""
    return fingerprint(_LANGUAGE_SUFFIX.sub("", document_id))


def document_language(document_id: str) -> str | None:
    suffix = _LANGUAGE_SUFFIX.search(document_id)
    return parse_language(suffix[1]) if suffix else None
