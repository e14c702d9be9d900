"""The cost and the recall of the graph's settings, on an index's real vectors and real mentions.

python benchmarks/graph.py DATA INDEX WORK [--settings 16/100 12/48] [--beams 192 384]
"""

import argparse
import random
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
from scale import K, chunked_cosine, recall, timed
from scoring import DEV, DOMAINS, Table

from linker.index.release import Release
from linker.index.schema import FOLDER_INDEXES
from linker.store import graph, open_writer
from linker.store.protocol import CollectionConfig

QUERIES = 1000
FAST_NAMES = 100


def real_mentions(release, data, group):
    mentions = (gold.mention for file in Table(data, DEV + DOMAINS).gold.values() for gold in file)
    norms = sorted({release.normaliser.norm(m.text) for m in mentions if m.type == group})
    return release.encode(random.Random(0).sample(norms, min(QUERIES, len(norms))))


def recall_and_rate(store, name, queries, truth, limit=K, fast=False):
    found, seconds = timed(store.search, name, queries, limit, None, False, fast)
    share = recall([[score for _, score in hits[:K]] for hits in found], truth)
    return f"{share:.4f} at {len(queries) / seconds:.0f} q/s"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("index", help="a folder, or a server's URL")
    parser.add_argument("work", type=Path)
    parser.add_argument("--group", default="DISO")
    parser.add_argument("--settings", nargs="*", default=[], help="links/building beam")
    parser.add_argument("--beams", nargs="+", type=int, default=[])
    args = parser.parse_args()
    with closing(open_writer(args.index)) as store:
        release = Release.live(store)
        queries = real_mentions(release, args.data, args.group)
        name = release.manifest.groups[args.group].name
        pages = ([point.id for point in page] for page in store.scan(name, []))
        points = [point for ids in pages for point in store.fetch(name, ids, ["langs"], True)]
        truth = chunked_cosine(queries, np.array([point.vector for point in points]))

        def report(title, store, name):
            in_mode_best = recall_and_rate(store, name, queries, truth, FAST_NAMES, fast=True)
            print(f"{title}; recall@{K} in mode best {in_mode_best}", flush=True)
            print(f"  in mode paper: {recall_and_rate(store, name, queries, truth)}")
            for beam in args.beams:
                with patch.object(graph, "FOLDER_BEAMS", graph.SearchBeams(beam, beam)):
                    print(
                        f"  with a beam of {beam}: {recall_and_rate(store, name, queries, truth)}"
                    )

        report(f"as stored, {len(points)} names", store, name)
    config = CollectionConfig(queries.shape[1], {"langs": FOLDER_INDEXES["langs"]})
    for setting in args.settings:
        graph.LINKS, building = map(int, setting.split("/"))
        graph.folder_build_beam = lambda _, beam=building: beam
        with TemporaryDirectory(dir=args.work) as folder, closing(open_writer(folder)) as store:
            store.create("trial", config)
            for start in range(0, len(points), 8192):
                store.upsert("trial", points[start : start + 8192])
            started = time.process_time()
            store.finish("trial", config)
            cost = (time.process_time() - started) / len(points) * 1e6
            store.search("trial", queries, K)
            report(f"{setting}: {cost:.0f} µs of CPU a point", store, "trial")


if __name__ == "__main__":
    main()
