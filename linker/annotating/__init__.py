"""Finding the mentions in a text, and what the text says of each."""
