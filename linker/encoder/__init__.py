"""Encoders turn normal forms into unit vectors. ONNX Runtime serves CPUs, and torch the rest."""
