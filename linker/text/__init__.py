"""Pure functions on text. Those in `stored` must keep their output, and the others may change."""
