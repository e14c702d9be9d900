"""From candidates to results: features as named columns, scores, confidence and abstention."""

from linker.ranking.abstention import Abstention
from linker.ranking.acronyms import doubting_acronyms
from linker.ranking.confidence import SETTLED_SIGNALS, SIGNALS, no_match_keys, signals
from linker.ranking.corrected import corrected, decided
from linker.ranking.drugs import doubting_drugs, is_drug_by_likeness
from linker.ranking.joint import with_joint_concepts
from linker.ranking.model import Model
from linker.ranking.results import results_of
from linker.ranking.scores import (
    ENTROPY_CONCEPTS,
    FEATURES,
    Ranking,
    Weights,
    by_cosine,
    in_context,
    with_features,
)

__all__ = [
    "ENTROPY_CONCEPTS",
    "FEATURES",
    "SETTLED_SIGNALS",
    "SIGNALS",
    "Abstention",
    "Model",
    "Ranking",
    "Weights",
    "by_cosine",
    "corrected",
    "decided",
    "doubting_acronyms",
    "doubting_drugs",
    "in_context",
    "is_drug_by_likeness",
    "no_match_keys",
    "results_of",
    "signals",
    "with_features",
    "with_joint_concepts",
]
