"""One streaming reader for every table that either command takes. The format is told by content."""
