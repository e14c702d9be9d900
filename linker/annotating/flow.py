"""The flow of annotating: find the mentions, link them, and read what the text says of each."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from typing import Any

import msgspec

from linker.annotating.context import reading_of
from linker.annotating.detection.detector import Detector
from linker.annotating.notes import AnnotatedNote
from linker.corrections.matching import Corrections
from linker.linking.documents import Document, Text
from linker.linking.flow import Call, Pipeline, link_in_batches
from linker.linking.options import LinkOptions
from linker.linking.ranking.acronyms import doubting_acronyms
from linker.linking.ranking.scores import Ranking
from linker.linking.retrieval.queries import Query
from linker.system.caches import SharedCache
from linker.terminology.umls import GROUP_TITLES, parse_group
from linker.text.assertion.cues import Cues
from linker.types import Candidate, Result

DEFAULT_MIN_CONFIDENCE = 0.3
_MOST_CACHED_BYTES = 128 << 20
_MOST_MENTIONS_IN_VIEW = 4096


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
        notes = self._detect(texts, options, corrections)
        documents = list(_documents(notes))
        results = link_in_batches(documents, partial(self._link_batch, call))
        if self._linking.rewriter:
            mentions = [replace(m, context=d.text.content) for d in documents for m in d.mentions]
            results = call.with_rewrites(mentions, results)
        judged = iter(options.abstention.apply(results))
        return [note.mentions(islice(judged, len(note.linked))) for note in notes]

    def _detect(
        self, texts: Sequence[str], options: AnnotateOptions, corrections: Corrections | None
    ) -> list[AnnotatedNote]:
        parsed, groups = list(map(Text.of, texts)), tuple(options.types or GROUP_TITLES)
        readings = [reading_of(text, self._cues) for text in parsed]
        spans = self._detector.find(parsed, readings, groups, corrections)
        notes = zip(texts, parsed, readings, spans, strict=True)
        return [AnnotatedNote(*note, groups, options.longest) for note in notes]

    def _link_batch(self, call: Call, documents: Sequence[Document]) -> list[Result]:
        batch = call.rank(documents, partial(self._describe_unless_recent, call))
        results = call.results(batch.ranking)
        if self._linking.mode == "best":
            results = doubting_acronyms(results, batch.ranking, batch.queries.document_of_mention)
        if len(results) >= _MOST_MENTIONS_IN_VIEW:
            results = _sharing_candidates(results)
        return call.judged(batch, results)

    def _describe_unless_recent(self, call: Call, queries: Sequence[Query]) -> Ranking:
        """Notes repeat their terms, and only the last ranking of a term depends on its note."""

        def describe(new_keys: list[Any]) -> list[Ranking]:
            return call.describe([query for query, *_ in new_keys]).apart()

        keys = [(query, call.top_k, call.only, call.quick) for query in queries]
        described = self._described.get(keys, describe)
        return Ranking.join([described[key] for key in keys])

    @cached_property
    def _detector(self) -> Detector:
        return Detector(self._linking.release, self._cues)


def _size_in_bytes(ranking: Ranking) -> int:
    return 4000 + ranking.described.features.nbytes


def _documents(notes: Sequence[AnnotatedNote]) -> Iterator[Document]:
    """A very long text is linked in stretches, since ranking takes memory for each mention."""
    position = 0
    for note in notes:
        for start in range(0, len(note.linked), _MOST_MENTIONS_IN_VIEW):
            stretch = note.linked[start : start + _MOST_MENTIONS_IN_VIEW]
            yield Document.detected(note.text, stretch, position)
            position += len(stretch)


def _sharing_candidates(results: Sequence[Result]) -> list[Result]:
    """A very long text repeats its terms, and a copy of the candidates for each would be large."""
    known: dict[bytes, tuple[Candidate, ...]] = {}
    return [
        replace(r, candidates=known.setdefault(msgspec.msgpack.encode(r.candidates), r.candidates))
        for r in results
    ]
