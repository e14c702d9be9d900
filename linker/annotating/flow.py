"""The flow of annotating: find the mentions, link them, and read what the text says of each."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from typing import Any

from linker.annotating.assertion.cues import Cues
from linker.annotating.context import reading_of
from linker.annotating.detection.detector import Detector, longest_only
from linker.corrections.matching import Corrections
from linker.linking.documents import Document, Text
from linker.linking.flow import Call, Pipeline, link_in_batches
from linker.linking.options import LinkOptions
from linker.linking.ranking.acronyms import doubting_acronyms
from linker.linking.ranking.scores import Ranking
from linker.linking.retrieval.queries import Query
from linker.system.caches import SharedCache
from linker.terminology.umls import parse_group
from linker.types import Result

DEFAULT_MIN_CONFIDENCE = 0.3
_MOST_CACHED_BYTES = 128 << 20


@dataclass(frozen=True, kw_only=True)
class AnnotateOptions(LinkOptions):
    """`types` chooses the semantic groups to find. With `longest`, no two mentions overlap."""

    types: Iterable[str] | None = None
    longest: bool = False

    def __post_init__(self) -> None:
        types = [self.types] if isinstance(self.types, str) else self.types or ()
        object.__setattr__(self, "types", tuple(parse_group(str(name)) for name in types))
        super().__post_init__()


class AnnotatingPipeline:
    """What annotating keeps between calls on one release."""

    def __init__(self, linking: Pipeline, cues: Cues | None) -> None:
        self._linking = linking
        self._cues = cues
        self._described = SharedCache[Hashable, Ranking](_MOST_CACHED_BYTES, _size_in_bytes)

    def annotate(
        self, texts: Sequence[str], options: AnnotateOptions, corrections: Corrections | None
    ) -> list[list[Result]]:
        if options.min_confidence is None and self._linking.mode == "best":
            options = replace(options, min_confidence=DEFAULT_MIN_CONFIDENCE)
        call = Call(self._linking, options, corrections)
        documents = self._detect(texts, options, corrections)
        results = link_in_batches(documents, partial(self._link_batch, call))
        if self._linking.rewriter:
            mentions = [replace(m, context=d.text.content) for d in documents for m in d.mentions]
            results = call.with_rewrites(mentions, results)
        judged = iter(options.abstention.apply(results))
        return [list(islice(judged, len(document.mentions))) for document in documents]

    def _detect(
        self, contents: Sequence[str], options: AnnotateOptions, corrections: Corrections | None
    ) -> list[Document]:
        """A document for each text, with the mentions that were found in it."""
        texts = list(map(Text, contents))
        detected = self._detector.find(texts, tuple(options.types or ()), corrections)
        documents, position = [], 0
        for text, spans in zip(texts, detected, strict=True):
            chosen = longest_only(spans) if options.longest else spans
            documents.append(Document.detected(text, chosen, position))
            position += len(chosen)
        return documents

    def _link_batch(self, call: Call, documents: Sequence[Document]) -> list[Result]:
        batch = call.rank(documents, partial(self._describe_unless_recent, call))
        results = call.results(batch.ranking)
        if self._linking.mode == "best":
            results = doubting_acronyms(results, batch.ranking, batch.queries.document_of_mention)
        linked = iter(batch.pieces.put_together(results))
        return [result for document in documents for result in self._in_text(document, linked)]

    def _in_text(self, document: Document, results: Iterable[Result]) -> Iterable[Result]:
        """Takes a result for each mention, and adds its words, its spans and its assertion."""
        text = document.text
        reading = reading_of(text, self._cues)
        for mention, spans, result in zip(document.mentions, document.spans, results, strict=False):
            [(start, end)] = spans
            assertion = reading.of(start, end, result.type)._asdict()
            yield replace(result, text=text.content[start:end], spans=mention.spans, **assertion)

    def _describe_unless_recent(self, call: Call, queries: Sequence[Query]) -> Ranking:
        """Notes repeat their terms, and only the last ranking of a term depends on its note."""

        def describe(new_keys: list[Any]) -> list[Ranking]:
            return call.describe([query for query, *_ in new_keys]).apart()

        keys = [(query, call.top_k, call.only, call.quick) for query in queries]
        described = self._described.get(keys, describe)
        return Ranking.join([described[key] for key in keys])

    @cached_property
    def _detector(self) -> Detector:
        return Detector(self._linking.release)


def _size_in_bytes(ranking: Ranking) -> int:
    return 4000 + ranking.described.features.nbytes
