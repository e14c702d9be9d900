"""What speaks for or against a candidate, whatever else its document mentions.

A fit may move some weights one way only, so that no gold can make a match count against a concept.
"""

import numpy as np

from linker.index.terms import Heading
from linker.linking.ranking.evidence import Evidence
from linker.linking.ranking.feature import Column, FeatureList
from linker.linking.retrieval.candidates import HitKind

CANDIDATE_FEATURES = FeatureList[Evidence]()
feature = CANDIDATE_FEATURES.add


@feature(7.5)
def similarity(e: Evidence) -> Column:
    """The cosine of the concept's nearest name. The built-in fit gives it no weight."""
    return e.similarity


@feature(1.5)
def sounds_alike(e: Evidence) -> Column:
    """It has a name with the mention's consonants, in either script."""
    return ~e.matched & e.candidates.any(e.hits.kind == HitKind.SOUND)


@feature(-2.0, fit_may="fall", confidence=-2.0)
def conflict(e: Evidence) -> Column:
    """It has a name with the mention's words, but with another sign, value or order."""
    return e.conflicts


@feature(-2.5, fit_may="fall", confidence=-1.5)
def opposite(e: Evidence) -> Column:
    """Its names say left where the mention says right, or hypo- for hyper-, and none agrees."""
    return e.is_opposite


@feature(-2.5, fit_may="fall", confidence=-3.0)
def other_dose(e: Evidence) -> Column:
    """The mention states a dose, and each of its names that was found states another."""
    return e.has_other_dose


@feature(1.0, fit_may="rise", confidence=1.0)
def same_product(e: Evidence) -> Column:
    """It matches a mention that states a dose. Such a name seldom means two things."""
    return np.where(e.matched, e.of_query(lambda query: query.is_dosed), 0.0)


@feature(1.0, fit_may="rise")
def exact(e: Evidence) -> Column:
    return e.exact


@feature(0.5, fit_may="rise")
def variant(e: Evidence) -> Column:
    """It was matched by a key only."""
    return e.trusted_match & ~e.exact


@feature(-1.0, fit_may="fall")
def doubted_match(e: Evidence) -> Column:
    """It was matched by a name that only doubted sources give it."""
    return e.matched & ~e.trusted_match


@feature(0.5, fit_may="rise")
def same_spelling(e: Evidence) -> Column:
    """A matched name is written exactly as the mention is, case included."""
    matches = np.where(e.spelt_out[e.candidates.of_hit], e.hits.short_form, e.trusted_match_hits)
    return e.candidates.any(matches & e.hits.as_written)


@feature(3.0, fit_may="fixed")
def alias(e: Evidence) -> Column:
    """The user's own table of aliases outranks what other sources mean by the name."""
    rows = np.flatnonzero(e.matched_hits)
    is_alias = np.zeros(len(e.matched_hits), bool)
    is_alias[rows] = e.candidates.table.is_alias(e.hits.name[rows])
    return e.candidates.any(is_alias)


@feature(0.6)
def name_documents(e: Evidence) -> Column:
    """How many documents gave the matched names this concept."""
    return np.log1p(e.name_documents)


@feature(1.5)
def name_share(e: Evidence) -> Column:
    """Its part of all the documents that annotated the matched names."""
    query = e.candidates.query
    return e.name_documents / (np.bincount(query, e.name_documents)[query] + 0.5)


@feature(0.7)
def name_listed(e: Evidence) -> Column:
    """How many vocabularies list the matched names."""
    return np.log1p(e.candidates.sum(e.listed_hits * e.matched_hits))


@feature()
def is_listed(e: Evidence) -> Column:
    """Unlike the number of vocabularies, this means the same in a small index as in UMLS."""
    return e.candidates.any(e.matched_hits & (e.listed_hits > 0))


@feature(0.5, fit_may="rise")
def name_preferred(e: Evidence) -> Column:
    return e.candidates.any(e.trusted_match_hits & (e.facts_hits["is_preferred"] > 0))


@feature(0.35)
def concept_documents(e: Evidence) -> Column:
    """How many documents used the concept, under any name."""
    return np.log1p(e.concept_documents)


@feature()
def concept_listed(e: Evidence) -> Column:
    """How many names the vocabularies give it."""
    return np.log1p(e.concept_listed)


@feature(-4.5)
def concept_doubted(e: Evidence) -> Column:
    """Only doubted sources know the concept."""
    return np.equal(e.concept_listed + e.concept_documents, 0)


@feature(2.6)
def short_form(e: Evidence) -> Column:
    """The document spells the mention out, and as written it is a trusted name of the concept."""
    return e.candidates.any(e.hits.short_form & e.trusted_hits)


@feature(0.7)
def short_form_documents(e: Evidence) -> Column:
    return np.log1p(e.candidates.sum(e.documents_hits * e.hits.short_form))


@feature(-2.0, fit_may="fall")
def grouping_heading(e: Evidence) -> Column:
    """It is no code, but a classification's block or chapter, or a grouping term of MedDRA."""
    return e.candidates.is_heading(Heading.GROUPING)


@feature(0.5, fit_may="rise")
def default_match(e: Evidence) -> Column:
    """It is a classification's code for the unspecified, and the mention says no more."""
    return e.matched & e.candidates.is_heading(Heading.DEFAULT)


@feature()
def default_guess(e: Evidence) -> Column:
    """It is such a code, whose short names are like many mentions."""
    return e.unmatched(e.candidates.is_heading(Heading.DEFAULT))


@feature(-0.5)
def residual_heading(e: Evidence) -> Column:
    """It is a classification's code for other kinds than those listed."""
    return e.candidates.is_heading(Heading.RESIDUAL)
