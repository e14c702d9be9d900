"""Finding mentions in text."""

from linker.detection.detector import Detector, longest_only
from linker.detection.dictionary import Dictionary, supports_of_runs
from linker.detection.features import Memory, SpanFeatures, remembered
from linker.detection.tagger import SpanClassifier, Tagger
from linker.detection.words import Words

__all__ = [
    "Detector",
    "Dictionary",
    "Memory",
    "SpanClassifier",
    "SpanFeatures",
    "Tagger",
    "Words",
    "longest_only",
    "remembered",
    "supports_of_runs",
]
