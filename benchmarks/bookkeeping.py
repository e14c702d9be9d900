"""Very many corrections, and a very long workbook. Linux only.

python benchmarks/bookkeeping.py DATA WORK

The corrections' terms are names of the wide vocabulary, and the index is the bundled sample.
"""

import argparse
import csv
import random
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from speed import VOCABULARY, measured, start

from linker import Linker
from linker.tables.reading.roles import read_table
from linker.tables.writing.grids import write_table

SAMPLE = Path(__file__).parent.parent / "examples/sample_vocab.tsv"
CORRECTIONS = 100_000
COUGH = "C0010200"


def loader(*arguments):
    started = time.perf_counter()
    assert start(None, "loader", *arguments).wait() == 0, arguments
    return time.perf_counter() - started


def timed(linker, text):
    started = time.perf_counter()
    assert linker.link(text, top_k=1, quick=True).corrected
    return time.perf_counter() - started


def corrections(data, folder, index):
    names = sorted({cells["name"] for _, cells, _ in read_table(data / VOCABULARY).rows("name")})
    terms = random.Random(0).sample(names, CORRECTIONS)
    with (review := folder / "decisions.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "decision"), *((term, COUGH) for term in terms)])
    print(f"applying {CORRECTIONS}: {loader('correct', '--from', review, '--index', index):.1f} s")
    with Linker.open(index) as linker:
        linker.link(terms[0], corrections=False)  # loads the model
        print(f"a linker's first call with them: {timed(linker, terms[0]):.2f} s")
        print(f"one more: {loader('correct', 'hack hack', COUGH, '--index', index):.1f} s")
        print(f"the linker's next call: {timed(linker, 'hack hack'):.2f} s")


def workbooks(folder, index):
    header = ["case", "term", "dose", "site", "arm", "visit"]
    for count in (10_000, 300_000):
        rows = ([f"{n:08}", "cough", n / 4, "Omsk", "B", n % 9] for n in range(count))
        with (source := folder / "cases.xlsx").open("wb") as file:
            write_table(file, ".xlsx", header, rows)
        took, peaks = measured(None, "link", source, "-o", folder / "coded.xlsx", "--index", index)
        print(f"a workbook of {count} rows: {took:.1f} s, {peaks['memory']:.2f} GB anonymous")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "work"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    with TemporaryDirectory(dir=args.work) as name:
        folder, index = Path(name), Path(name, "index")
        loader("ingest", SAMPLE, "--encoder=mini", "--index", index)
        workbooks(folder, index)
        corrections(args.data, folder, index)


if __name__ == "__main__":
    main()
