"""An ingest and a 5% update, with only the encoder replaced. Linux only.

python benchmarks/ingest.py DATA WORK --rows 400000 [--baseline CHECKOUT]
python benchmarks/ingest.py DATA WORK --rows 1000000 --rrf
python benchmarks/ingest.py DATA WORK --rows 400000 --server URL --steps ingest

The index is left in WORK, under the name that is printed, for scale.py. With --baseline, the code
in that checkout runs first, on the same files. With WITHOUT_GRAPHS=1 in the environment a server
builds no graphs, which saves time where only the loader's own CPU time is wanted.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

from memory import watching
from rrf import write_release
from synthetic import SPEC, SyntheticEncoder, Vocabulary, real_embeddings

from linker.store import graph, open_writer
from linker.system.workers import collect_seldom
from loader.building.flow import ingest
from loader.building.settings import Options

CHANGED = 0.05
PACED_RATE = 20_000

if os.environ.get("WITHOUT_GRAPHS"):
    graph.INDEXING_THRESHOLD_KB = 10**9


def source_of(args, changed=0.0):
    source = args.work / f"{'META' if args.rrf else 'vocabulary'}-{args.rows}-{changed}"
    if not source.exists():
        write = write_release if args.rrf else Vocabulary.write
        write(Vocabulary(args.data), source, args.rows, changed)
    return source


def run_once(data, work, index, source):
    """In a process of its own."""
    collect_seldom()
    encoder = SyntheticEncoder(real_embeddings(Path(data), Path(work)))
    with closing(open_writer(index, patience=600)) as store:
        report = ingest(store, [Path(source)], Options(), (SPEC, encoder))
    print(json.dumps(asdict(report) | {"cpu": sum(os.times()[:4])}))


def measure(args, index, changed, checkout=None):
    """Returns the seconds by the clock, and those of CPU."""
    script = checkout / "benchmarks/ingest.py" if checkout else __file__
    command = [sys.executable, script, "--once", args.data, args.work, index]
    command.append(source_of(args, changed))
    environment = os.environ | ({"PYTHONPATH": str(checkout)} if checkout else {})
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.PIPE, env=environment)
    with watching(process.pid, args.work) as peaks:
        report = json.loads(process.communicate()[0])
        seconds = time.perf_counter() - started
    print(
        f"{'update' if changed else 'ingest'} of {index}: {seconds:.1f} s, "
        f"{seconds / args.rows * 1e6:.0f} µs a row, {report['cpu']:.1f} s of CPU, "
        f"{peaks['memory']:.2f} GB anonymous, {peaks['disk']:.1f} GB more disk at the peak; "
        + ", ".join(f"{key} {report[key]}" for key in ("names", "added", "removed", "embedded"))
    )
    return seconds, report["cpu"]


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
    steps = ["ingest", "update"]
    parser.add_argument("--steps", nargs="+", choices=[*steps, "overlap"], default=steps)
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
            index = f"{args.server}#{name}" if args.server else args.work / name
            taken.append(measure(args, index, CHANGED * (step == "update"), checkout))
        if args.baseline:
            clock, cpu = (ours / theirs for theirs, ours in zip(*taken, strict=True))
            print(f"{step}: {clock:.3f} of the baseline's time, {cpu:.3f} of its CPU time")
    if "overlap" in args.steps:
        measure_overlap(args)


if __name__ == "__main__":
    run_once(*sys.argv[2:]) if sys.argv[1:2] == ["--once"] else main()
