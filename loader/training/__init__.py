"""Learning from labelled mentions: a fit of the ranking, or a tuned encoder."""
