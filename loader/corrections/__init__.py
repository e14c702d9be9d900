"""Recording corrections, and listing them."""
