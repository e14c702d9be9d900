"""The Russian-English lexicon, learned from the concepts that have names in both languages."""
