"""A coder's job: a terminology alone, with a team's history ingested, and then fitted on it.

python benchmarks/coding.py DATA WORK [--encoder NAME] [--sets mkb rdrs cadec]
"""

import argparse
import csv
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import fmean

SETS = {
    "mkb": ("mkb_terms.tsv", "MKB"),
    "rdrs": ("safety_terms.tsv", "MDR"),
    "cadec": ("safety_terms.tsv", "MDR"),
}


def run(program, *arguments):
    command = [Path(sys.executable).with_name(program), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def scores(title, dev, index):
    """The dev file is coded as a sheet, so its own `cui` is the gold and ours is `linked_cui`."""
    run("linker", "link", dev, "-o", (coded := index.with_suffix(".csv")), "--index", index)
    with coded.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    auto = [row for row in rows if row["linked_status"] == "auto"]

    def right(some, length=None):
        return fmean(row["cui"][:length] == row["linked_cui"][:length] for row in some)

    cells = [right(rows), len(auto) / len(rows), right(auto)]
    shown = " | ".join(f"{cell:.3f}" for cell in cells)
    by_category = (f"{right(some, len('MKB:A00')):.3f}" for some in (rows, auto))
    category = " | ".join(by_category) if rows[0]["cui"].startswith("MKB") else " | "
    print(f"| {dev.stem.removesuffix('_dev')} | {title} | {shown} | {category} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--encoder", default="mini")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    args = parser.parse_args()
    print("| Set | Index | Acc@1 | Share of `auto` | Its precision | The same two by category |")
    for name in args.sets:
        (terms, prefix), index = SETS[name], args.work / f"coding-{name}"
        history, dev = (args.data / f"coding/{name}_{part}.tsv" for part in ("history", "dev"))
        shutil.rmtree(index, ignore_errors=True)
        options = "--prefix", prefix, "--type", "DISO", "--encoder", args.encoder, "--index", index
        run("loader", "ingest", args.data / "coding" / terms, *options)
        scores("The terminology alone", dev, index)
        run("loader", "ingest", args.data / "coding" / terms, history, *options)
        scores("With the history", dev, index)
        run("loader", "fit", history, "--index", index)
        scores("And fitted on it", dev, index)


if __name__ == "__main__":
    main()
