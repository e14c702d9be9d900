"""Scoring results against gold mentions."""
