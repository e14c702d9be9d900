"""One step of contrastive training. It needs only torch, transformers and NumPy."""

import logging

import torch

from linker.encoder.torch.devices import is_out_of_memory, out_of_memory
from linker.types import Vectors
from loader.training.tune.batches import Batch
from loader.training.tune.model import TrainableEncoder

log = logging.getLogger(__name__)

_TEMPERATURE = 0.05
_WORD_RATE = 1e-4  # at a higher rate, word embeddings overfit the training names
_SMALL_MODEL_RATE = 6e-5  # at 384 dimensions; wider models get less
_FEWEST_PAIRS = 4


class Optimiser:
    """`pairs` is the size of its batches, which falls when the device runs out of memory."""

    def __init__(self, encoder: TrainableEncoder) -> None:
        self._encoder = encoder
        words = encoder.words.weight
        layers = [p for p in encoder.model.parameters() if p is not words]
        self._rates = [_WORD_RATE, _SMALL_MODEL_RATE * 384 / encoder.model.config.hidden_size]
        groups = [{"params": [words]}, {"params": layers}]
        self.adam = torch.optim.AdamW(groups, weight_decay=0.0, fused=True)
        self._scaler = torch.amp.GradScaler(enabled=encoder.precision == torch.float16)
        self.pairs = 256 if encoder.device.type == "cuda" else 64

    def step(self, batch: Batch, pace: float) -> tuple[float, Vectors]:
        """The loss, and the vector of the first name of each pair that there was room for."""
        while True:
            names = min(2 * self.pairs, len(batch.names))
            try:
                return self._step(Batch(batch.names[:names], batch.negative[:names, :names]), pace)
            except RuntimeError as error:
                if not is_out_of_memory(error, self._encoder.device):
                    raise
            self.adam.zero_grad()
            torch.cuda.empty_cache()
            if names // 4 < _FEWEST_PAIRS:
                raise out_of_memory(self._encoder.device, f"with {names} names in a batch")
            self.pairs = names // 4
            log.warning(
                "out of memory on %s; now %d pairs a batch", self._encoder.device, self.pairs
            )

    def _step(self, batch: Batch, pace: float) -> tuple[float, Vectors]:
        """Each name must pick its synonym out of the batch's wrong names (InfoNCE)."""
        for group, rate in zip(self.adam.param_groups, self._rates, strict=True):
            group["lr"] = rate * pace
        self._encoder.model.train()
        vectors = self._encoder.vectors(batch.names)
        rows = torch.arange(len(vectors), device=vectors.device)
        allowed = torch.tensor(batch.negative, device=vectors.device)
        allowed[rows, rows ^ 1] = True
        logits = (vectors @ vectors.T / _TEMPERATURE).masked_fill(~allowed, -torch.inf)
        loss = torch.nn.functional.cross_entropy(logits, rows ^ 1)
        self.adam.zero_grad()
        torch.autograd.backward(self._scaler.scale(loss))
        self._scaler.unscale_(self.adam)
        try:
            torch.nn.utils.clip_grad_norm_(self._encoder.model.parameters(), 1.0)
            self._scaler.step(self.adam)
        finally:
            self._scaler.update()  # or the scaler would refuse the next try
        return loss.item(), vectors[::2].detach().cpu().numpy()
