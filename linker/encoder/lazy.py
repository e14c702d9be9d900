"""An encoder that is loaded on first use."""

import os
import threading
from collections.abc import Sequence
from copy import copy as shallow_copy

from linker.encoder.backends import Backends, Encoder, may_use_onnx
from linker.encoder.files import find, locate
from linker.encoder.presets import EncoderSpec
from linker.errors import ModelError
from linker.types import Vectors


class _LazyBackends:
    def __init__(self, spec: EncoderSpec, copy: str | None) -> None:
        self._spec = spec
        self._copy = copy
        self._loaded: Backends | None = None
        self._loading = threading.Lock()

    def encoder(self, approximate: bool) -> Encoder:
        with self._loading:
            self._loaded = self._loaded or Backends(locate(self._spec, self._copy), self._spec)
            return self._loaded.encoder(approximate)


class LazyEncoder:
    """Loads the model only when there is something to encode."""

    def __init__(self, spec: EncoderSpec, copy: str | None = None) -> None:
        self.spec = spec
        self._backends = _LazyBackends(spec, copy or os.environ.get("LINKER_ENCODER"))
        self._is_approximate = False
        self._twin: LazyEncoder | None = None

    def encode(self, texts: Sequence[str]) -> Vectors:
        return self._backends.encoder(self._is_approximate).encode(texts)

    def approximate(self) -> "LazyEncoder":
        if self._twin is None and not self._is_approximate:
            twin = shallow_copy(self)
            twin._is_approximate = True
            self._twin = twin
        return self._twin or self


def approximate(encoder: Encoder) -> Encoder:
    """A `LazyEncoder`'s faster twin, for queries. Any other encoder is returned as it is.

    The twin works in int8 on a CPU, if the model passed the check at its export. Otherwise it
    uses the same loaded model as the original.
    """
    return encoder.approximate() if isinstance(encoder, LazyEncoder) else encoder


def is_shared(spec: EncoderSpec, copy: str | None = None) -> bool:
    """Whether processes that load this model would share most of its weights in memory."""
    try:
        return may_use_onnx(find(spec, copy or os.environ.get("LINKER_ENCODER")), spec)
    except ModelError:
        return False
