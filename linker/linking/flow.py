"""The flow of linking: documents, queries, look-up, search, ranking, and amending the results."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from linker.corrections.applying import corrected
from linker.corrections.matching import Corrections
from linker.errors import InputError
from linker.index.release import Release
from linker.linking.documents import Document, documents_of, in_batches
from linker.linking.modes import BestSteps, PaperSteps
from linker.linking.options import LinkOptions
from linker.linking.pieces import Pieces
from linker.linking.policy.rules import REWRITTEN, Policy, doubted
from linker.linking.ranking.joint import with_joint_concepts
from linker.linking.ranking.model import Model
from linker.linking.ranking.results import results_of
from linker.linking.ranking.scores import Ranking
from linker.linking.recent import RecentResults
from linker.linking.retrieval.queries import Queries, Query
from linker.linking.rewriting.rewriter import Rewriter
from linker.linking.rewriting.weighing import CANDIDATES_WEIGHED, is_doubtful, weighed
from linker.system.progress import progress
from linker.terminology.hierarchy import filter_of
from linker.text.assertion.cues import Cues
from linker.types import Mention, Mode, Result

QUERIES_AT_ONCE = 256
"""The hits of so many queries fit in the processor's cache."""


class Pipeline:
    """What linking keeps between calls on one release. Fitting calls its `steps` too."""

    def __init__(
        self,
        release: Release,
        mode: Mode,
        model: Model | None = None,
        rewriter: Rewriter | None = None,
        cues: Cues | None = None,
    ) -> None:
        self.release = release
        self.mode = mode
        self.rewriter = rewriter
        self.steps = BestSteps(release, model) if mode == "best" else PaperSteps(release)
        self.policy = Policy(release, cues)
        self.recent = RecentResults()

    def link(
        self,
        mentions: Sequence[Mention],
        options: LinkOptions,
        corrections: Corrections | None = None,
    ) -> list[Result]:
        call = Call(self, options, corrections)
        results = call.link_unless_recent(mentions)
        results = call.with_rewrites(mentions, results)
        return options.abstention.apply(results)


class RankedBatch(NamedTuple):
    """The `queries` and the `ranking` cover a batch's mentions, and then their `pieces`."""

    queries: Queries
    ranking: Ranking
    pieces: Pieces


class Call:
    """The steps of linking, with one call's options. Annotating is built from them too."""

    def __init__(
        self, pipeline: Pipeline, options: LinkOptions, corrections: Corrections | None
    ) -> None:
        self._pipeline = pipeline
        self._steps = pipeline.steps
        self._options = options
        self.corrections = corrections
        self.only = filter_of(pipeline.release, options.source, options.tui, options.under)
        _check_rules(pipeline, options)
        # A rewrite is weighed by the first few candidates, however many the caller wants.
        self.top_k = max(options.top_k, CANDIDATES_WEIGHED if pipeline.rewriter else 1)
        self.quick = bool(options.quick) and not pipeline.rewriter

    def link_batch(self, documents: Sequence[Document]) -> list[Result]:
        batch = self.rank(documents, self.describe)
        return self.judged(batch, self.results(batch.ranking))

    def rank(
        self, documents: Sequence[Document], describe: Callable[[list[Query]], Ranking]
    ) -> RankedBatch:
        """A mention that matches no name is also linked without its dosing, and part by part."""
        queries = self._steps.queries(documents)
        described = describe(queries.distinct)
        pieces = Pieces(len(queries.of_mention))
        if self._pipeline.mode == "best":
            pieces = Pieces.of(queries, described.matched, self._pipeline.release.normaliser)
        if pieces.queries:
            queries = queries.followed_by(pieces.queries)
            described = Ranking.join([described, describe(pieces.queries)])
        return RankedBatch(queries, self._steps.rank(queries, described), pieces)

    def describe(self, queries: Sequence[Query]) -> Ranking:
        """Each query's candidates, with the features that do not depend on its document."""
        matches = self._steps.look_up(queries, self.only, self.quick)
        searched = (
            self._steps.search(part, self.top_k, self.only)
            for part in matches.parts(QUERIES_AT_ONCE)
        )
        return Ranking.join([self._steps.describe(candidates) for candidates in searched])

    def results(self, ranking: Ranking) -> list[Result]:
        """Mode best amends what the ranking chose, and a person's correction has the last word."""
        release, confidence = self._pipeline.release, self._steps.model.confidence(ranking)
        results = results_of(ranking.top(self.top_k), confidence, self._steps.searcher)
        if self._pipeline.mode == "paper":
            return results
        results = with_joint_concepts(results, release)
        if self.corrections:
            queries = ranking.query.tolist()
            results = corrected(results, queries, self.corrections, release, self.only, self.top_k)
        return results

    def judged(self, batch: RankedBatch, results: Sequence[Result]) -> list[Result]:
        """One result for each mention, with its pieces in it and the policy's verdict on it."""
        whole = batch.pieces.put_together(results)
        if self._pipeline.mode == "paper":
            return whole
        long_texts = [query.long_text for query in batch.ranking.query[: len(whole)]]
        return self._pipeline.policy.judged(whole, long_texts)

    def with_rewrites(self, mentions: Sequence[Mention], results: list[Result]) -> list[Result]:
        """The rewrite of each doubtful mention is linked too, and the two results are weighed."""
        if not (rewriter := self._pipeline.rewriter):
            return results
        doubtful = {
            position: replace(mentions[position], type=result.type)
            for position, result in enumerate(results)
            if is_doubtful(result)
        }
        phrases = rewriter.rewrites(list(doubtful.values()))
        rewritten = {
            position: Mention(phrase, mention.type, lang=mention.lang)
            for (position, mention), phrase in zip(doubtful.items(), phrases, strict=True)
            if phrase
        }
        # A correction was made for the term that a person saw, so it does not apply to a rewrite.
        uncorrected = Call(self._pipeline, self._options, corrections=None)
        of_rewrites = uncorrected.link_unless_recent(list(rewritten.values()))
        for position, of_rewrite in zip(rewritten, of_rewrites, strict=True):
            result = weighed(results[position], of_rewrite)
            results[position] = doubted(
                result, REWRITTEN if result.rewrite else result.review_reason
            )
        return [_cut(result, self._options.top_k) for result in results]

    def link_unless_recent(self, mentions: Sequence[Mention]) -> list[Result]:
        corrections = self.corrections.digest if self.corrections else None
        settings = self.top_k, self.only, corrections, self.quick
        return self._pipeline.recent.results(mentions, settings, self._link)

    def _link(self, mentions: Sequence[Mention]) -> list[Result]:
        results = link_in_batches(documents_of(mentions), self.link_batch)
        return [
            replace(result, spans=mention.spans) if mention.spans else result
            for mention, result in zip(mentions, results, strict=True)
        ]


def link_in_batches(
    documents: Sequence[Document], link_batch: Callable[[list[Document]], list[Result]]
) -> list[Result]:
    """The results of all the documents' mentions, in the order of their positions."""
    results: dict[int, Result] = {}
    batches = list(in_batches(document for document in documents if document.mentions))
    total = sum(len(document.mentions) for document in documents)
    with progress("linking", "mentions", total, shown=len(batches) > 1) as bar:
        for batch in batches:
            positions = [position for document in batch for position in document.positions]
            results.update(zip(positions, link_batch(batch), strict=True))
            bar.update(len(positions))
    return [results[position] for position in range(total)]


def _check_rules(pipeline: Pipeline, options: LinkOptions) -> None:
    options.abstention.check(pipeline.steps.model)
    by_entropy = options.max_entropy is not None or options.entropy_percentile is not None
    if options.quick and (by_entropy or pipeline.mode == "paper"):
        raise InputError("quick gives no entropy; use mode best, and a minimum confidence")


def _cut(result: Result, top_k: int) -> Result:
    parts = tuple(_cut(part, top_k) for part in result.parts)
    return replace(result, candidates=result.candidates[:top_k], parts=parts)
