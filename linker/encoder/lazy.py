"""An encoder that is loaded on first use."""

import os
import threading
from collections.abc import Sequence
from copy import copy as shallow_copy
from functools import cache

from linker.encoder.backends import Backends, Encoder, may_use_onnx
from linker.encoder.files import find, locate
from linker.encoder.presets import EncoderSpec
from linker.errors import ModelError
from linker.types import Vectors


class LazyEncoder:
    """Loads the model only when there is something to encode.

    `copy` names this machine's copy of the model, and is LINKER_ENCODER by default.
    """

    def __init__(self, spec: EncoderSpec, copy: str | None = None) -> None:
        copy = copy or os.environ.get("LINKER_ENCODER")
        self.spec = spec
        self.is_approximate = False
        self._backends = cache(lambda: Backends(locate(spec, copy), spec))
        self._loading = threading.Lock()

    def encode(self, texts: Sequence[str]) -> Vectors:
        with self._loading:
            encoder = self._backends().encoder(self.is_approximate)
        return encoder.encode(texts)


def approximate(encoder: Encoder) -> Encoder:
    """A faster twin of a `LazyEncoder`, for queries. Any other encoder is returned as it is.

    The twin works in int8 on a CPU, if the model passed the check at its export. Otherwise it
    uses the same loaded model as the original.
    """
    if not isinstance(encoder, LazyEncoder):
        return encoder
    twin = shallow_copy(encoder)
    twin.is_approximate = True
    return twin


def is_shared(spec: EncoderSpec, copy: str | None = None) -> bool:
    """Whether processes that load this model would share most of its weights in memory."""
    try:
        return may_use_onnx(find(spec, copy or os.environ.get("LINKER_ENCODER")), spec)
    except ModelError:
        return False
