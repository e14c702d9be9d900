"""Checks the encoder and the tuning step on this machine's best device, offline.

python benchmarks/gpu.py [--names N] [--steps N] [--layers N]

The model is random, and has BERGAMOT's shape. Only torch, transformers and NumPy are needed, and
the project need not be installed. It exits with 1 if a check fails.
"""

import argparse
import logging
import random
import string
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
import transformers

sys.path.insert(0, str(Path(__file__).parent.parent))
from plain import plain_loop

from linker.encoder.files import describe
from linker.encoder.torch.devices import best_devices
from linker.encoder.torch.network import load_model
from linker.encoder.torch.transformer import TransformerEncoder
from loader.training.tune.batches import SynonymSet, make_batch
from loader.training.tune.model import TrainableEncoder
from loader.training.tune.step import Optimiser

LEAST_COSINE = 0.999
COMPARED = 128
SMALL_BATCHES = 300
SPECIAL = ["<s>", "<pad>", "</s>", "<unk>"]


def save_random_model(folder, layers, rng):
    """XLM-RoBERTa base, with a tokenizer of made-up words. Returns the words."""
    words = sorted({"".join(rng.choices(string.ascii_lowercase, k=7)) for _ in range(20_000)})
    pieces = [(piece, -1.0) for piece in [*SPECIAL, *(f"▁{word}" for word in words), "<mask>"]]
    transformers.XLMRobertaTokenizer(vocab=pieces).save_pretrained(folder)
    config = transformers.XLMRobertaConfig(
        vocab_size=250_002, num_hidden_layers=layers, max_position_embeddings=514, type_vocab_size=1
    )
    # In a random model the noise of dropout would hide whether the loss falls.
    config.hidden_dropout_prob = config.attention_probs_dropout_prob = 0.0
    transformers.XLMRobertaModel(config).save_pretrained(folder)
    return words


def timed(encode, names):
    encode(names[: max(len(names) // 8, 1)])
    started = time.perf_counter()
    vectors = encode(names)
    return vectors, len(names) / (time.perf_counter() - started)


def time_small_batches(encoder, names):
    """As a service asks: batches of ever new sizes and lengths, each from a new thread."""
    rng, times = random.Random(0), []
    for _ in range(min(len(names) // 32 + 2, SMALL_BATCHES)):
        batch = rng.sample(names, rng.randint(1, min(len(names), 32)))
        started = time.perf_counter()
        with ThreadPoolExecutor(1) as thread:
            thread.submit(encoder.encode, batch).result()
        times.append(1000 * (time.perf_counter() - started))
    median, slowest = np.median(times), max(times)
    print(
        f"{len(times)} batches of 1 to 32 names: median {median:.1f} ms, slowest {slowest:.1f} ms"
    )


def check_encoding(folder, spec, names, device):
    tokenizer, model = load_model(folder, spec.name)
    truth = plain_loop(tokenizer, model, spec, names[:COMPARED])
    encoder = TransformerEncoder.load(folder, spec)
    vectors, ours = timed(encoder.encode, names)
    time_small_batches(encoder, names)
    model.to(device)
    _, plain = timed(lambda texts: plain_loop(tokenizer, model, spec, texts), names)
    # A random model's vectors are all alike, so each must also be nearest to its own original.
    cosines = vectors[:COMPARED].astype(float) @ truth.T
    lowest, own = cosines.diagonal().min(), (cosines.argmax(axis=1) == range(len(truth))).mean()
    print(f"against the CPU's vectors: lowest cosine {lowest:.5f}, {own:.0%} nearest to their own")
    print(f"names a second: ours {ours:.0f}, a plain loop {plain:.0f}, ratio {ours / plain:.1f}")
    return lowest >= LEAST_COSINE and own == 1


def check_tuning(spec, words, steps, rng):
    """Synonyms share all but a word. The same batch is repeated, so its loss must fall."""
    stems = [" ".join(rng.sample(words, 4)) for _ in range(256)]
    names = [[f"{stem} {word}" for word in rng.sample(words, 2)] for stem in stems]
    optimiser = Optimiser(TrainableEncoder(spec, (name for pair in names for name in pair)))
    concepts = [SynonymSet(str(n), pair, 1.0, False) for n, pair in enumerate(names)]
    batch = make_batch(concepts[: optimiser.pairs], {}, np.random.default_rng(0))
    started = time.perf_counter()
    losses = [optimiser.step(batch, 1.0)[0] for _ in range(steps)]
    seconds, curve = time.perf_counter() - started, " ".join(f"{loss:.2f}" for loss in losses)
    print(f"tuning: {steps} steps of {optimiser.pairs} pairs in {seconds:.1f} s; loss {curve}")
    return np.isfinite(losses).all() and losses[-1] < losses[0]


def main():
    device = best_devices()[0]
    on_cpu = device.type == "cpu"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--names", type=int, default=512 if on_cpu else 100_000)
    parser.add_argument("--steps", type=int, default=12 if on_cpu else 30)
    parser.add_argument("--layers", type=int, default=12)
    args = parser.parse_args()
    logging.basicConfig(format="%(message)s", level=logging.INFO)
    transformers.logging.disable_progress_bar()
    torch.manual_seed(0)
    rng = random.Random(0)
    with TemporaryDirectory() as folder:
        words = save_random_model(folder, args.layers, rng)
        lengths = (min(2 + int(rng.expovariate(0.15)), 60) for _ in range(args.names))
        names = [" ".join(rng.choices(words, k=length)) for length in lengths]
        spec = describe(folder)
        passed = check_encoding(Path(folder), spec, names, device)
        passed &= check_tuning(spec, words, args.steps, rng)
    print("passed" if passed else "FAILED")
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
