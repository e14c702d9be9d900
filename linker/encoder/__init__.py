"""Encoders turn normalised names into unit vectors."""

import os
from collections.abc import Sequence
from typing import Protocol

from linker.encoder.presets import EncoderSpec
from linker.types import Vectors


class Encoder(Protocol):
    def encode(self, texts: Sequence[str]) -> Vectors:
        """One finite unit vector a text, in order."""


class LazyEncoder:
    """Loads the model, and imports torch, only when there is something to encode."""

    def __init__(self, spec: EncoderSpec, copy: str | None = None) -> None:
        self._spec = spec
        self._copy = copy or os.environ.get("LINKER_ENCODER")
        self._loaded: Encoder | None = None

    def encode(self, texts: Sequence[str]) -> Vectors:
        if self._loaded is None:
            from linker.encoder.files import locate

            folder = locate(self._spec, self._copy)
            from linker.encoder.transformer import TransformerEncoder

            self._loaded = TransformerEncoder.load(folder, self._spec)
        return self._loaded.encode(texts)
