"""The steps of linking in each mode. `pipeline.py` calls them in the order in which they stand."""

from collections.abc import Sequence

from linker.corrections.applying import corrected
from linker.document import Document
from linker.errors import InputError
from linker.index.filters import Filter
from linker.index.release import Release
from linker.options import LinkOptions
from linker.ranking import acronyms
from linker.ranking.drugs import doubting_drugs
from linker.ranking.joint import with_joint_concepts
from linker.ranking.model import Model
from linker.ranking.results import results_of
from linker.ranking.scores import ENTROPY_CONCEPTS, Ranking, by_cosine, in_context, with_features
from linker.retrieval.candidates import Candidates, Matches
from linker.retrieval.lookup import equal_norms, same_meanings, with_shortenings_read
from linker.retrieval.queries import Queries, Query
from linker.retrieval.searcher import Searcher
from linker.types import Flags, Mode, Result
from linker.untidy import Pieces

_QUICK_HAS_NO_ENTROPY = "quick gives no entropy; use mode best, and a minimum confidence"


class PaperSteps:
    """The published method: Qdrant's exact matches, and then the nearest names by cosine."""

    def __init__(self, release: Release, model: Model | None = None) -> None:
        self.release = release
        self.model = Model(None, False)
        self.searcher = Searcher(release, lean=False)

    def check(self, options: LinkOptions) -> None:
        options.abstention.check(self.model)
        if options.quick:
            raise InputError(_QUICK_HAS_NO_ENTROPY)

    def queries(self, documents: Sequence[Document]) -> Queries:
        return Queries.of(documents, self.release.normaliser, spell_out=False)

    def look_up(self, queries: Sequence[Query], only: Filter, quick: bool = False) -> Matches:
        return equal_norms(self.release, queries, only)

    def pieces(self, queries: Queries, matched: Flags) -> Pieces:
        return Pieces(len(queries.of_mention))

    def search(self, matches: Matches, top_k: int, only: Filter) -> Candidates:
        return self.searcher.search(matches, max(top_k, ENTROPY_CONCEPTS), only)

    def describe(self, candidates: Candidates) -> Ranking:
        return by_cosine(candidates)

    def rank(self, queries: Queries, described: Ranking) -> Ranking:
        return described.take(queries.of_mention)

    def results(self, ranked: Ranking, options: LinkOptions) -> list[Result]:
        confidence = self.model.confidence(ranked)
        return results_of(ranked.top(options.top_k), confidence, self.searcher)

    def doubting_acronyms(
        self, results: list[Result], ranked: Ranking, queries: Queries
    ) -> list[Result]:
        return results


class BestSteps(PaperSteps):
    """Adds spelling variants, abbreviations, the search by spelling, features and corrections."""

    def __init__(self, release: Release, model: Model | None = None) -> None:
        self.release = release
        self.model = model or Model.of(release.manifest)
        self.searcher = Searcher(release, lean=True)

    def check(self, options: LinkOptions) -> None:
        rules = options.abstention
        rules.check(self.model)
        if options.quick and (rules.max_entropy, rules.entropy_percentile) != (None, None):
            raise InputError(_QUICK_HAS_NO_ENTROPY)

    def queries(self, documents: Sequence[Document]) -> Queries:
        return Queries.of(documents, self.release.normaliser, spell_out=True)

    def look_up(self, queries: Sequence[Query], only: Filter, quick: bool = False) -> Matches:
        matches = same_meanings(self.release, queries, only, settle=quick)
        return with_shortenings_read(self.release, matches, only)

    def pieces(self, queries: Queries, matched: Flags) -> Pieces:
        return Pieces.of(queries, matched, self.release.normaliser)

    def search(self, matches: Matches, top_k: int, only: Filter) -> Candidates:
        return self.searcher.search(matches, top_k, only)

    def describe(self, candidates: Candidates) -> Ranking:
        return with_features(candidates, self.model.skipped)

    def rank(self, queries: Queries, described: Ranking) -> Ranking:
        return in_context(queries, described, self.model.weights)

    def results(self, ranked: Ranking, options: LinkOptions) -> list[Result]:
        results = doubting_drugs(super().results(ranked, options))
        results = with_joint_concepts(results, self.release)
        if not options.corrections:
            return results
        decided, queries = options.corrections, ranked.query.tolist()
        return corrected(results, queries, decided, self.release, options.only, options.top_k)

    def doubting_acronyms(
        self, results: list[Result], ranked: Ranking, queries: Queries
    ) -> list[Result]:
        return acronyms.doubting_acronyms(results, ranked, queries.document_of_mention)


MODES: dict[Mode, type[PaperSteps]] = {"paper": PaperSteps, "best": BestSteps}
