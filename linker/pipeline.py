"""The flow of linking: documents, queries, look-up, search, ranking, results."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice

from linker.detection.detector import Detector, longest_only
from linker.document import Document, Text, documents_of, in_batches
from linker.index.release import Release
from linker.modes import MODES
from linker.options import LinkOptions
from linker.progress import progress
from linker.ranking.model import Model
from linker.ranking.scores import Ranking
from linker.recent import RecentResults, RecentTerms
from linker.retrieval.queries import Query
from linker.rewriting.weighing import is_doubtful, weighed
from linker.types import Mention, Mode, Result

QUERIES_AT_ONCE = 256
"""The columns of so many queries' hits stay in the processor's cache."""


class Pipeline:
    """Links against one release. Its `steps` are those of its mode, and fitting calls them too."""

    def __init__(self, release: Release, mode: Mode, model: Model | None = None) -> None:
        self.release = release
        self.steps = MODES[mode](release, model)
        self._recent = RecentResults()
        self._terms = RecentTerms()

    def link(self, mentions: Sequence[Mention], options: LinkOptions) -> list[Result]:
        self.steps.check(options)
        results = self._link_unless_recent(mentions, options.for_weighing())
        return options.abstention.apply(self._with_rewrites(mentions, results, options))

    def annotate(
        self, texts: Sequence[str], groups: Collection[str], longest: bool, options: LinkOptions
    ) -> list[list[Result]]:
        self.steps.check(options)
        documents = self._detect(texts, groups, longest, options)
        linked = self._link_documents(documents, options.for_weighing())
        if options.rewriter:
            mentions = [replace(m, context=d.text.content) for d in documents for m in d.mentions]
            linked = self._with_rewrites(mentions, linked, options)
        results = iter(options.abstention.apply(linked))
        return [list(islice(results, len(document.mentions))) for document in documents]

    def _link_unless_recent(
        self, mentions: Sequence[Mention], options: LinkOptions
    ) -> list[Result]:
        known = self._recent.find(mentions, options)
        new = [mention for mention, result in zip(mentions, known, strict=True) if result is None]
        results = self._link_documents(documents_of(new, options.cues), options)
        self._recent.keep(new, options, results, asked=len(mentions))
        linked = iter(results)
        return [result or next(linked) for result in known]

    def _with_rewrites(
        self, mentions: Sequence[Mention], results: list[Result], options: LinkOptions
    ) -> list[Result]:
        """The rewrite of each doubtful mention is linked too, and the two results are weighed."""
        if not options.rewriter:
            return results
        doubtful = [at for at, result in enumerate(results) if is_doubtful(result)]
        asked = [replace(mentions[at], type=results[at].type) for at in doubtful]
        rewritten = {
            at: Mention(phrase, mention.type, lang=mention.lang)
            for at, mention, phrase in zip(
                doubtful, asked, options.rewriter.rewrites(asked), strict=True
            )
            if phrase
        }
        # A correction is a person's word on a term, and not on whatever a model rewrites to it.
        plain = replace(options.for_weighing(), corrections=None, quick=False)
        linked = self._link_unless_recent([*rewritten.values()], plain)
        for at, other in zip(rewritten, linked, strict=True):
            results[at] = weighed(results[at], other)
        return [_cut(result, options.top_k) for result in results]

    def _detect(
        self, texts: Sequence[str], groups: Collection[str], longest: bool, options: LinkOptions
    ) -> list[Document]:
        """A document for each text, with the mentions that were found in it."""
        documents, count, own = [], 0, [Text(text, options.cues) for text in texts]
        found = self._detector.find(own, groups, options.corrections)
        for text, spans in zip(own, found, strict=True):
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
        steps, describe = self.steps, partial(self._described, options=options)
        if documents[0].is_found:
            describe = partial(self._terms.described, options=options, describe=describe)
        queries = steps.queries(documents)
        described = describe(queries.distinct)
        pieces = steps.pieces(queries, described.matched)
        if pieces.queries:
            queries = queries.followed_by(pieces.queries)
            described = Ranking.join([described, describe(pieces.queries)])
        ranking = steps.rank(queries, described)
        results = steps.results(ranking, options)
        if documents[0].is_found:
            results = steps.doubting_acronyms(results, ranking, queries)
        return pieces.put_together(results)

    def _described(self, queries: Sequence[Query], options: LinkOptions) -> Ranking:
        """Each query's candidates, with all that is known of them whatever their document."""
        steps = self.steps
        matches = steps.look_up(queries, options.only, options.quick)
        found = (
            steps.search(p, options.top_k, options.only) for p in matches.parts(QUERIES_AT_ONCE)
        )
        return Ranking.join([steps.describe(candidates) for candidates in found])


def _placed(document: Document, results: list[Result]) -> list[Result]:
    """Each result with its mention's spans, and with what the text says of it."""
    text = document.text
    for at, spans in enumerate(document.spans):
        if spans:
            start, end = min(spans)[0], max(end for _, end in spans)
            fits = text.content and end <= len(text.content)
            fields = text.reading.of(start, end, results[at].type)._asdict() if fits else {}
            if document.is_found:
                fields["text"] = text.content[start:end]
            results[at] = replace(results[at], spans=document.mentions[at].spans, **fields)
    return results


def _cut(result: Result, top_k: int) -> Result:
    parts = tuple(_cut(part, top_k) for part in result.parts)
    return replace(result, candidates=result.candidates[:top_k], parts=parts)
