"""Scoring results against gold mentions."""

from linker.evaluation.detection import score_detection
from linker.evaluation.metrics import summarise, thresholds
from linker.evaluation.outcomes import RANKS, follow_merges, link_gold, with_types

__all__ = [
    "RANKS",
    "follow_merges",
    "link_gold",
    "score_detection",
    "summarise",
    "thresholds",
    "with_types",
]
