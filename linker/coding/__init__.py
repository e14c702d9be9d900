"""Coding a sheet of terms: its added columns, its queue for review, and a later recheck."""
