"""Search and a cold start, on an index that ingest.py has built. Linux only.

python benchmarks/scale.py DATA WORK [--rows N] [--steps search cold]
"""

import argparse
import statistics
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from memory import watching
from synthetic import SPEC, SyntheticEncoder, Vocabulary, real_embeddings

from linker.index.filters import NO_FILTER
from linker.index.manifest import Manifest
from linker.store import open_reader
from linker.system.workers import collect_seldom
from linker.text.stored.normalisers import newest_normaliser

K = 20
QUERIES = 2000
BASELINE_QUERIES = 512
MOST_ROWS_FOR_FAISS = 500_000


def timed(function, *arguments):
    started = time.perf_counter()
    return function(*arguments), time.perf_counter() - started


def encoder_of(args):
    return SyntheticEncoder(real_embeddings(args.data, args.work))


def chunked_cosine(queries, vectors, wanted=None):
    """The published search: the top 100 of each 100,000 rows, merged. Gives the best K cosines."""
    best = []
    for start in range(0, len(vectors), 100_000):
        scores = queries @ vectors[start : start + 100_000].T
        if wanted is not None:
            scores = scores.compress(wanted[start : start + 100_000], axis=1)
        top = np.argpartition(scores, -min(100, scores.shape[1]), axis=1)[:, -100:]
        best.append(np.take_along_axis(scores, top, axis=1))
    return np.sort(np.hstack(best), axis=1)[:, -K:]


def numpy_rate(queries, vectors, wanted=None):
    """The true cosines, and queries a second in the better of two passes."""
    passes = [timed(chunked_cosine, queries, vectors, wanted) for _ in range(2)]
    return passes[0][0], len(queries) / min(seconds for _, seconds in passes)


def recall(found, truth):
    """A neighbour counts if it is as near as the true Kth, within the error of float16."""
    return (
        sum((np.array(f) >= t[0] - 2e-4).sum() for f, t in zip(found, truth, strict=False))
        / truth.size
    )


def measure_search(args, index):
    encoder, rows = encoder_of(args), args.rows
    texts = Vocabulary(args.data).mentions(rows, 2 * QUERIES)
    warm_up, queries = np.split(encoder.encode([*map(newest_normaliser().norm, texts)]), 2)
    with closing(open_reader(index)) as store:
        manifest = Manifest.live(store)
        name = manifest.groups["DISO"].name
        points = [
            (point.payload["norm"], point.payload["langs"])
            for page in store.scan(name, ["norm", "langs"])
            for point in page
        ]
        vectors = np.empty((len(points), SPEC.dim), dtype=np.float32)
        for at in range(0, len(points), 50_000):
            vectors[at : at + 50_000] = encoder.encode([p[0] for p in points[at : at + 50_000]])
        sample = queries[:BASELINE_QUERIES]
        for lang in (None, "ENG", "RUS"):
            wanted = np.array([lang in langs for _, langs in points]) if lang else None
            truth, baseline = numpy_rate(sample, vectors, wanted)
            where = NO_FILTER.where(lang)
            store.search(name, warm_up, K, where)
            passes = [timed(store.search, name, queries, K, where) for _ in range(2)]
            rate = QUERIES / min(seconds for _, seconds in passes)
            ours = recall([[score for _, score in hits] for hits in passes[0][0]], truth)
            print(
                f"search of {len(points)} DISO names, filter {lang}: {rate:.0f} q/s at recall@{K} "
                f"{ours:.3f}; NumPy {baseline:.1f} q/s; ratio {rate / baseline:.1f}",
                flush=True,
            )
            if lang:
                _, baseline = numpy_rate(sample, vectors[wanted])
                print(
                    f"  NumPy given only the {wanted.sum()} {lang} names: {baseline:.1f} q/s; "
                    f"ratio {rate / baseline:.1f}",
                    flush=True,
                )
            elif rows <= MOST_ROWS_FOR_FAISS:
                compare_faiss(vectors, queries, truth, ours, store, name)


def compare_faiss(vectors, queries, truth, wanted, store, name):
    import faiss

    index = faiss.IndexHNSWFlat(SPEC.dim, 16, faiss.METRIC_INNER_PRODUCT)
    index.hnsw.efConstruction = 100
    _, building = timed(index.add, vectors)
    for beam in (24, 32, 48, 64, 96, 128, 192, 256, 384, 512):
        index.hnsw.efSearch = beam
        (scores, _), seconds = timed(index.search, queries, K)
        if recall(scores, truth) >= wanted - 0.001:
            break
    mapped = sum(
        int(block.split("Rss:")[1].split()[0])
        for block in Path("/proc/self/smaps").read_text().split("VmFlags")
        if name in block
    )
    print(
        f"FAISS HNSW: {QUERIES / seconds:.0f} q/s at recall@{K} {recall(scores, truth):.3f} "
        f"(efSearch {beam}), built in {building:.0f} s, "
        f"{faiss.serialize_index(index).nbytes / 1e6:.0f} MB of anonymous memory; "
        f"ours had {mapped / 1e3:.0f} MB of its files in the page cache",
        flush=True,
    )


def measure_cold_start(args, index):
    rows = Vocabulary(args.data).rows(5000)
    examples = {lang: (name, group) for _, lang, group, name in rows}
    script = "import atexit, os, sys; from linker.cli import main\n"
    script += "atexit.register(lambda: 'torch' in sys.modules and os._exit(1)); main()"

    def run(*command):
        times, memory = [], 0.0
        for _ in range(5):
            started = time.perf_counter()
            process = subprocess.Popen([sys.executable, "-c", *command], stdout=subprocess.DEVNULL)
            with watching(process.pid, args.work, 0.05) as peaks:
                assert process.wait() == 0
                times.append(time.perf_counter() - started)
            memory = max(memory, peaks["memory"])
        return statistics.median(times), memory

    baseline, _ = run("from transformers import AutoModel")
    for lang, (name, group) in examples.items():
        for options in (["--type", group], []):
            seconds, memory = run(script, "query", name, *options, "--index", index)
            print(
                f"new process, exact {lang} hit, {'one type' if options else 'all types'}: "
                f"{seconds:.2f} s, {seconds / baseline:.2f} of importing AutoModel "
                f"({baseline:.2f} s), {memory * 1000:.0f} MB anonymous, no torch"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--rows", type=int, default=4_047_990)
    steps = {"search": measure_search, "cold": measure_cold_start}
    parser.add_argument("--steps", nargs="+", choices=steps, default=list(steps))
    args = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    collect_seldom()
    for step in args.steps:
        steps[step](args, str(args.work / f"synthetic-{args.rows}"))


if __name__ == "__main__":
    main()
