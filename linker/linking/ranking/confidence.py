"""The signals from which a fit works out the probability that a first candidate is right."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from linker.linking.ranking.feature import Column, Feature, FeatureList
from linker.linking.ranking.scores import FEATURES, Ranking
from linker.linking.retrieval.candidates import HitKind
from linker.linking.retrieval.queries import Query
from linker.text.stored.likeness import fingerprint
from linker.types import Flags, Floats


@dataclass(frozen=True)
class _Ranked:
    """`no_match` counts, for each mention, the gold documents that left it without a concept."""

    ranking: Ranking
    no_match: Floats

    def of_query(self, value: Callable[[Query], float]) -> Floats:
        return np.fromiter(map(value, self.ranking.query), float)


_MENTION_SIGNALS = FeatureList[_Ranked]()
signal = _MENTION_SIGNALS.add


@signal()
def bias(r: _Ranked) -> Column:
    return np.ones(len(r.no_match))


@signal()
def share(r: _Ranked) -> Column:
    """The first candidate's part of the softmax of the scores."""
    return r.ranking.runs.at(r.ranking.runs.softmax(r.ranking.scores), 0, 1.0)


@signal()
def log_share(r: _Ranked) -> Column:
    return np.log(share(r))


@signal()
def margin(r: _Ranked) -> Column:
    """How far the first score is ahead of the second."""
    runs, scores = r.ranking.runs, r.ranking.scores
    ahead: Floats = runs.at(scores, 0, 0.0) - runs.at(scores, 1, -np.inf)
    return np.minimum(ahead, 8.0) / 4


@signal()
def words(r: _Ranked) -> Column:
    return np.log1p(r.of_query(lambda query: query.meaning.count(" ")))


@signal()
def acronym(r: _Ranked) -> Column:
    return r.of_query(lambda query: query.text.isupper())


@signal()
def russian(r: _Ranked) -> Column:
    return r.of_query(lambda query: query.lang == "RUS")


@signal()
def spelt_out(r: _Ranked) -> Column:
    return r.of_query(lambda query: bool(query.long_text))


@signal()
def matched(r: _Ranked) -> Column:
    return r.ranking.runs.at(r.ranking.described.kind[r.ranking.row] <= HitKind.VARIANT, 0, False)


@signal()
def nearest(r: _Ranked) -> Column:
    """The encoder alone would have chosen the first candidate too."""
    runs, cosines = r.ranking.runs, r.ranking.feature("similarity")
    is_nearest: Flags = runs.at(cosines, 0, 0.0) >= runs.max(cosines)
    return is_nearest


@signal()
def words_lead(r: _Ranked) -> Column:
    """How much more of the mention's words it has than any other candidate."""
    runs, alike = r.ranking.runs, r.ranking.feature("words_alike")
    lead: Floats = runs.at(alike, 0, 0.0) - runs.max(alike * (runs.place > 0)).clip(min=0)
    return lead


@signal()
def short(r: _Ranked) -> Column:
    """A few letters resemble many names by chance."""
    return r.of_query(lambda query: 4 / max(len(query.meaning), 4)) * ~matched(r)


@signal()
def no_match(r: _Ranked) -> Column:
    return np.log1p(r.no_match)


SIGNALS: list[Feature[Any]] = [*FEATURES, *_MENTION_SIGNALS]

SETTLED_SIGNALS = frozenset(
    {
        "bias", "acronym", "no_match", "same_spelling", "name_documents", "name_share", "is_listed",
        "preferred_length",
    }
)  # fmt: skip
"""The signals whose weights a fit adjusts for a mention that look-up has settled."""
_NEEDING_SEARCH = [signal.name in ("support", "preferred_covered") for signal in SIGNALS]


def signals(ranking: Ranking, no_match_documents: Floats) -> Floats:
    """For each mention: its first candidate's features, how clearly that won, and its kind."""
    of_mention = _MENTION_SIGNALS.matrix(_Ranked(ranking, no_match_documents))
    matrix = np.hstack([ranking.first_features, of_mention])
    matrix[np.outer(ranking.settled, _NEEDING_SEARCH)] = 0
    return matrix


def no_match_keys(ranking: Ranking) -> list[str]:
    """The key under which a fit counts each mention: a hash of its group and normal form."""
    groups = ranking.runs.at(ranking.described.group[ranking.row], 0, "")
    return [
        fingerprint(f"{group} {query.norm}") if group else ""
        for query, group in zip(ranking.query, groups, strict=True)
    ]
