"""The commands, start-up included. Linux only.

python benchmarks/speed.py DATA WORK [--baseline CHECKOUT] [--steps ...]

WORK holds the index `wide` that accuracy.py builds. A baseline gets a wide index of its own there.
"""

import argparse
import csv
import json
import os
import random
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from itertools import product
from pathlib import Path
from urllib.request import urlopen

from load import clients_on, summary
from memory import watching
from scoring import TRAINING

from linker.tables.reading.mentions import read_mentions
from linker.tables.reading.roles import read_table

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from servers import free_port, wait_until

VOCABULARY = "wide_vocab.tsv.gz"
TERMS = 20_000
SERVING_SECONDS = 15


def environment(checkout):
    """With no `checkout`, the installed code runs."""
    return os.environ | ({"PYTHONPATH": str(checkout)} if checkout else {})


def start(checkout, program, *arguments):
    return subprocess.Popen(
        [Path(sys.executable).with_name(program), *map(str, arguments)],
        env=environment(checkout),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def measured(checkout, *arguments):
    """Seconds, and the peaks of memory."""
    started, process = time.perf_counter(), start(checkout, "linker", *arguments)
    with watching(process.pid, ".", 0.1) as peaks:
        assert process.wait() == 0, arguments
        return time.perf_counter() - started, peaks


def sides(args):
    """The title, the code and the index of any baseline, and then ours."""
    theirs = args.work / "baseline-wide"
    if args.baseline:
        if not theirs.exists():
            sources = [args.data / file for file in (VOCABULARY, *TRAINING)]
            ingest = "loader", "ingest", *sources, "--encoder=mini", "--index", theirs
            start(args.baseline, *ingest).wait()
        yield "the baseline", args.baseline, theirs
    yield "this code", None, args.work / "wide"


def test_file(args):
    ru, en = ((args.data / f"bionnel/{lang}_test.tsv").read_text("utf-8") for lang in ("ru", "en"))
    (file := args.work / "test.tsv").write_text(ru + en.partition("\n")[2], "utf-8")
    return file


def linking(args):
    texts = args.data / "bionnel/texts"
    return ["link", test_file(args), "-o", args.work / "linked.tsv", "--texts", texts]


def link(args):
    for title, code, index in sides(args):
        print(
            f"test mentions, {title}: {measured(code, *linking(args), '--index', index)[0]:.1f} s"
        )


def cost(checkout, *arguments):
    script = checkout / "benchmarks/cost.py" if checkout else Path(__file__).with_name("cost.py")
    command = [sys.executable, script, *map(str, arguments)]
    return json.loads(subprocess.check_output(command, env=environment(checkout)))


def cpu(args):
    for title, code, index in sides(args):
        found = cost(code, args.data, index)
        parts = ", ".join(f"{part} {found[part]:.1f}" for part in ("all", "model", "rest"))
        print(f"CPU seconds for {found['mentions']} distinct mentions, {title}: {parts}")


def sheet(args):
    """The terms are names of the vocabulary; every other one has lost its last letter."""
    rows, rng = read_table(args.data / VOCABULARY).rows("name", "type"), random.Random(0)
    names = {cells["name"]: cells["type"] for _, cells, _ in rows if len(cells["name"]) > 5}
    sample = enumerate(rng.sample(sorted(names), 2 * TERMS))
    terms = list(dict.fromkeys((n[: len(n) - at % 2], names[n]) for at, n in sample))[:TERMS]
    for count in (TERMS, 100_000, 1_000_000):
        with (source := args.work / "terms.csv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["case", "term", "type", "date"])
            for at, term in enumerate([*terms, *rng.choices(terms, k=count - TERMS)]):
                writer.writerow([f"{at:08}", *term, "2026-01-15"])
        output = args.work / "coded.csv"
        took, peaks = measured(None, "link", source, "-o", output, "--index", args.work / "wide")
        print(f"a CSV of {count} rows: {took:.1f} s, {peaks['memory']:.2f} GB anonymous")


def cold(args):
    query = ["query", "сильно болит под левой лопаткой", "--type", "DISO", "--index"]
    for title, code, index in sides(args):
        runs = [measured(code, *query, index) for _ in range(3)]
        print(
            f"a cold query with a search, {title}: {statistics.median(s for s, _ in runs):.2f} s, "
            f"{max(peaks['memory'] for _, peaks in runs):.2f} GB anonymous, "
            f"{max(peaks['resident'] for _, peaks in runs):.2f} GB with mapped files"
        )


def serve(args):
    mentions = list(read_mentions(test_file(args)))
    for (name, code, index), workers in product(sides(args), (1, 2)):
        title, more = f"of {name}, {workers} workers", ["--workers", workers]
        url = f"http://127.0.0.1:{(port := free_port())}"
        with start(code, "linker", "serve", "--index", index, "--port", port, *more) as service:
            try:
                wait_until_ready(url)
                with clients_on(url, mentions) as answers:
                    began = time.monotonic()
                    time.sleep(3 * SERVING_SECONDS)
            finally:
                service.terminate()
        for at in range(3):
            period = began + at * SERVING_SECONDS, began + (at + 1) * SERVING_SECONDS
            print(
                f"the service {title}, from {at * SERVING_SECONDS} s: {summary(answers, *period)}"
            )


def wait_until_ready(url):
    def is_ready():
        with suppress(OSError):
            return urlopen(f"{url}/readyz").status == 200

    wait_until(is_ready)
    time.sleep(3)  # for the other workers


def main():
    steps = {step.__name__: step for step in (cpu, link, sheet, cold, serve)}
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "work", "--baseline"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--steps", nargs="+", choices=steps, default=list(steps))
    args = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    for step in args.steps:
        steps[step](args)


if __name__ == "__main__":
    main()
