"""The corpora that annotating reads, and the files and tables that it writes."""
