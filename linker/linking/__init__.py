"""From mentions to concepts. The flow is in `flow.py`."""
