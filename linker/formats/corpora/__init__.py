"""Documents to annotate, and corpora that people have annotated."""
