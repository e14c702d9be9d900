"""Doubtful mentions as standard terms: from a file of rewrites, or from a language model."""
