"""Batched encoding with torch: each string once, sorted by length, on every device there is."""

import copy
import logging
import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Self

import torch

from linker.encoder.distinct import encode_distinct
from linker.encoder.presets import EncoderSpec
from linker.encoder.torch.devices import (
    best_devices,
    is_out_of_memory,
    out_of_memory,
    precision_name,
)
from linker.encoder.torch.network import Network, padded_length
from linker.system.workers import map_lazily
from linker.types import Vectors

log = logging.getLogger(__name__)

# Padded tokens in one batch. Small batches stay in a CPU's cache; a GPU needs large ones.
_TOKEN_BUDGETS = {"cpu": 1024, "mps": 8192, "cuda": 32768}
_TEXTS_IN_A_SLICE = 2048


class TransformerEncoder:
    """`replicas` are copies of one network, each on a device of its own."""

    def __init__(self, replicas: Sequence[Network], spec: EncoderSpec) -> None:
        self._replicas = replicas
        self._spec = spec
        self._budget = _TOKEN_BUDGETS.get(replicas[0].device.type, _TOKEN_BUDGETS["cpu"])
        # transformers sets a tokenizer's options anew for each call.
        self._tokenizing = threading.Lock()
        # CUDA's libraries set themselves up again in each new thread, so a device keeps its own.
        lone_cpu = len(replicas) == 1 and replicas[0].device.type == "cpu"
        self._threads = [] if lone_cpu else [ThreadPoolExecutor(1) for _ in replicas]

    @classmethod
    def load(cls, folder: Path, spec: EncoderSpec) -> Self:
        network = Network.load(folder, spec)
        devices = best_devices()
        replicas = [network, *(copy.deepcopy(network) for _ in devices[1:])]
        for replica, device in zip(replicas, devices, strict=True):
            dtype = torch.float16 if device.type == "cuda" else torch.float32
            try:
                replica.to(device, dtype)
            except RuntimeError as error:
                if not is_out_of_memory(error, device):
                    raise
                raise out_of_memory(device, "while loading the encoder") from None
            log.info("encoding on %s in %s", device, precision_name(dtype))
        return cls(replicas, spec)

    def encode(self, texts: Sequence[str]) -> Vectors:
        return encode_distinct(texts, self._spec, self._fill)

    def _fill(self, texts: list[str], vectors: Vectors) -> None:
        """A thread tokenises the next slice of a long call while the devices work on this one."""
        size = _TEXTS_IN_A_SLICE * len(self._replicas)
        if len(texts) <= size:
            return self._fill_slice(self._token_ids(texts), vectors)
        order = sorted(range(len(texts)), key=lambda i: -len(texts[i]))
        slices = [order[start : start + size] for start in range(0, len(order), size)]
        with ThreadPoolExecutor(1) as thread:
            ahead = map_lazily(thread, self._token_ids, ([texts[i] for i in s] for s in slices), 1)
            for positions, rows in zip(slices, ahead, strict=True):
                self._fill_slice(rows, filled := vectors[positions])
                vectors[positions] = filled

    def _token_ids(self, texts: list[str]) -> list[list[int]]:
        with self._tokenizing:
            return self._replicas[0].token_ids(texts)

    def _fill_slice(self, rows: list[list[int]], vectors: Vectors) -> None:
        batches = deque(self._batches(rows))
        if not self._threads:
            self._drain(self._replicas[0], batches, rows, vectors)
            return
        draining = [
            thread.submit(self._drain, replica, batches, rows, vectors)
            for thread, replica in zip(self._threads, self._replicas, strict=True)
        ]
        try:
            for future in as_completed(draining):
                future.result()
        finally:
            batches.clear()  # After a failure or Ctrl-C, the other devices stop too.

    def _batches(self, rows: list[list[int]]) -> list[list[int]]:
        """Positions in `rows`, longest first, so that too little memory shows at once."""
        order = sorted(range(len(rows)), key=lambda i: -len(rows[i]))
        batches, start = [], 0
        while start < len(order):
            size = max(self._budget // self._width(rows[order[start]]), 1)
            batches.append(order[start : start + size])
            start += size
        return batches

    def _width(self, longest: list[int]) -> int:
        return padded_length(len(longest), self._replicas[0].device)

    def _drain(
        self, network: Network, batches: deque[list[int]], rows: list[list[int]], vectors: Vectors
    ) -> None:
        """Take batches from the shared queue until it is empty. One that is too large is halved.

        Results stay on the device until the end, since fetching one would wait for its batch.
        """
        done: list[tuple[list[int], torch.Tensor]] = []
        while True:
            try:
                batch = batches.popleft()
            except IndexError:
                break
            tokens = len(batch) * self._width(rows[batch[0]])
            is_over_budget = tokens > self._budget and len(batch) > 1
            if is_over_budget or (output := self._run(network, batch, rows)) is None:
                half = len(batch) // 2
                batches.extendleft([batch[half:], batch[:half]])
            else:
                done.append((batch, output))
        for batch, output in done:
            vectors[batch] = output.cpu().numpy()

    def _run(
        self, network: Network, batch: list[int], rows: list[list[int]]
    ) -> torch.Tensor | None:
        """Start one batch. Out of memory, lower the budget and return None."""
        try:
            with torch.inference_mode():
                return network.embed([rows[i] for i in batch])
        except RuntimeError as error:
            if not is_out_of_memory(error, network.device):
                raise
            if len(batch) == 1:
                raise out_of_memory(network.device, "with a single name") from None
        torch.cuda.empty_cache()
        self._budget = min(self._budget, len(batch) * self._width(rows[batch[0]]) // 2)
        log.warning("out of memory on %s; now %d tokens a batch", network.device, self._budget)
        return None
