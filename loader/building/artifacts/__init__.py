"""The files that a release has beside its collections."""
