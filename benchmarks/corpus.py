"""What `linker annotate` costs: for a note, on two cores, and as the corpus grows. Linux only.

python benchmarks/corpus.py DATA INDEX WORK [--steps note workers growth] [--suffix .jsonl]

A run on one short note stands for the start, and is taken off each figure. With `--steps note
--suffix .jsonl`, an earlier commit can run it too.
"""

import argparse
import os
import random
import resource
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pyarrow
from pyarrow import parquet

START = (
    "Кашель, аспирин, сердце, астма бронхиальная. Pains abdominal, aspirin, heart, pre-eclampsias."
)
"""It loads each collection, and the model too."""


def table(path, texts):
    parquet.write_table(pyarrow.table({"id": range(len(texts)), "text": texts}), path)
    return path


def run(source, output, index, *options):
    """Seconds by the clock and of CPU, and the peak of anonymous memory in MB."""
    program = sys.executable, "-c", "from linker.cli import main; main()"
    command = [*program, "annotate", source, "-o", output, "--index", index, *options]
    before, started, peak = cpu_seconds(), time.perf_counter(), 0
    process = psutil.Popen(
        command, env=os.environ | {"OMP_NUM_THREADS": "1"}, stderr=subprocess.DEVNULL
    )
    while process.poll() is None:
        memory = process.memory_info()
        peak = max(peak, memory.rss - memory.shared)
        time.sleep(0.05)
    assert process.returncode == 0, command
    return time.perf_counter() - started, cpu_seconds() - before, peak >> 20


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "index", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--steps", nargs="+", default=["note", "workers", "growth"])
    parser.add_argument("--suffix", default=".parquet")
    args = parser.parse_args()
    output = args.work / f"mentions{args.suffix}"

    def measured(texts, *options):
        return run(table(args.work / "notes.parquet", texts), output, args.index, *options)

    def read(pattern):
        return [path.read_text("utf-8") for path in sorted(args.data.glob(pattern))]

    notes = read("domains/texts/ruccon*")
    if "note" in args.steps:
        start = min(measured([START])[1] for _ in range(3))
        once = min(measured([START, *notes])[1] for _ in range(3))
        print(f"a note: {(once - start) / len(notes):.3f} CPU-s, after a start of {start:.1f}")
        if args.suffix == ".parquet":
            size = output.stat().st_size / parquet.read_metadata(output).num_rows
            print(f"a mention: {size:.1f} bytes")
        again = measured([START, *notes * 4])[1]
        print(f"a note whose terms are known: {(again - once) / 3 / len(notes):.3f} CPU-s")
    if "workers" in args.steps:
        texts, rates = notes + read("bionnel/texts/*"), []
        for workers in ("1", "2"):
            # Each worker gets one piece to start on.
            pieces = [START.ljust(100_000)] * int(workers)
            start, whole = (
                min(measured(own, "--workers", workers)[0] for _ in range(2))
                for own in (pieces, texts)
            )
            rates.append(len(texts) / (whole - start))
            print(f"--workers {workers}: {whole:.1f} s, of which {start:.1f} are the start")
        one, two = rates
        print(f"documents a second: {one:.1f} and {two:.1f}, {two / one:.2f} times")
    if "growth" in args.steps:
        rng = random.Random(0)
        sentences = [own for note in notes for own in note.split(". ") if 20 < len(own) < 80]
        for count in (10_000, 100_000):
            seconds, _, memory = measured(rng.choices(sentences, k=count), "--workers", "1")
            print(f"{count} short notes: {seconds:.0f} s, {memory} MB", flush=True)


if __name__ == "__main__":
    main()
