"""Publishing, rolling back, pruning, verifying and comparing releases."""
