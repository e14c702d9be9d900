"""What is said of a mention: F1 of each flag on the ConText kit. It needs no index.

python benchmarks/assertions.py DATA
"""

import csv
import sys
from pathlib import Path

from linker.annotating.context import reading_of
from linker.linking.documents import Text
from linker.text.spans import parse_spans

FLAGS = ("negated", "historical", "hypothetical", "other_person")


def kit(data):
    """Each labelled row, with our reading of it."""
    with (data / "assertions/en_context_kit.tsv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    return [
        (row, reading_of(Text(row["context"])).of(*parse_spans(row["spans"])[0])) for row in rows
    ]


def f1(pairs, flag):
    labels = [(row[f"is_{flag}"] == "1", getattr(said, flag)) for row, said in pairs]
    return 2 * sum(map(all, labels)) / max(sum(map(sum, labels)), 1)


if __name__ == "__main__":
    pairs = kit(Path(sys.argv[1]))
    for title, part in (("All", pairs), ("Even rows", pairs[::2]), ("Odd rows", pairs[1::2])):
        print(f"{title}: {', '.join(f'{flag} {f1(part, flag):.3f}' for flag in FLAGS)}")
