"""The candidates that come first whatever the weights say, so that no fit can bury them."""

from dataclasses import replace

import numpy as np

from linker.index.manifest import Manifest
from linker.linking.ranking.scores import Ranking
from linker.linking.retrieval.candidates import HitKind, Route

_ALL_WORDS = 0.95
_A_WORD_IS_MISSING = 0.7
_LEAD = 0.01


def with_precedence(ranking: Ranking, manifest: Manifest) -> Ranking:
    """If the first candidate is only a guess, a better account of the mention takes its place.

    That is an official name, the compound for its words, or a name with all the words and no more.
    """
    runs, described = ranking.runs, ranking.described
    matched = described.kind[ranking.row] <= HitKind.VARIANT
    found, covered = ranking.feature("words_found"), ranking.feature("words_covered")
    first_misses_a_word = (runs.at(found, 0, 1.0) < _A_WORD_IS_MISSING)[runs.owner]
    lists_only_terms = manifest.ontology_ids and not manifest.is_classification
    is_sound = ranking.feature("conflict") + ranking.feature("opposite") == 0
    is_sound &= ranking.feature("other_marks") + ranking.feature("concept_doubted") == 0
    claims = np.select(
        [
            matched & (ranking.feature("is_listed") > 0) & lists_only_terms,
            described.routes[ranking.row] & Route.COMPOUND > 0,
            (np.minimum(found, covered) >= _ALL_WORDS) & first_misses_a_word & is_sound & ~matched,
        ],
        [3, 2, 1],
    )
    claims *= ~runs.at(matched, 0, True)[runs.owner]
    best = np.flatnonzero((claims > 0) & (claims == runs.max(claims)[runs.owner]))
    best = best[np.unique(runs.owner[best], return_index=True)[1]]
    if not len(best := best[runs.place[best] > 0]):
        return ranking
    scores = ranking.scores.copy()
    scores[best] = (scores[runs.starts[runs.owner[best]]] + _LEAD).round(4)
    return replace(ranking, scores=scores).best_first()
