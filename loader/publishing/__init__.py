"""Publishing, rolling back and pruning. Each takes effect with one write, of the pointer."""
