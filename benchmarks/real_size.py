"""The wide index with the rare chemicals added: real names and the real encoder. Linux only.

python benchmarks/real_size.py DATA WORK        WORK holds the index `wide` that accuracy.py builds
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from memory import watching
from scale import K, chunked_cosine, recall
from scoring import DEV, DOMAINS, TRAINING, Remembering, Table

from linker.encoder.lazy import LazyEncoder
from linker.index.manifest import Manifest
from linker.index.release import Release
from linker.linking.flow import Pipeline
from linker.store import open_writer

QUERIES = 500


def add_chemicals(data, wide, larger):
    """Only the added names are encoded."""
    shutil.copytree(wide, larger)
    sources = [data / name for name in ("wide_vocab.tsv.gz", "rare_chemicals.tsv.gz", *TRAINING)]
    command = [Path(sys.executable).with_name("loader"), "ingest", *sources, "--index", larger]
    started, cpu = time.perf_counter(), sum(os.times()[2:4])
    process = subprocess.Popen([*command, "--json"], stdout=subprocess.PIPE)
    with watching(process.pid, larger) as peaks:
        report = json.loads(process.communicate()[0])
    seconds, cpu = time.perf_counter() - started, sum(os.times()[2:4]) - cpu
    print(
        f"{report['names']} names, {report['embedded']} of them encoded: {seconds:.0f} s, "
        f"{cpu:.0f} s of CPU, {report['embedded'] / seconds:.0f} encoded a second, "
        f"{peaks['memory']:.2f} GB anonymous"
    )


def measure_recall(store, release, table):
    """Of real mentions' nearest names, against a scan of the stored vectors in NumPy."""
    mentions = [gold.mention for file in table.gold.values() for gold in file]
    for group in ("CHEM", "DISO"):
        norms = sorted({release.normaliser.norm(m.text) for m in mentions if m.type == group})
        queries = release.encode(random.Random(0).sample(norms, QUERIES))
        name = release.manifest.groups[group].name
        pages = ([point.id for point in page] for page in store.scan(name, []))
        vectors = np.array([p.vector for ids in pages for p in store.fetch(name, ids, [], True)])
        found = [[score for _, score in hits] for hits in store.search(name, queries, K)]
        share = recall(found, chunked_cosine(queries, vectors))
        print(f"recall@{K} among {len(vectors)} names of {group}: {share:.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--only-ingest", action="store_true")
    args = parser.parse_args()
    wide, larger = args.work / "wide", args.work / "larger"
    if not larger.exists():
        add_chemicals(args.data, wide, larger)
    if args.only_ingest:
        return
    table, encoder = Table(args.data, DEV + DOMAINS), None
    table.head()
    for index in (wide, larger):
        with closing(open_writer(index)) as store:
            manifest = Manifest.live(store)
            release = Release(
                store, manifest, encoder := encoder or Remembering(LazyEncoder(manifest.encoder))
            )
            table.row(f"{manifest.names} names", Pipeline(release, "best"))
            if index == larger:
                measure_recall(store, release, table)


if __name__ == "__main__":
    main()
