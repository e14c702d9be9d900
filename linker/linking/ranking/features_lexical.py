"""Comparing a mention with a name: by their words, and by scaled cosines."""

import numpy as np

from linker.linking.ranking.evidence import Evidence
from linker.linking.ranking.feature import Column, FeatureList
from linker.text.stored.script import language

LEXICAL_FEATURES = FeatureList[Evidence]()
feature = LEXICAL_FEATURES.add


@feature(fit_may="rise")
def nearness(e: Evidence) -> Column:
    """How far its nearest name stands out from the query's other neighbours."""
    return e.nearness


@feature(fit_may="rise")
def nearness_without_words(e: Evidence) -> Column:
    """The same, where no candidate has the mention's words, as with lay speech."""
    return e.nearness * (1 - e.highest(e.words_alike))


@feature(fit_may="rise")
def nearness_of_russian_names(e: Evidence) -> Column:
    """The same for an English mention, where only Russian names of the candidate were found.

    The lexicon glosses Russian in English and not the reverse, so the encoder has to stand in for
    the words. That matters as far as no trusted candidate has the mention's words.
    """
    english = e.of_query(lambda query: language(query.meaning) == "ENG", bool)
    only_russian = e.unmatched(english & ~e.candidates.any(e.facts_hits["is_ascii"] > 0))
    trusted = np.where(e.matched, e.trusted_match, e.concept_listed + e.concept_documents > 0)
    without_words = 1 - e.highest(e.words_alike * trusted)
    return np.where(only_russian, e.nearness.clip(min=0) * without_words, 0.0)


@feature(fit_may="rise")
def support(e: Evidence) -> Column:
    """How many of its names are near and have the mention's words: a soft maximum over them."""
    found, covered, _ = e.words_hits
    of_hits = np.exp(3 * (e.nearness_hits[1] - 1) + 3 * (covered - 1) + 2 * (found - 1))
    return np.log(e.candidates.sum(of_hits * e.meaning_hits) + 1e-4) / 4


@feature(fit_may="rise")
def words_alike(e: Evidence) -> Column:
    return e.words_alike


@feature(fit_may="rise")
def words_almost_equal(e: Evidence) -> Column:
    return e.words_alike**3


@feature(fit_may="rise")
def words_found(e: Evidence) -> Column:
    """The largest share of the mention that one of its names has."""
    return e.most(e.words_hits.found)


@feature(fit_may="rise")
def words_covered(e: Evidence) -> Column:
    """The largest share of one of its names that the mention has."""
    return e.most(e.words_hits.covered)


@feature(fit_may="fall")
def stray_word(e: Evidence) -> Column:
    """Its best aligned name has a word that the mention lacks: `fatal` in `fatal insomnia`."""
    return e.words_hits.stray[e.best_aligned]


@feature(fit_may="fall")
def side_missing(e: Evidence) -> Column:
    """That name lacks a word of the mention that has an opposite, such as `chronic`."""
    return e.unmatched(e.sides & ~e.sides_hits[e.best_aligned] > 0)


@feature(fit_may="fall")
def other_marks(e: Evidence) -> Column:
    """That name has other numbers, or another last letter, than the mention."""
    return e.unmatched(np.not_equal(*e.marks))


@feature(fit_may="fall")
def unmatched_acronym(e: Evidence) -> Column:
    """That name is an acronym, and a near miss of one means nothing."""
    return e.unmatched(e.of_best_aligned("is_acronym") > 0)


@feature()
def translated(e: Evidence) -> Column:
    """That name is in another script, which the encoder and the words both tend to underrate."""
    in_latin = e.of_query(lambda query: query.meaning.isascii(), bool)
    return e.unmatched(in_latin != e.of_best_aligned("is_ascii"))


@feature(fit_may="rise")
def preferred_covered(e: Evidence) -> Column:
    """The share of its preferred name that the mention has, whichever name was found."""
    return e.preferred_covered


@feature()
def preferred_length(e: Evidence) -> Column:
    """Common and general concepts have short names."""
    length: Column = np.log1p(e.of_shown_name("preferred_length")) - 3
    return length
