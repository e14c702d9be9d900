"""What the accuracy benchmarks share: their files, and a table row for each way of linking."""

import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

from linker.evaluation.metrics import summarise
from linker.evaluation.outcomes import link_gold
from linker.tables.reading.mentions import read_gold

TRAINING = ["bionnel/ru_train.tsv", "bionnel/en_train.tsv"]
DEV = ["bionnel/ru_dev.tsv", "bionnel/en_dev.tsv"]
DOMAINS = [f"domains/{name}.tsv" for name in ("ru_ruccon", "ru_rudrec", "en_psytar", "en_bc5cdr")]


class Remembering:
    """Encodes each mention once for a whole table."""

    def __init__(self, encoder):
        self.encoder, self.known = encoder, {}

    def encode(self, texts):
        if new := [text for text in texts if text not in self.known]:
            self.known |= zip(new, self.encoder.encode(new), strict=True)
        return np.array([self.known[text] for text in texts])


def gold_of(*paths):
    return read_gold(paths, paths[0].with_name("texts"), False)


def measured(program, *arguments):
    """An installed command's seconds, and its peak of anonymous memory in MB."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen([Path(sys.executable).with_name(program), *arguments])
    while process.poll() is None:
        memory = process.memory_info()
        peak = max(peak, memory.rss - memory.shared)
        time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, arguments)
    return time.perf_counter() - started, peak >> 20


class Table:
    """Prints Acc@1 / Acc@5 on each file, as Markdown."""

    def __init__(self, data, files):
        self.gold = {(data / file).stem: gold_of(data / file) for file in files}

    def head(self):
        self.print("Acc@1 / Acc@5", self.gold)
        print("|---" * (len(self.gold) + 1) + "|")

    def row(self, title, pipeline, change=lambda mention, file: mention):
        """Returns each file's outcomes."""
        outcomes = {
            file: link_gold(
                pipeline, [replace(row, mention=change(row.mention, file)) for row in gold]
            )
            for file, gold in self.gold.items()
        }
        self.scores(title, outcomes)
        return outcomes

    def scores(self, title, outcomes):
        summaries = map(summarise, outcomes.values())
        self.print(title, (f"{s['acc@1']:.3f} / {s['acc@5']:.3f}" for s in summaries))

    @staticmethod
    def print(title, cells):
        print(f"| {title} | {' | '.join(cells)} |", flush=True)
