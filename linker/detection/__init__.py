"""Finding mentions in text, and whether the text denies them."""

from linker.detection.detector import Detector, longest_only
from linker.detection.dictionary import Dictionary
from linker.detection.features import Memory, SpanFeatures, remembered
from linker.detection.negation import is_negated
from linker.detection.tagger import SpanClassifier, Tagger
from linker.detection.words import Span, Words

__all__ = [
    "Detector",
    "Dictionary",
    "Memory",
    "Span",
    "SpanClassifier",
    "SpanFeatures",
    "Tagger",
    "Words",
    "is_negated",
    "longest_only",
    "remembered",
]
