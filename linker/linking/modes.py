"""How each mode finds and ranks candidates. The flow calls the steps in the order they stand."""

from collections.abc import Sequence
from functools import cached_property

from linker.index.filters import Filter
from linker.index.release import Release
from linker.linking.documents import Document
from linker.linking.ranking.model import Model
from linker.linking.ranking.precedence import with_precedence
from linker.linking.ranking.scores import (
    ENTROPY_CONCEPTS,
    Ranking,
    by_cosine,
    in_context,
    with_features,
)
from linker.linking.ranking.trust import Trust, trust_of
from linker.linking.retrieval.candidates import Candidates, Matches
from linker.linking.retrieval.lookup import (
    equal_norms,
    same_meanings,
    with_shortenings_read,
    with_suggestions,
)
from linker.linking.retrieval.queries import Queries, Query
from linker.linking.retrieval.searcher import Searcher


class PaperSteps:
    """The published method: Qdrant's exact matches, and then the nearest names by cosine."""

    def __init__(self, release: Release) -> None:
        self.release = release
        self.model = Model(None)
        self.searcher = Searcher(release, "paper")

    def queries(self, documents: Sequence[Document]) -> Queries:
        return Queries.of(documents, self.release.normaliser, spell_out=False)

    def look_up(self, queries: Sequence[Query], only: Filter, quick: bool = False) -> Matches:
        return equal_norms(self.release, queries, only)

    def search(self, matches: Matches, top_k: int, only: Filter) -> Candidates:
        return self.searcher.search(matches, max(top_k, ENTROPY_CONCEPTS), only)

    def describe(self, candidates: Candidates) -> Ranking:
        return by_cosine(candidates)

    def rank(self, queries: Queries, described: Ranking) -> Ranking:
        return described.take(queries.of_mention)


class BestSteps:
    """Adds spelling variants, abbreviations, the search by spelling, and ranking by features."""

    def __init__(self, release: Release, model: Model | None = None) -> None:
        self.release = release
        self.model = model or Model.of(release.manifest)
        self.searcher = Searcher(release, "best")

    def queries(self, documents: Sequence[Document]) -> Queries:
        return Queries.of(documents, self.release.normaliser, spell_out=True)

    def look_up(self, queries: Sequence[Query], only: Filter, quick: bool = False) -> Matches:
        matches = same_meanings(self.release, queries, only, settle=quick)
        return with_suggestions(
            self.release, with_shortenings_read(self.release, matches, only), only
        )

    def search(self, matches: Matches, top_k: int, only: Filter) -> Candidates:
        return self.searcher.search(matches, top_k, only)

    def describe(self, candidates: Candidates) -> Ranking:
        return with_features(candidates, self.model.skipped, self._trust)

    def rank(self, queries: Queries, described: Ranking) -> Ranking:
        ranking = in_context(queries, described, self.model.weights)
        return with_precedence(ranking, self.release.manifest)

    @cached_property
    def _trust(self) -> Trust:
        return trust_of(self.release)
