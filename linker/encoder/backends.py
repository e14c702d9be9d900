"""Choosing between ONNX Runtime and torch, and between float32 and int8."""

import ctypes
import logging
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from linker.encoder.files import recipe_of
from linker.encoder.presets import EncoderSpec
from linker.errors import ModelError, brief
from linker.types import Vectors

if TYPE_CHECKING:
    from tokenizers import Tokenizer

    from linker.encoder.onnx.exports import Record

log = logging.getLogger(__name__)

_BACKENDS = ("torch", "onnx", "onnx-float")
_GPU_DRIVERS = ("libcuda.so.1", "nvcuda.dll", "libamdhip64.so")


class Encoder(Protocol):
    def encode(self, texts: Sequence[str]) -> Vectors:
        """One finite unit vector a text, in order."""


class Backends:
    """The encoders of one model. Each is loaded once, when it is first asked for."""

    def __init__(self, folder: Path, spec: EncoderSpec) -> None:
        self._folder = folder
        self._spec = spec
        self._backend = _named_backend()
        self._export = self._exported() if _wants_onnx() else None
        self._onnx_encoders: dict[str, Encoder] = {}
        self._torch_encoder: Encoder | None = None
        self._tokenizer: Tokenizer | None = None

    def encoder(self, approximate: bool) -> Encoder:
        if self._export is None:
            return self._torch()
        folder, record = self._export
        by_default = approximate and record.int8_is_close and not self._backend
        in_int8 = by_default or self._backend == "onnx"
        precision = "int8" if in_int8 else "float32"
        if precision not in self._onnx_encoders:
            if in_int8 and not record.int8_is_close:
                log.warning(
                    "int8 changes the vectors of %s noticeably; unset LINKER_BACKEND for float32",
                    self._spec.name,
                )
            self._onnx_encoders[precision] = self._onnx(folder, record, precision)
        return self._onnx_encoders[precision]

    def _exported(self) -> "tuple[Path, Record] | None":
        from linker.encoder.onnx.exports import exported

        try:
            folder, record = exported(self._folder, self._spec)
        except OSError as error:
            log.warning(
                "using torch, which is slower, since %s cannot be exported now: %s; free some "
                "memory, or set LINKER_CACHE to a writable folder with room",
                self._spec.name,
                brief(error),
            )
            return None
        if record.failure:
            log.info("using torch, since %s does not export: %s", self._spec.name, record.failure)
            return None
        return folder, record

    def _onnx(self, folder: Path, record: "Record", precision: str) -> Encoder:
        from tokenizers import Tokenizer

        from linker.encoder.onnx.encoder import OnnxEncoder, open_session
        from linker.encoder.onnx.exports import GRAPHS, TOKENIZER

        try:
            self._tokenizer = self._tokenizer or Tokenizer.from_file(str(folder / TOKENIZER))
            session = open_session(folder / GRAPHS[precision])
        except Exception as error:  # Neither library's errors have a base of their own.
            log.warning(
                "using torch, since the export in %s does not load: %s; delete that folder",
                folder,
                brief(error),
            )
            return self._torch()
        log.info("encoding on cpu in %s, with ONNX Runtime", precision)
        prompt = recipe_of(self._folder, self._spec).prompt
        return OnnxEncoder(session, self._tokenizer, prompt, self._spec, record.may_pad)

    def _torch(self) -> Encoder:
        from linker.encoder.torch.transformer import TransformerEncoder

        if self._torch_encoder is None:
            self._torch_encoder = TransformerEncoder.load(self._folder, self._spec)
        return self._torch_encoder


def may_use_onnx(folder: Path, spec: EncoderSpec) -> bool:
    """False if it is known, without exporting the model, that it would run in torch."""
    from linker.encoder.onnx.exports import may_export

    return _wants_onnx() and may_export(folder, spec)


def _named_backend() -> str:
    backend = os.environ.get("LINKER_BACKEND", "")
    if backend and backend not in _BACKENDS:
        raise ModelError(
            f"LINKER_BACKEND is {backend!r}; unset it, or set it to torch, onnx or onnx-float"
        )
    return backend


def _wants_onnx() -> bool:
    if backend := _named_backend():
        return backend != "torch"
    if device := os.environ.get("LINKER_DEVICE"):
        return device == "cpu"
    if not _may_have_gpu():
        return True
    from linker.encoder.torch.devices import best_devices

    return best_devices()[0].type == "cpu"


def _may_have_gpu() -> bool:
    """Told without importing torch, which takes seconds."""
    for driver in _GPU_DRIVERS:
        with suppress(OSError):
            ctypes.CDLL(driver)
            return True
    return sys.platform == "darwin"
