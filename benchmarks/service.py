"""Sixteen clients on `linker serve`, through an update, a rollback and a restart of Qdrant.

python benchmarks/service.py DATA WORK        needs qdrant on PATH, and the `test` extra
"""

import argparse
import os
import shutil
import sys
import time
from pathlib import Path

from load import clients_on, summary

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from servers import WRITE_KEY, Qdrant, serving
from support import edit, load, run

from linker import Linker, Mention
from linker.tables.reading.mentions import read_mentions

STEADY_SECONDS = 15


def top_answers(index, mentions):
    with Linker.open(index) as linker:
        results = linker.link_many(mentions)
    return {(m, r.release): r.candidates[0].cui for m, r in zip(mentions, results, strict=True)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    args = parser.parse_args()
    shutil.rmtree(args.work / "qdrant", ignore_errors=True)
    args.work.mkdir(parents=True, exist_ok=True)
    os.environ["QDRANT_API_KEY"] = WRITE_KEY
    folder, marks = args.data / "bionnel", {}
    old = [args.data / "open_vocab.tsv", folder / "ru_train.tsv"]
    tests = (m for lang in ("ru", "en") for m in read_mentions(folder / f"{lang}_test.tsv"))
    mentions = [Mention(mention.text, mention.type) for mention in tests]
    with Qdrant(args.work / "qdrant") as qdrant:
        index = qdrant.grpc_url
        load(index, *old, release="old")
        with serving(index, args.work / "service.log") as url, clients_on(url, mentions) as answers:
            marks["steady, from an empty cache"] = time.monotonic()
            time.sleep(STEADY_SECONDS)
            marks["update and rollback"] = time.monotonic()
            new = [*old, folder / "en_train.tsv"]
            run("loader", "ingest", *new, "--release", "new", "--index", index)
            time.sleep(3)
            run("loader", "rollback", "--index", index)
            time.sleep(3)
            marks["Qdrant down"] = down = time.monotonic()
            qdrant.kill()
            time.sleep(3)
            qdrant.start()
            marks["after the restart"] = up = time.monotonic()
            time.sleep(5)
            ends = [*list(marks.values())[1:], time.monotonic()]
        expected = {}
        for release in ("old", "new"):
            edit(index, "rollback", release)
            expected |= top_answers(index, list({a[2] for a in answers if a[3] == release}))

    for (phase, start), end in zip(marks.items(), ends, strict=True):
        print(f"{phase}: {summary(answers, start, end)}")
    wrong = sum(cui is not None and cui != expected[m, release] for *_, m, release, cui in answers)
    stray = sum(cui is None and not (sent < up and got > down) for sent, got, *_, cui in answers)
    print(f"{len(answers)} answers: {wrong} wrong, {stray} 503s while Qdrant was up")


if __name__ == "__main__":
    main()
