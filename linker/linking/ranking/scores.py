"""The order of each mention's candidate concepts."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from linker.index.runs import Runs
from linker.linking.ranking.context import CONTEXT_FEATURES, Context
from linker.linking.ranking.evidence import Evidence
from linker.linking.ranking.feature import Feature, FeatureList
from linker.linking.ranking.features import CANDIDATE_FEATURES
from linker.linking.ranking.features_encoder import ENCODER_FEATURES
from linker.linking.ranking.features_lexical import LEXICAL_FEATURES
from linker.linking.ranking.features_v1 import V1_FEATURES
from linker.linking.retrieval.candidates import Candidates, HitKind
from linker.linking.retrieval.lexicon import gloss_of
from linker.linking.retrieval.queries import Queries
from linker.types import Flags, Floats, Ints, Objects

_OF_EVIDENCE = FeatureList(
    [*CANDIDATE_FEATURES, *LEXICAL_FEATURES, *ENCODER_FEATURES, *V1_FEATURES]
)
FEATURES: list[Feature[Any]] = [*_OF_EVIDENCE, *CONTEXT_FEATURES]

Weights = Mapping[str, Floats]
"""By the mention's language, a weight for each of `FEATURES`."""

ENTROPY_CONCEPTS = 20
_LEAST_WORDS_ALIKE_TO_SHOW = 0.5
_OF_MENTION = ("query", "gloss", "entropy", "settled")


class Described(NamedTuple):
    """A row for each candidate of a distinct query, in retrieval's order.

    `name` is the row of the name to show for it, and the next four are that hit's. `routes` are
    the searches that found any of the candidate's names. `settles` marks a candidate that look-up
    alone would settle on. `features` are those that no other mention affects.
    """

    name: Ints
    cosine: Floats
    kind: NDArray[np.int8]
    short_form: Flags
    group: Objects
    concept: Ints
    routes: NDArray[np.int8]
    settles: Flags
    features: Floats


@dataclass(frozen=True)
class Ranking:
    """`query`, `gloss`, `entropy`, `settled` and `sizes` have a row for each mention.

    `row`, `context_features` and `scores` have one for each candidate, mention by mention and best
    first. `row` is the candidate's row in `described`, which repeated mentions share.
    """

    query: Objects
    gloss: Objects
    entropy: Floats
    settled: Flags
    sizes: Ints
    row: Ints
    context_features: Floats
    scores: Floats
    described: Described

    @cached_property
    def runs(self) -> Runs:
        return Runs(self.sizes)

    @cached_property
    def lang(self) -> Objects:
        return np.array([query.lang for query in self.query], dtype=object)

    @property
    def concept(self) -> Ints:
        return self.described.concept[self.row]

    @property
    def features(self) -> Floats:
        return self.features_of(slice(None))

    @property
    def first_features(self) -> Floats:
        """Those of each mention's first candidate, or zeros if it has none."""
        first = self.top(1)
        return first.runs.at(first.features, 0, 0.0)

    def features_of(self, rows: Flags | slice) -> Floats:
        return np.hstack([self.described.features[self.row[rows]], self.context_features[rows]])

    def feature(self, name: str) -> Floats:
        column = [feature.name for feature in _OF_EVIDENCE].index(name)
        return self.described.features[:, column][self.row]

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        starts = accumulate((len(part.described.name) for part in parts), initial=0)
        moved = [replace(p, row=p.row + start) for p, start in zip(parts, starts, strict=False)]
        columns = (f.name for f in fields(cls) if f.name != "described")
        described = map(np.concatenate, zip(*(part.described for part in parts), strict=True))
        return cls(
            **{name: np.concatenate([getattr(part, name) for part in moved]) for name in columns},
            described=Described._make(described),
        )

    def take(self, mentions: Ints) -> Self:
        runs, rows = self.runs.take(mentions)
        of_mentions = {name: getattr(self, name)[mentions] for name in _OF_MENTION}
        return replace(self._rows(rows), sizes=runs.sizes, **of_mentions)

    def apart(self) -> list[Self]:
        """A ranking for each mention, which holds nothing of the others."""
        parts = []
        for mention in range(len(self.sizes)):
            single = self.take(np.array([mention]))
            described = Described._make(column[single.row] for column in self.described)
            parts.append(replace(single, row=np.arange(len(single.row)), described=described))
        return parts

    @property
    def matched(self) -> Flags:
        """Whether each mention has an exact or a variant match."""
        return self.runs.sum(self.described.kind[self.row] <= HitKind.VARIANT) > 0

    def as_if_quick(self) -> Self:
        """Only the candidates that look-up would settle on, so other mentions have none."""
        settles = self.described.settles[self.row]
        sizes = self.runs.sum(settles).astype(np.int64)
        return replace(self._rows(np.flatnonzero(settles)), sizes=sizes, settled=sizes > 0)

    def top(self, count: int) -> Self:
        """Only each mention's first candidates."""
        rows = np.flatnonzero(self.runs.place < count)
        return replace(self._rows(rows), sizes=self.sizes.clip(max=count))

    def scored_by(self, weights: Weights) -> Self:
        return replace(self, scores=self.weighted(weights).round(4)).best_first()

    def best_first(self) -> Self:
        return self._rows(self.runs.best_first(self.scores))

    def weighted(self, weights: Weights) -> Floats:
        """The sum over the features that have been worked out so far."""
        features, context_features = self.described.features, self.context_features
        scores = np.zeros(len(self.row))
        for lang, vector in weights.items():
            if (mentions := self.lang == lang).any():
                sums = (features @ vector[: features.shape[1]])[self.row]
                sums += context_features @ vector[features.shape[1] :][: context_features.shape[1]]
                np.copyto(scores, sums, where=mentions.repeat(self.sizes))
        return scores

    def _rows(self, rows: Ints) -> Self:
        context_features = self.context_features.take(rows, axis=0)
        return replace(
            self, row=self.row[rows], context_features=context_features, scores=self.scores[rows]
        )


def by_cosine(candidates: Candidates) -> Ranking:
    """Each query's candidates as published: exact matches in the sources' order, then by cosine."""
    return _by_query(candidates, candidates.first_hit)


def with_features(
    candidates: Candidates, skipped: Collection[str], encoder_trust: Mapping[str, float]
) -> Ranking:
    """Each query's candidates, with the features that no other mention affects."""
    evidence = Evidence(candidates, encoder_trust)
    # Of a concept found by search, the name to show is the one with most of the mention's words.
    shares_few_words = evidence.words_alike < _LEAST_WORDS_ALIKE_TO_SHOW
    plain = evidence.matched | evidence.spelt_out | shares_few_words
    alone = _by_query(candidates, np.where(plain, evidence.shown, evidence.best_aligned))
    # A long form is not what was written, so a match on it is shown as a variant.
    kind = np.where(evidence.exact & evidence.spelt_out, HitKind.VARIANT, alone.described.kind)
    features = _OF_EVIDENCE.matrix(evidence, skipped)
    described = alone.described._replace(kind=kind, settles=evidence.settles, features=features)
    return replace(alone, described=described)


def in_context(queries: Queries, alone: Ranking, weights: Weights) -> Ranking:
    """Score each mention alone, then again with its document's other first choices in view."""
    shares = alone.runs.softmax(alone.weighted(weights))
    runs, rows = alone.runs.take(queries.of_mention)
    concept = alone.described.concept[alone.row[rows]]
    context_features = CONTEXT_FEATURES.matrix(Context(queries, runs, concept, shares[rows]))
    ranking = replace(
        alone.take(queries.of_mention), context_features=np.ascontiguousarray(context_features)
    )
    return ranking.scored_by(weights)


def _by_query(candidates: Candidates, shown: Ints) -> Ranking:
    """The candidates of each distinct query in retrieval's order, scored by cosine."""
    hits, count = candidates.hits, len(candidates.queries)
    routes = np.zeros(len(candidates), np.int8)
    np.bitwise_or.at(routes, candidates.of_hit, hits.routes)
    of_shown = hits.name[shown], hits.cosine[shown], hits.kind[shown], hits.short_form[shown]
    group = np.array(candidates.table.groups, object)[candidates.table.group_of(hits.name[shown])]
    concept = candidates.facts["concept"][shown].astype(np.int64)
    nothing = np.empty((len(shown), 0))
    return Ranking(
        query=np.fromiter(candidates.queries, object, count),
        gloss=np.fromiter(map(gloss_of, candidates.words), object, count),
        entropy=np.where(candidates.settled, np.nan, _entropy(candidates)),
        settled=candidates.settled,
        sizes=Runs.of(candidates.query, count).sizes,
        row=np.arange(len(shown)),
        context_features=nothing,
        scores=candidates.similarity[shown],
        described=Described(*of_shown, group, concept, routes, np.zeros(len(shown), bool), nothing),
    )


def _entropy(candidates: Candidates) -> Floats:
    """In nats, of the softmax of the top 20 cosines; as published, with no temperature.

    It is NaN for a query that found nothing.
    """
    hits, count = candidates.hits, len(candidates.queries)
    top = Runs.of(candidates.query, count).place < ENTROPY_CONCEPTS
    rows = candidates.first_hit[top & ~hits.short_form[candidates.first_hit]]
    runs = Runs.of(hits.query[rows], count)
    shares = runs.softmax(candidates.similarity[rows])
    return np.where(runs.sizes > 0, np.abs(runs.sum(shares * np.log(shares)).round(8)), np.nan)
