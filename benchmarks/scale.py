"""Ingest, search, update and cold start at full size, with only the encoder replaced. Linux only.

python benchmarks/scale.py DATA WORK                    the embedded store at 400k and 4M rows
python benchmarks/scale.py DATA WORK --server URL --server-pid PID --rows 1000000
"""

import argparse
import multiprocessing
import os
import shutil
import statistics
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from memory import watching
from synthetic import SPEC, SyntheticEncoder, Vocabulary, real_embeddings

from linker.index import NO_FILTER, Release
from linker.options import LinkOptions
from linker.parallel import collect_seldom
from linker.pipeline import Pipeline
from linker.store import open_writer
from linker.text import newest_normaliser
from linker.types import Mention
from loader.ingest import ingest
from loader.publishing import live_manifest
from loader.settings import Options

K = 20
QUERIES = 2000
BASELINE_QUERIES = 512
MOST_ROWS_FOR_FAISS = 500_000
PACED_RATE = 2000


def apart(function, *arguments):
    """Run in a fresh process, so that one step's memory is not counted in the next."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), collect_seldom) as pool:
        pid = pool.submit(os.getpid).result()
        with watching(pid, arguments[0].work) as peaks:
            started = time.perf_counter()
            return pool.submit(function, *arguments).result(), time.perf_counter() - started, peaks


def timed(function, *arguments):
    started = time.perf_counter()
    return function(*arguments), time.perf_counter() - started


def encoder_of(args):
    return SyntheticEncoder(real_embeddings(args.data, args.work))


def run_ingest(args, index, source):
    with closing(open_writer(index, patience=180)) as store:
        return ingest(store, [source], Options(), (SPEC, encoder_of(args))), sum(os.times()[:4])


def source_of(args, rows, changed=0.0):
    source = args.work / f"vocabulary-{rows}-{changed}.tsv"
    if not source.exists():
        Vocabulary(args.data).write(source, rows, changed)
    return source


def measure_ingest(args, index, rows, changed=0.0):
    (report, cpu), seconds, peaks = apart(run_ingest, args, index, source_of(args, rows, changed))
    print(
        f"{'update' if changed else 'ingest'} of {rows} rows: {seconds:.0f} s, {cpu:.0f} s of CPU, "
        f"{report.names / seconds:.0f} names/s, {peaks['memory']:.2f} GB anonymous, "
        f"{peaks['disk']:.1f} GB more disk at the peak; names {report.names}, "
        f"added {report.added}, removed {report.removed}, embedded {report.embedded}, "
        f"changed {sum(change.changed for change in report.groups.values())}"
    )
    return seconds


class Paced:
    """Takes as long as an accelerator of some speed would, and likewise leaves the CPU free."""

    def __init__(self, encoder):
        self.encoder, self.calls = encoder, []

    def encode(self, texts):
        started = time.perf_counter()
        vectors = self.encoder.encode(texts)
        time.sleep(max(started + len(texts) / PACED_RATE - time.perf_counter(), 0))
        self.calls.append((started, time.perf_counter()))
        return vectors


def measure_overlap(args, rows):
    source, encoder = source_of(args, rows), Paced(encoder_of(args))
    with TemporaryDirectory(dir=args.work) as index, closing(open_writer(index)) as store:
        started = time.perf_counter()
        ingest(store, [source], Options(), (SPEC, encoder))
        ended = time.perf_counter()
    first, last = encoder.calls[0][0], encoder.calls[-1][1]
    busy = sum(end - start for start, end in encoder.calls)
    print(
        f"ingest of {rows} rows at {PACED_RATE} encoded a second: {ended - started:.0f} s; the "
        f"encoder worked {busy:.0f} s, and waited {first - started:.0f} s before its first name, "
        f"{last - first - busy:.0f} s between names and {ended - last:.0f} s after its last"
    )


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


def measure_search(args, index, rows, languages):
    encoder = encoder_of(args)
    texts = Vocabulary(args.data).mentions(rows, 2 * QUERIES)
    warm_up, queries = np.split(encoder.encode([*map(newest_normaliser().norm, texts)]), 2)
    with closing(open_writer(index, patience=180)) as store:
        manifest = live_manifest(store)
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
        for lang in languages:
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
        del vectors, points
        for mode in ("paper", "best"):
            pipeline = Pipeline(Release(store, manifest, encoder), mode)
            mentions = [Mention(text, "DISO") for text in texts[QUERIES:]]
            _, seconds = timed(pipeline.link, mentions, LinkOptions())
            print(f"linking new mentions, {mode}: {QUERIES / seconds:.0f} a second", flush=True)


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
    parser.add_argument("--server", help="the URL of an empty index on a local server")
    parser.add_argument("--server-pid", type=int)
    steps = ["ingest", "search", "cold", "update", "overlap"]
    parser.add_argument("--steps", nargs="+", choices=steps, default=steps)
    args = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    args.work.mkdir(parents=True, exist_ok=True)
    real_embeddings(args.data, args.work)
    print("The encoder is replaced by synthetic vectors in every figure below.")
    if args.server:
        with watching(args.server_pid, args.work) as peaks:
            measure_ingest(args, args.server, args.rows)
        print(f"the server: {peaks['memory']:.2f} GB anonymous at the peak")
        apart(measure_search, args, args.server, args.rows, [None])
        return
    small, large = str(args.work / "small"), str(args.work / "large")
    if "ingest" in args.steps:
        for index in (small, large):
            shutil.rmtree(index, ignore_errors=True)
        tenth = measure_ingest(args, small, args.rows // 10)
        print(f"ratio of times: {measure_ingest(args, large, args.rows) / tenth:.1f}")
    if "search" in args.steps:
        apart(measure_search, args, small, args.rows // 10, [None])
        apart(measure_search, args, large, args.rows, [None, "ENG", "RUS"])
    if "cold" in args.steps:
        measure_cold_start(args, large)
    if "update" in args.steps:
        measure_ingest(args, large, args.rows, changed=0.05)
        apart(measure_search, args, large, args.rows, [None])
    if "overlap" in args.steps:
        measure_overlap(args, args.rows // 10)


if __name__ == "__main__":
    main()
