"""An export from start to end: trace, fuse, quantise, save, and compare with torch."""

import gc
from importlib.resources import files
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from linker.encoder.cache import hashed
from linker.encoder.onnx.encoder import OnnxEncoder, open_session
from linker.encoder.onnx.export.graphs import WeightsFile, detach_weights, fused
from linker.encoder.onnx.export.quantising import quantised
from linker.encoder.onnx.export.tracing import traced
from linker.encoder.onnx.exports import GRAPHS, TOKENIZER, WEIGHTS, Record, data_files
from linker.encoder.presets import EncoderSpec
from linker.encoder.torch.network import Network
from linker.encoder.torch.transformer import TransformerEncoder
from linker.types import Vectors

_FLOAT_TOLERANCE = 1e-4
_BATCH_TOLERANCE = 1e-6
_INT8_MEAN_COSINE = 0.995
_INT8_LEAST_COSINE = 0.98
_ODD_TEXTS = ["", "very " * 100 + "long", "Ёж,  café 5'-НТ 中文 ", "a <pad> [PAD] b"]


def export(network: Network, spec: EncoderSpec, folder: Path) -> Record:
    """Raises an error of any class if the model does not export."""
    phrases = (files(__package__) / "phrases.txt").read_text("utf-8").splitlines()
    calibration, held_out = phrases[::2], phrases[1::2]
    expected = TransformerEncoder([network], spec).encode(held_out + _ODD_TEXTS)
    _save_graphs(network, folder, calibration)
    # The tokenizer keeps the truncation of its last call, which was the network's.
    network.tokenizer.backend_tokenizer.save(str(folder / TOKENIZER), pretty=False)
    tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))

    def encoder(precision: str) -> OnnxEncoder:
        session = open_session(folder / GRAPHS[precision])
        return OnnxEncoder(session, tokenizer, network.recipe.prompt, spec, may_pad=True)

    difference = np.abs(encoder("float32").encode(held_out + _ODD_TEXTS) - expected).max()
    if difference > _FLOAT_TOLERANCE:
        raise ValueError(f"the graph's vectors differ from torch's by {difference:.1g}")
    int8 = encoder("int8")
    alone = np.vstack([int8.encode([text]) for text in held_out])
    return Record(
        failure="",
        checksum=hashed(data_files(folder)),
        int8_is_close=_is_close(alone, expected[: len(held_out)]),
        may_pad=bool(np.abs(int8.encode(held_out) - alone).max() <= _BATCH_TOLERANCE),
    )


def _save_graphs(network: Network, folder: Path, calibration: list[str]) -> None:
    weights = WeightsFile(folder / WEIGHTS)
    model, word_embeddings = traced(network, folder)
    model = fused(model, network.model.config)
    arrays = detach_weights(model) | word_embeddings
    weights.save(model, arrays, folder / GRAPHS["float32"])
    del model
    gc.collect()  # The optimiser leaves several copies of the layers in reference cycles.
    rows = network.token_ids(calibration)
    weights.save(*quantised(folder / GRAPHS["float32"], arrays, rows), folder / GRAPHS["int8"])


def _is_close(quantised_vectors: Vectors, expected: Vectors) -> bool:
    """A model may give all texts similar vectors, so each must also be nearest to its original."""
    cosines = quantised_vectors.astype(float) @ expected.T
    to_original = cosines.diagonal()
    return bool(
        to_original.mean() >= _INT8_MEAN_COSINE
        and to_original.min() >= _INT8_LEAST_COSINE
        and (to_original >= cosines.max(axis=1)).all()
    )
