"""An ingest, an added alias, a 5% update and a copy, with only the encoder replaced. Linux only.

python benchmarks/ingest.py DATA WORK --rows 400000 [--baseline CHECKOUT]
python benchmarks/ingest.py DATA WORK --rows 1000000 --rrf
python benchmarks/ingest.py DATA WORK --rows 400000 --server URL --steps ingest alias update copy

The index is left in WORK, under the name that is printed, for scale.py. With --baseline, the code
in that checkout runs first, on the same files. With WITHOUT_GRAPHS=1 in the environment a server
builds no graphs, which saves time where only the loader's own CPU time is wanted.
The script of 0.5.0 takes one source, so as a baseline it needs --steps ingest update.
A gRPC server is reached through a relay that counts bytes, so set QDRANT_REST_PORT.
"""

import argparse
import json
import math
import os
import shutil
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import asdict
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from memory import watching
from relay import counting
from rrf import write_release
from synthetic import SPEC, SyntheticEncoder, Vocabulary, real_embeddings

from linker.store import graph, open_writer
from linker.system.workers import collect_seldom
from loader.building.flow import ingest
from loader.building.settings import Options

CHANGED = 0.05
ALIASED = "C0000002"
PACED_RATE = 20_000

if os.environ.get("WITHOUT_GRAPHS"):
    graph.INDEXING_THRESHOLD_KB = 10**9


def source_of(args, changed=0.0):
    source = args.work / f"{'META' if args.rrf else 'vocabulary'}-{args.rows}-{changed}"
    if not source.exists():
        write = write_release if args.rrf else Vocabulary.write
        write(Vocabulary(args.data), source, args.rows, changed)
    return source


def sources_of(args, step):
    """Each step starts from the one before it, and only that of the ingest lacks the alias."""
    vocabulary = source_of(args, CHANGED * (step == "update"))
    if step == "ingest":
        return [vocabulary]
    (aliases := args.work / "aliases.tsv").write_text(f"alias\ttarget\nhouse name\t{ALIASED}\n")
    return [vocabulary, aliases] if "alias" in args.steps else [vocabulary]


def run_once(data, work, index, *sources):
    """In a process of its own."""
    collect_seldom()
    encoder = Timed(SyntheticEncoder(real_embeddings(Path(data), Path(work))))
    with closing(open_writer(index, patience=600)) as store:
        started = time.perf_counter()
        report = ingest(store, list(map(Path, sources)), Options(), (SPEC, encoder))
    times = {
        "cpu": sum(os.times()[:4]),
        "own cpu": sum(os.times()[:2]) - encoder.cpu,
        "wait": encoder.first_call - started,
    }
    print(json.dumps(asdict(report) | times))


class Timed:
    """`cpu` is the stand-in encoder's own, which is no work of the loader's."""

    def __init__(self, encoder):
        self.encoder, self.cpu, self.first_call = encoder, 0.0, math.inf

    def encode(self, texts):
        self.first_call, started = min(self.first_call, time.perf_counter()), time.thread_time()
        vectors = self.encoder.encode(texts)
        self.cpu += time.thread_time() - started
        return vectors


def measure(args, step, name, checkout=None):
    script = checkout / "benchmarks/ingest.py" if checkout else __file__
    environment = os.environ | ({"PYTHONPATH": str(checkout)} if checkout else {})
    with counting(args.server) as (server, sent):
        index = f"{server}#{name}" if server else args.work / name
        command = [sys.executable, script, "--once", args.data, args.work, index]
        report, figures = watched([*command, *sources_of(args, step)], args.work, environment)
    figures |= {key: report[key] for key in ("cpu", "own cpu", "wait") if key in report}
    figures |= {"MB sent": sum(sent) / 1e6} if server else {}
    counts = {key: report[key] for key in ("names", "added", "removed", "embedded")}
    print(f"{step} of {name}: {listed(figures)}; {counts}")
    return figures


def watched(command, work, environment=None):
    """What the command prints as JSON, and its time, memory and disk."""
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.PIPE, env=environment)
    with watching(process.pid, work) as peaks:
        report = json.loads(process.communicate()[0])
        seconds = time.perf_counter() - started
    return report, {"seconds": seconds, "GB memory": peaks["memory"], "GB disk": peaks["disk"]}


def listed(figures):
    return ", ".join(f"{name} {value:.3f}" for name, value in figures.items())


def measure_copies(args, name):
    """From the server to a folder, from there to the server, and within the server."""
    with TemporaryDirectory(dir=args.work) as folder:
        names = (name, f"{name}-second", f"{name}-third")
        first, *others = (f"{args.server}#{name}" for name in names)
        for source, target in pairwise([first, f"{folder}/index", *others]):
            command = [Path(sys.executable).with_name("loader"), "copy", source, target, "--json"]
            report, figures = watched(command, args.work)
            print(f"{source} to {target}: {listed(figures)}; embedded {report['embedded']}")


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


def measure_overlap(args):
    source = source_of(args)
    encoder = Paced(SyntheticEncoder(real_embeddings(args.data, args.work)))
    with TemporaryDirectory(dir=args.work) as index, closing(open_writer(index)) as store:
        started = time.perf_counter()
        ingest(store, [source], Options(), (SPEC, encoder))
        ended = time.perf_counter()
    first, last = encoder.calls[0][0], encoder.calls[-1][1]
    busy = sum(end - start for start, end in encoder.calls)
    print(
        f"at {PACED_RATE} names encoded a second: {ended - started:.0f} s; the encoder worked "
        f"{busy:.1f} s, and waited {first - started:.1f} s before its first name, "
        f"{last - first - busy:.1f} s between names and {ended - last:.1f} s after its last"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--rows", type=int, default=4_047_990)
    parser.add_argument("--rrf", action="store_true", help="a UMLS release in place of a table")
    parser.add_argument("--baseline", type=Path)
    parser.add_argument("--server", help="the URL of an empty Qdrant server")
    steps = ["ingest", "alias", "update"]
    parser.add_argument("--steps", nargs="+", choices=[*steps, "copy", "overlap"], default=steps)
    args = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    args.work.mkdir(parents=True, exist_ok=True)
    real_embeddings(args.data, args.work)
    for step in (step for step in steps if step in args.steps):
        taken = []
        for checkout in [*filter(None, [args.baseline]), None]:
            name = f"{'baseline' if checkout else 'rrf' if args.rrf else 'synthetic'}-{args.rows}"
            if step == "ingest":
                shutil.rmtree(args.work / name, ignore_errors=True)
            taken.append(measure(args, step, name, checkout))
        if args.baseline:
            theirs, ours = taken
            ratios = {key: ours[key] / theirs[key] for key in ours if theirs.get(key)}
            print(f"{step}, against the baseline: {listed(ratios)}")
    if "copy" in args.steps:
        measure_copies(args, f"{'rrf' if args.rrf else 'synthetic'}-{args.rows}")
    if "overlap" in args.steps:
        measure_overlap(args)


if __name__ == "__main__":
    run_once(*sys.argv[2:]) if sys.argv[1:2] == ["--once"] else main()
