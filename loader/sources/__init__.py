"""One reader a format, all yielding the same records."""
