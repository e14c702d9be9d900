"""Turning a torch model into ONNX graphs. It runs as a program, in a process of its own."""
