"""Opening an index: the options, and the releases that are open or pinned."""
