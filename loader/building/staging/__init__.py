"""From source rows to merged points, in DuckDB: normalise, judge the sources, merge."""
