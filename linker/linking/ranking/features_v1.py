"""Features that only a fit of version 0.1 weighs. Such fits are users' data, so these stay."""

import numpy as np

from linker.linking.ranking.evidence import Evidence
from linker.linking.ranking.feature import Column, FeatureList

V1_FEATURES = FeatureList[Evidence]()
feature = V1_FEATURES.add


@feature(0.6)
def closeness(e: Evidence) -> Column:
    """The cosine, falling off quickly below 1."""
    return np.exp(10 * (e.similarity - 1))


@feature(1.0)
def votes(e: Evidence) -> Column:
    """How many of its names are near."""
    gap = e.similarity_hits - e.similarity_range[0][e.hits.query]
    return np.log1p(e.candidates.sum(np.exp(20 * gap) * e.meaning_hits))


@feature(5.5)
def trigrams(e: Evidence) -> Column:
    """The share of character trigrams in common with its most alike name."""
    return e.spelling[:, 0]


@feature(-0.5)
def stems_found(e: Evidence) -> Column:
    """Of the mention's words, the share that are in that name."""
    return e.spelling[:, 1]


@feature(1.2)
def stems_covered(e: Evidence) -> Column:
    """Of that name's words, the share that are in the mention."""
    return e.spelling[:, 2]


@feature(-1.7)
def marks_differ(e: Evidence) -> Column:
    """That name has other numbers, or another final letter, than the mention."""
    return e.spelling[:, 3]


@feature(2.5)
def other_script(e: Evidence) -> Column:
    """Its nearest name is in another script than the mention."""
    return e.other_script


@feature(2.0)
def other_script_similarity(e: Evidence) -> Column:
    return e.other_script * (e.similarity - 0.8)


@feature()
def near_spelling(e: Evidence) -> Column:
    """Lets a fit count a spelling that is almost the same for more."""
    return trigrams(e) ** 2


V1_NAMES = frozenset(feature.name for feature in V1_FEATURES)
