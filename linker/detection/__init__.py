"""Finding mentions in text."""
