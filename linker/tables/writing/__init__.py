"""Writing results, and a user's table with columns added."""
