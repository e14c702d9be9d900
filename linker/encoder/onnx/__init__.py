"""The back end for CPUs. Only the `export` package, which runs in a child process, uses torch."""

import os

# ONNX Runtime reports its use to Microsoft unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
