"""What new mentions cost in one process.

python benchmarks/cost.py DATA INDEX                    the distinct mentions of the scored files
python benchmarks/cost.py DATA INDEX --synthetic ROWS   new names, in an index of ingest.py's
"""

import argparse
import json
import time
from collections import Counter
from pathlib import Path

from scoring import DEV, DOMAINS, gold_of
from synthetic import SyntheticEncoder, Vocabulary, real_embeddings

from linker import Linker, Mention
from linker.encoder.lazy import LazyEncoder
from linker.system.workers import collect_seldom

SYNTHETIC_MENTIONS = 4000
WARM_UP = 500


def scored_files(data, index):
    """CPU seconds, from opening the index to the last result. The model's include loading it."""
    gold = (row.mention for file in DEV + DOMAINS for row in gold_of(data / file))
    mentions = list(dict.fromkeys(Mention(mention.text, mention.type) for mention in gold))
    seconds, encode = Counter(), LazyEncoder.encode

    def timed(*arguments):
        started = time.process_time()
        vectors = encode(*arguments)
        seconds["model"] += time.process_time() - started
        return vectors

    LazyEncoder.encode = timed
    started = time.process_time()
    Linker.open(index).link_many(mentions)
    seconds["all"] = time.process_time() - started
    return {"mentions": len(mentions), **seconds, "rest": seconds["all"] - seconds["model"]}


def synthetic(data, index, rows, mode):
    """Mentions a second by the clock, after others have brought the index into memory."""
    encoder = SyntheticEncoder(real_embeddings(data, index.parent))
    LazyEncoder.encode = lambda _, texts: encoder.encode(texts)
    texts = Vocabulary(data).mentions(rows, WARM_UP + SYNTHETIC_MENTIONS)
    mentions, linker = [Mention(text, "DISO") for text in texts], Linker.open(index, mode=mode)
    linker.link_many(mentions[:WARM_UP])
    started, cpu = time.perf_counter(), time.process_time()
    results = linker.link_many(mentions[WARM_UP:])
    seconds, cpu = time.perf_counter() - started, time.process_time() - cpu
    right = sum(int(r.candidates[0].cui[1:]) == int(r.text.split()[-1]) for r in results)
    rates = {"a second": len(results) / seconds, "a CPU-second": len(results) / cpu}
    return rates | {"acc@1": right / len(results)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("index", type=Path)
    parser.add_argument("--synthetic", type=int, metavar="ROWS")
    parser.add_argument("--mode", default="best")
    args = parser.parse_args()
    collect_seldom()
    if args.synthetic:
        figures = synthetic(args.data, args.index, args.synthetic, args.mode)
    else:
        figures = scored_files(args.data, args.index)
    print(json.dumps({name: round(value, 3) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
