"""The Russian-English lexicon, learned from the concepts that have names in both languages."""

from loader.lexicon.entries import Lexicon, learn_lexicon

__all__ = ["Lexicon", "learn_lexicon"]
