"""`quick` linking: its speed beside Gilda's on the same names, and what it costs in accuracy.

python benchmarks/look_up.py DATA INDEX    INDEX is the wide benchmark's
"""

import argparse
import multiprocessing
import random
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
from scoring import DEV, DOMAINS, gold_of
from threadpoolctl import threadpool_limits

from linker import Linker, Mention
from linker.index.filters import NO_FILTER
from linker.index.release import Release
from linker.linking.documents import documents_of
from linker.linking.flow import Pipeline
from linker.store import open_reader
from linker.tables.reading.roles import read_table

MENTIONS = 20_000
WARM_UP = 2000


def vocabulary(data):
    rows = read_table(data / "wide_vocab.tsv.gz").rows("cui", "type", "name")
    return [(cells["cui"], cells["type"], cells["name"]) for _, cells, _ in rows]


def settled(index, mentions):
    """Those that look-up settles. The others would be searched for, so they are not linked."""
    with closing(open_reader(index)) as store:
        steps = Pipeline(Release.live(store), "best").steps
        queries = steps.queries(documents_of(mentions))
        flags = steps.look_up(queries.distinct, NO_FILTER, quick=True).settled[queries.of_mention]
    return [mention for mention, flag in zip(mentions, flags, strict=True) if flag]


def rate(link, mentions):
    """Mentions a CPU-second. Those that warm the program up are others."""
    link(mentions[:WARM_UP])
    started = time.process_time()
    link(mentions[WARM_UP:])
    return (len(mentions) - WARM_UP) / (time.process_time() - started)


def our_rate(index, mentions):
    with threadpool_limits(1), Linker.open(index) as linker:
        return rate(lambda some: linker.link_many(some, top_k=1, quick=True), mentions)


def gilda_rate(data, mentions):
    from gilda import Grounder, Term
    from gilda.process import normalize

    grounder = Grounder(
        [
            Term(normalize(name), name, "UMLS", cui, name, "synonym", "umls")
            for cui, _, name in vocabulary(data)
        ]
    )
    return rate(lambda some: [grounder.ground(mention.text) for mention in some], mentions)


def apart(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def compare_speed(data, index):
    names = {name: group for _, group, name in vocabulary(data)}
    sample = random.Random(0).sample(sorted(names), MENTIONS)
    mentions = settled(index, [Mention(name, names[name]) for name in sample])
    ours, theirs = apart(our_rate, index, mentions), apart(gilda_rate, data, mentions)
    print(
        f"{len(mentions) - WARM_UP} distinct names, a CPU-second: quick {ours:.0f}, "
        f"Gilda {theirs:.0f}; ratio {ours / theirs:.2f}"
    )


def compare_accuracy(data, index):
    """On the mentions that look-up settles, without their documents."""
    with Linker.open(index) as linker:
        for file in DEV + DOMAINS:
            gold = [(Mention(g.mention.text, g.mention.type), g.cui) for g in gold_of(data / file)]
            kept = set(settled(index, [mention for mention, _ in gold]))
            mentions, cuis = zip(*(pair for pair in gold if pair[0] in kept), strict=True)
            cells = []
            for quick in (False, True):
                results = linker.link_many(mentions, top_k=1, quick=quick)
                right = np.mean(np.equal([r.candidates[0].cui for r in results], np.array(cuis)))
                sure = np.mean([result.confidence for result in results])
                cells.append(f"{right:.3f} right at a mean confidence of {sure:.3f}")
            print(f"{file}: {len(cuis) / len(gold):.0%} settled; {cells[0]}; quick {cells[1]}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("index", type=Path)
    args = parser.parse_args()
    compare_speed(args.data, args.index)
    compare_accuracy(args.data, args.index)


if __name__ == "__main__":
    main()
