"""The flow of linking: documents, queries, look-up, search, ranking, results."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice

from linker.detection import Detector, is_negated, longest_only
from linker.document import Document, Text, documents_of, in_batches
from linker.index import Release
from linker.modes import MODES
from linker.options import LinkOptions
from linker.progress import progress
from linker.ranking import Model, Ranking
from linker.recent import RecentResults
from linker.types import Mention, Mode, Result

QUERIES_AT_ONCE = 256
"""The columns of so many queries' hits stay in the processor's cache."""


class Pipeline:
    """Links against one release. Its `steps` are those of its mode, and fitting calls them too."""

    def __init__(self, release: Release, mode: Mode, model: Model | None = None) -> None:
        self.release = release
        self.steps = MODES[mode](release, model)
        self._recent = RecentResults()

    def link(self, mentions: Sequence[Mention], options: LinkOptions) -> list[Result]:
        self.steps.check(options)
        known = self._recent.find(mentions, options)
        new = [mention for mention, result in zip(mentions, known, strict=True) if result is None]
        results = self._link_documents(documents_of(new), options)
        self._recent.keep(new, options, results, asked=len(mentions))
        linked = iter(results)
        return options.abstention.apply([result or next(linked) for result in known])

    def annotate(
        self, texts: Sequence[str], groups: Collection[str], longest: bool, options: LinkOptions
    ) -> list[list[Result]]:
        self.steps.check(options)
        documents = self.detect(texts, groups, longest)
        results = iter(options.abstention.apply(self._link_documents(documents, options)))
        return [list(islice(results, len(document.mentions))) for document in documents]

    def detect(
        self, texts: Sequence[str], groups: Collection[str], longest: bool
    ) -> list[Document]:
        """A document for each text, with the mentions that were found in it."""
        documents, count, own = [], 0, list(map(Text, texts))
        for text, spans in zip(own, self._detector.find(own, groups), strict=True):
            documents.append(Document.found(text, longest_only(spans) if longest else spans, count))
            count += len(documents[-1].mentions)
        return documents

    @cached_property
    def _detector(self) -> Detector:
        return Detector(self.release)

    def _link_documents(self, documents: Sequence[Document], options: LinkOptions) -> list[Result]:
        """The results in the order of the mentions' positions."""
        results: dict[int, Result] = {}
        batches = list(in_batches(document for document in documents if document.mentions))
        total = sum(len(document.mentions) for document in documents)
        with progress("linking", "mentions", total, shown=len(batches) > 1) as bar:
            for batch in batches:
                linked = iter(self._link_batch(batch, options))
                for document in batch:
                    own = _placed(document, list(islice(linked, len(document.mentions))))
                    results.update(zip(document.positions, own, strict=True))
                bar.update(len(results) - bar.n)
        return [results[position] for position in range(total)]

    def _link_batch(self, documents: Sequence[Document], options: LinkOptions) -> list[Result]:
        steps = self.steps
        queries = steps.queries(documents)
        matches = steps.look_up(queries.distinct, options.only, options.quick)
        pieces = steps.pieces(queries, matches)
        queries = queries.followed_by(pieces.queries)
        matches = matches.followed_by(steps.look_up(pieces.queries, options.only, options.quick))
        found = (
            steps.search(p, options.top_k, options.only) for p in matches.parts(QUERIES_AT_ONCE)
        )
        described = Ranking.join([steps.describe(candidates) for candidates in found])
        ranking = steps.rank(queries, described)
        return pieces.put_together(steps.results(ranking, options))


def _placed(document: Document, results: list[Result]) -> list[Result]:
    """Each result with its mention's spans, and with whether the text denies it."""
    text = document.text.content
    for at, spans in enumerate(document.spans):
        if spans:
            start, end = min(spans)[0], max(end for _, end in spans)
            negated = is_negated(text, start, end) if text and end <= len(text) else None
            results[at] = replace(results[at], spans=document.mentions[at].spans, negated=negated)
    return results
