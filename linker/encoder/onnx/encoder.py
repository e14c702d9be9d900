"""Encoding with an exported graph."""

import math
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from linker.encoder.distinct import encode_distinct
from linker.encoder.presets import EncoderSpec
from linker.errors import ModelError, brief
from linker.system.workers import usable_cores
from linker.types import Vectors

_BATCH_TOKENS = 256
"""Larger batches no longer stay in the processor's cache."""
_RUN_TOKENS = 24
"""Each run reads all the weights, which takes about as long as encoding this many tokens."""


def open_session(graph: Path) -> Any:
    """A session with no threads of its own, so none spins while idle and none is lost in a fork."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    # On a CPU, SkipLayerNormalization is several times slower than the two nodes that it replaces.
    return onnxruntime.InferenceSession(
        graph,
        options,
        ["CPUExecutionProvider"],
        disabled_optimizers=["SkipLayerNormFusion"],
        enable_fallback=False,
    )


class OnnxEncoder:
    """Without `may_pad`, only texts with the same number of tokens share a batch."""

    def __init__(
        self, session: Any, tokenizer: Tokenizer, prompt: str, spec: EncoderSpec, may_pad: bool
    ) -> None:
        self._session = session
        self._tokenizer = tokenizer
        self._prompt = prompt
        self._spec = spec
        self._most_padding = _RUN_TOKENS if may_pad else 0

    def encode(self, texts: Sequence[str]) -> Vectors:
        return encode_distinct(texts, self._spec, self._fill)

    def _fill(self, texts: list[str], vectors: Vectors) -> None:
        # One text at a time, since `encode_batch` starts a pool of threads that a fork would lose.
        rows = [self._tokenizer.encode(self._prompt + text).ids for text in texts]

        def run(batch: list[int]) -> None:
            vectors[batch] = self._embed([rows[position] for position in batch])

        batches = _batches([len(row) for row in rows], self._most_padding)
        if len(batches) > 1 and (threads := _threads()) > 1:
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(run, batches))
        else:
            for batch in batches:
                run(batch)

    def _embed(self, rows: list[list[int]]) -> Any:
        # Padding follows the text and is masked, so its id does not matter.
        mask = np.arange(len(rows[0])) < np.array([[len(row)] for row in rows])
        ids = np.zeros(mask.shape, np.int64)
        ids[mask] = np.concatenate(rows)
        try:
            return self._session.run(None, {"ids": ids, "mask": mask.astype(np.int64)})[0]
        except Exception as error:  # ONNX Runtime's errors have no common base.
            raise ModelError(
                f"the encoder {self._spec.name} failed in ONNX Runtime: {brief(error)}; free some "
                "memory, or set LINKER_BACKEND=torch"
            ) from error


def _batches(lengths: Sequence[int], most_padding: int) -> list[list[int]]:
    """Positions, longest first. Shorter texts join a batch if that takes little padding."""
    batches: list[list[int]] = []
    order = sorted(range(len(lengths)), key=lambda position: -lengths[position])
    for length, same in groupby(order, lengths.__getitem__):
        positions = list(same)
        if batches and (lengths[batches[-1][0]] - length) * len(positions) <= most_padding:
            batches[-1] += positions
        else:
            size = max(_BATCH_TOKENS // max(length, 1), 1)
            count = math.ceil(len(positions) / size)
            batches += [positions[start::count] for start in range(count)]
    return batches


def _threads() -> int:
    named = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(named) if named.isdecimal() and int(named) else usable_cores()
