"""A model from its folder, and the way from token ids to unit vectors."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from safetensors.torch import load_file

from linker.encoder.files import cannot_load, recipe_of, weight_files
from linker.encoder.presets import EncoderSpec
from linker.encoder.recipe import Layer, Recipe
from linker.errors import brief

_CUDA_LENGTH_STEP = 8


def load_model(folder: Path, name: str) -> tuple[Any, Any]:
    """The tokenizer and the float32 model, refusing one that would be partly random."""
    library: Any = transformers
    library.logging.set_verbosity_error()
    library.logging.disable_progress_bar()
    try:
        tokenizer = library.AutoTokenizer.from_pretrained(folder)
        model, report = library.AutoModel.from_pretrained(
            folder, dtype=torch.float32, output_loading_info=True
        )
    except Exception as error:  # Each weight and tokenizer format has its own error classes.
        raise cannot_load(name, brief(error)) from error
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise cannot_load(name, f"its weights lack {missing[0]}")
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise cannot_load(name, "its tokenizer files are missing")
    return tokenizer, model.eval()


def padded_length(length: int, device: torch.device) -> int:
    """Lengths are rounded up on CUDA, whose kernels are fastest at multiples of eight."""
    return length + -length % _CUDA_LENGTH_STEP if device.type == "cuda" else length


class Network:
    """A transformer with its tokenizer, its prompt, its pooling and the layers after that."""

    def __init__(
        self, tokenizer: Any, model: Any, head: torch.nn.Module, recipe: Recipe, max_length: int
    ) -> None:
        self.tokenizer = tokenizer
        self.model = model
        self.head = head
        self.recipe = recipe
        self.pad: int = tokenizer.pad_token_id or 0
        prompt = tokenizer(recipe.prompt)["input_ids"] if recipe.prompt else []
        if prompt and prompt[-1] in tokenizer.all_special_ids:
            prompt = prompt[:-1]
        self._prompt_length = len(prompt)
        # The prompt does not shorten the text. Its opening token is one that every text has.
        self._max_length = max_length + max(self._prompt_length - 1, 0)

    @classmethod
    def load(cls, folder: Path, spec: EncoderSpec) -> Self:
        recipe = recipe_of(folder, spec)
        tokenizer, model = load_model(folder, spec.name)
        try:
            head = torch.nn.Sequential(*(_layer(folder, layer) for layer in recipe.layers))
        except Exception as error:  # Each format of weights has its own error classes.
            raise cannot_load(spec.name, f"a Dense layer: {brief(error)}") from error
        return cls(tokenizer, model, head.requires_grad_(False), recipe, spec.max_length)

    @property
    def device(self) -> torch.device:
        return torch.device(self.model.device)

    def to(self, device: torch.device, dtype: torch.dtype = torch.float32) -> Self:
        self.model.to(device, dtype)
        self.head.to(device)
        return self

    def token_ids(self, texts: Sequence[str]) -> list[list[int]]:
        rows: list[list[int]] = self.tokenizer(
            [self.recipe.prompt + text for text in texts],
            truncation=True,
            max_length=self._max_length,
            return_attention_mask=False,
            return_token_type_ids=False,
        )["input_ids"]
        return rows

    def embed(self, rows: Sequence[Sequence[int]]) -> torch.Tensor:
        """Unit vectors for one batch of token ids."""
        lengths = np.array([len(row) for row in rows])
        filled = np.arange(padded_length(lengths.max(), self.device)) < lengths[:, None]
        ids = np.full(filled.shape, self.pad, dtype=np.int64)
        ids[filled] = np.concatenate(rows)
        mask = self._on_device(filled)
        output = self.model(input_ids=self._on_device(ids), attention_mask=mask.long())
        return self.pooled(output.last_hidden_state, mask)

    def _on_device(self, array: NDArray[Any]) -> torch.Tensor:
        """From pinned memory, a copy to CUDA does not wait for the batch before it."""
        tensor = torch.from_numpy(array)
        if self.device.type != "cuda":
            return tensor.to(self.device)
        return tensor.pin_memory().to(self.device, non_blocking=True)

    def pooled(self, states: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        """Unit vectors from the transformer's output. `mask` is false for padding."""
        if not self.recipe.pools_prompt:
            mask = mask & (torch.arange(mask.shape[1], device=self.device) >= self._prompt_length)
        pooled = [_pool(mode, states, mask) for mode in self.recipe.pooling.split("+")]
        return torch.nn.functional.normalize(self.head(torch.cat(pooled, dim=1)).float(), dim=-1)


def _pool(mode: str, states: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    positions = torch.arange(1, mask.shape[1] + 1, device=mask.device) * mask
    if mode in ("cls", "lasttoken"):
        chosen = (mask.int() if mode == "cls" else positions).argmax(dim=1)
        return states.gather(1, chosen[:, None, None].expand(-1, 1, states.shape[2]))[:, 0].float()
    if mode == "max":
        return states.float().masked_fill(~mask[..., None], -torch.inf).amax(dim=1)
    weights = (positions if mode == "weightedmean" else mask).float()[..., None]
    total = weights.sum(dim=1)
    summed = (states.float() * weights).sum(dim=1)
    return summed / (total.sqrt() if mode == "mean_sqrt_len_tokens" else total)


class _Normalise(torch.nn.Module):
    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.normalize(rows, dim=-1)


def _layer(folder: Path, layer: Layer) -> torch.nn.Module:
    if layer.kind == "Normalize":
        return _Normalise()
    (file,) = weight_files(folder / layer.path)
    safe = file.suffix == ".safetensors"
    stored = load_file(file) if safe else torch.load(file, "cpu", weights_only=True)
    outputs, inputs = stored["linear.weight"].shape
    linear = torch.nn.Linear(inputs, outputs, bias="linear.bias" in stored)
    linear.load_state_dict({name.removeprefix("linear."): v for name, v in stored.items()})
    return torch.nn.Sequential(linear, getattr(torch.nn, layer.activation)())
