"""Names a second for our encoder, a plain transformers loop and sentence-transformers.

python benchmarks/encoding.py DATA [--encoder NAME] [--names N]

For each of our back ends it also gives the CPU time of a name, in one large call and alone.
"""

import argparse
import os
import random
import time
from functools import partial
from pathlib import Path

import numpy as np
from plain import plain_loop
from sentence_transformers import SentenceTransformer
from synthetic import column

from linker.encoder.files import describe, locate
from linker.encoder.lazy import LazyEncoder
from linker.encoder.torch.devices import best_devices
from linker.encoder.torch.network import load_model
from linker.text.stored.normalisers import newest_normaliser


def cpu_ms(encode, names, size):
    started = time.process_time()
    for at in range(0, len(names), size):
        encode(names[at : at + size])
    return (time.process_time() - started) * 1000 / len(names)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--encoder", default="mini")
    parser.add_argument("--names", type=int, default=2048)
    parser.add_argument("--backends", nargs="+", default=["onnx-float", "onnx", "torch"])
    args = parser.parse_args()
    texts = column(args.data / "open_vocab.tsv", "name")
    texts += column(args.data / "bionnel/ru_train.tsv", "text")
    distinct = sorted(set(map(newest_normaliser().norm, texts)))
    names = random.Random(0).sample(distinct, args.names)
    spec, device = describe(args.encoder), best_devices()[0]
    print(f"{spec.name}, {spec.dim}-d, {spec.pooling}, on {device}; {len(names)} distinct names")

    def measure(encode):
        encode(distinct[:32])
        started = time.perf_counter()
        vectors = encode(names)
        return len(names) / (time.perf_counter() - started), vectors

    tokenizer, model = load_model(locate(spec), spec.name)
    plain, _ = measure(partial(plain_loop, tokenizer, model.to(device), spec))
    print(f"plain loop: {plain:.0f} names/s")
    library = SentenceTransformer(spec.name, device=str(device))
    library.max_seq_length = spec.max_length
    if not spec.modules:
        library[1].pooling_mode = spec.pooling
    truth = library.encode(names, normalize_embeddings=True)
    rates = {
        size: measure(partial(library.encode, batch_size=size))[0] for size in (16, 32, 64, 128)
    }
    print("sentence-transformers, by batch size:", {size: round(r) for size, r in rates.items()})
    for backend in args.backends:
        os.environ["LINKER_BACKEND"] = backend
        encode = LazyEncoder(spec).encode
        rate, vectors = measure(encode)
        cosines = np.sum(vectors * truth, axis=1)
        print(
            f"ours on {backend}: {rate:.0f} names/s, {rate / plain:.1f} times the plain loop, "
            f"{rate / max(rates.values()):.1f} times sentence-transformers; cosine to those "
            f"{cosines.mean():.5f} on average, {cosines.min():.5f} at least"
        )
        together, alone = cpu_ms(encode, names, len(names)), cpu_ms(encode, names[:128], 1)
        print(f"  ms of CPU a name: {together:.2f} in batches, {alone:.2f} alone")


if __name__ == "__main__":
    main()
