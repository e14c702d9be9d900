"""Doubtful mentions as standard terms: from a file of rewrites, or from a language model."""

from linker.rewriting.model import LanguageModel
from linker.rewriting.rewriter import Rewriter
from linker.rewriting.weighing import CANDIDATES_WEIGHED, is_doubtful, signals, weighed

__all__ = ["CANDIDATES_WEIGHED", "LanguageModel", "Rewriter", "is_doubtful", "signals", "weighed"]
