"""A review replayed on two corpora as sheets, each on its own copy of the wide benchmark's index.

python benchmarks/review.py DATA INDEX WORK
"""

import argparse
import csv
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

from scoring import DOMAINS, TRAINING, gold_of

from linker import Linker
from linker.text.equivalence.equivalents import Equivalents

DECIDED = 100


def run(program, *arguments):
    subprocess.run([Path(sys.executable).with_name(program), *arguments], check=True)


def read(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def code(sheet, index, stage):
    coded, queue = sheet.with_name("coded.csv"), sheet.with_name("queue.csv")
    run("linker", "link", sheet, "-o", coded, "--review", queue, "--index", index)
    rows = read(coded)
    right = [row["cui"] == row["gold"] for row in rows]
    auto = [good for good, row in zip(right, rows, strict=True) if row["status"] == "auto"]
    figures = sum(right) / len(rows), len(auto) / len(rows), sum(auto) / len(auto)
    print(f"| {sheet.stem}, {stage} | {' | '.join(f'{f:.3f}' for f in figures)} |", flush=True)
    return queue


def decide(queue, gold, index):
    """A term gets its commonest gold concept, and stays blank if the index lacks that."""
    labels, rows = Equivalents(), read(queue)
    for row in gold:
        labels.add(row.mention.text, row)
    with Linker.open(index) as linker:
        for row in rows[:DECIDED]:
            cuis = Counter(g.cui for g in labels.find(row["text"]) if g.mention.type == row["type"])
            [(cui, _)] = cuis.most_common(1)
            row["decision"] = cui if linker.concept(cui) else ""
    write(queue, rows)
    run("loader", "correct", "--from", queue, "--index", index)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "index", "work"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    print("| | Acc@1 | Share of `auto` | Its precision |\n|---|---|---|---|")
    for file in (args.data / name for name in DOMAINS[:2]):
        index = shutil.copytree(args.index, args.work / "review")
        gold, sheet = gold_of(file), args.work / f"{file.stem}.csv"
        write(
            sheet, [{"text": g.mention.text, "type": g.mention.type, "gold": g.cui} for g in gold]
        )
        decide(code(sheet, index, "at first"), gold, index)
        code(sheet, index, "reviewed")
        added = [{"CUI": f"C900{n:04}", "type": "DISO", "name": f"fever {n}"} for n in range(100)]
        write(args.work / "added.csv", added)
        sources = [args.data / name for name in ("wide_vocab.tsv.gz", *TRAINING)]
        run("loader", "ingest", *sources, args.work / "added.csv", "--index", index)
        code(sheet, index, "after an update")
        shutil.rmtree(index)


if __name__ == "__main__":
    main()
