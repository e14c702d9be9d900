"""What a strong encoder knows: by its measured trust, and where it is sure of one mention."""

import numpy as np

from linker.linking.ranking.evidence import Evidence
from linker.linking.ranking.feature import Column, FeatureList

ENCODER_FEATURES = FeatureList[Evidence]()
feature = ENCODER_FEATURES.add

_TRUST_OF_A_WEAK_ENCODER = {"ENG": 0.38, "RUS": 0.24}
"""That of `mini`, with which the other features' weights were learned."""
_SURPLUS_FOR_HALF = 0.1
"""With this much more trust, nearness gets half of its full weight."""


@feature(fit_may="rise")
def trusted_nearness(e: Evidence) -> Column:
    """Its nearness, as far as the encoder knows more of the language than a weak one does."""
    weak = _TRUST_OF_A_WEAK_ENCODER
    surplus = e.of_query(lambda query: e.encoder_trust[query.lang] - weak[query.lang]).clip(min=0)
    share = surplus / (surplus + _SURPLUS_FOR_HALF)
    column: Column = share * e.nearness.clip(min=0) * e.may_be_near
    return column


@feature(fit_may="rise")
def very_near(e: Evidence) -> Column:
    """The encoder takes the mention for one of its names."""
    return e.sureness[0]


@feature(fit_may="rise")
def nearest_if_sure(e: Evidence) -> Column:
    """Where the encoder is sure, its own order counts."""
    column: Column = e.sureness[1] * e.most(e.nearness_hits[1]) ** 8 * e.may_be_near
    return column


@feature(fit_may="fall")
def words_if_sure(e: Evidence) -> Column:
    """Where the encoder is sure, shared words count less."""
    return e.sureness[1] * e.words_alike


@feature(fit_may="fall")
def documents_if_sure(e: Evidence) -> Column:
    """So does the concept's use in documents."""
    column: Column = e.sureness[1] * np.log1p(e.concept_documents)
    return column


@feature(fit_may="fall")
def length_if_sure(e: Evidence) -> Column:
    """Of the concepts that it is sure of, the general ones have short names."""
    column: Column = e.sureness[1] * (np.log1p(e.of_shown_name("preferred_length")) - 3)
    return column
