"""Normal forms, keys and hashes. Indexes store them, so a change of output needs a new version."""
