"""Finding the mentions in a text, and what the text says of each. The flow is in `flow.py`."""
