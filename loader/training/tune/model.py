"""The model in training."""

import logging
import shutil
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

from linker.encoder.files import locate
from linker.encoder.presets import EncoderSpec
from linker.encoder.torch.devices import best_devices, is_out_of_memory, precision_name
from linker.encoder.torch.network import Network
from linker.types import Vectors

log = logging.getLogger(__name__)


class TrainableEncoder:
    """Holds only the word embeddings that the corpus uses.

    In a multilingual model the rest are most of the weights, and updating them would take most
    of each step.
    """

    def __init__(self, spec: EncoderSpec, names: Iterable[str]) -> None:
        self._spec = spec
        self._folder = locate(spec, spec.name)
        self._network = Network.load(self._folder, spec)
        self.model, self.recipe = self._network.model, self._network.recipe
        self.device = best_devices()[0]
        self._names_at_once = 512 if self.device.type == "cuda" else 48
        self._all_words = self.model.get_input_embeddings()
        # Models find positions by the padding id, so the ids up to it stay as they are.
        self._pad = self._network.pad
        used, remaining = set(range(self._pad + 1)), iter(names)
        while chunk := list(islice(remaining, 10_000)):
            used.update(token for row in self._network.token_ids(chunk) for token in row)
        self._used = sorted(used)
        self._position = {token: i for i, token in enumerate(self._used)}
        rows = self._all_words.weight.detach()[self._used]
        self.words = torch.nn.Embedding(len(rows), rows.shape[1], self._pad)
        self.words.load_state_dict({"weight": rows})
        self.model.set_input_embeddings(self.words)
        self._network.to(self.device)
        if self.device.type == "cpu":
            self.model.set_attn_implementation("eager")  # faster to train on such short texts
        self.precision = _mixed_precision(self.device)
        log.info("tuning on %s in %s", self.device, precision_name(self.precision or torch.float32))

    def vectors(self, names: Sequence[str]) -> torch.Tensor:
        """In order, though worked out in groups of like length to spare padding."""
        rows = [[self._position[token] for token in row] for row in self._network.token_ids(names)]
        order = sorted(range(len(rows)), key=lambda i: len(rows[i]))
        size = self._names_at_once
        with self._autocast():
            parts = [
                self._network.embed([rows[i] for i in order[start : start + size]])
                for start in range(0, len(order), size)
            ]
        return torch.cat(parts)[np.argsort(order)]

    def encode(self, names: Sequence[str]) -> Vectors:
        if not names:
            return np.empty((0, self._spec.dim), dtype=np.float32)
        self.model.eval()
        while True:
            try:
                with torch.no_grad():
                    return self.vectors(names).cpu().numpy()
            except RuntimeError as error:
                if self._names_at_once == 1 or not is_out_of_memory(error, self.device):
                    raise
            torch.cuda.empty_cache()
            self._names_at_once //= 2

    def weights(self) -> dict[str, torch.Tensor]:
        return {name: value.to("cpu", copy=True) for name, value in self.model.state_dict().items()}

    def save(self, folder: Path) -> None:
        """Write an ordinary Hugging Face model. Training cannot go on afterwards."""
        self.model.to("cpu")
        with torch.no_grad():
            self._all_words.weight[self._used] = self.words.weight
        self.model.set_input_embeddings(self._all_words)
        self.model.save_pretrained(folder)
        self._network.tokenizer.save_pretrained(folder)
        for layer in self.recipe.layers:
            if layer.kind == "Dense":  # these are not trained
                shutil.copytree(self._folder / layer.path, folder / layer.path, dirs_exist_ok=True)

    def _autocast(self) -> AbstractContextManager[Any]:
        return torch.autocast(self.device.type, self.precision, enabled=self.precision is not None)


def _mixed_precision(device: torch.device) -> torch.dtype | None:
    """A 16-bit type where the hardware has one; emulated, it would be slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    capabilities: Any = getattr(torch.cpu, "get_capabilities", dict)()  # older torch cannot tell
    native = device.type == "cpu" and capabilities.get("avx512_bf16", False)
    return torch.bfloat16 if native else None
