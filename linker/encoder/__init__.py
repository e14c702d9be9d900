"""Encoders turn normal forms into unit vectors. ONNX Runtime serves CPUs, and torch the rest."""

from linker.encoder.backends import Encoder
from linker.encoder.files import TUNING_FILE, describe, locate
from linker.encoder.lazy import LazyEncoder, approximate, is_shared
from linker.encoder.presets import DEFAULT_PRESET, PRESETS, EncoderSpec, Pooling
from linker.encoder.recipe import Recipe

__all__ = [
    "DEFAULT_PRESET",
    "PRESETS",
    "TUNING_FILE",
    "Encoder",
    "EncoderSpec",
    "LazyEncoder",
    "Pooling",
    "Recipe",
    "approximate",
    "describe",
    "is_shared",
    "locate",
]
