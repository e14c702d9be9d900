"""From sources to a new release. The flow of `loader ingest` is in `flow.py`."""
