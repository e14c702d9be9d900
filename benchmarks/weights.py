"""Learns the built-in fit, `linker/ranking/built_in.json`, on the indexes that accuracy.py builds.

python benchmarks/weights.py DATA WORK

It learns from the training abstracts and the domains alike, and reads no dev file.
"""

import argparse
import json
import random
import re
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

from scoring import DOMAINS, TRAINING, gold_of

import linker.ranking
from linker import Mention
from linker.document import parallel_key
from linker.formats import Gold
from linker.index import Release
from linker.ranking import Model
from linker.store import open_reader
from loader.fit import learn_built_in, make_examples


def examples_by_file(release, data):
    """Each file's mentions that have a concept, and words that are no mention."""
    gold = {Path(name).stem: gold_of(data / name) for name in DOMAINS}
    gold["ru_train"] = abstracts(data, TRAINING[:1])
    files = {
        name: (make_examples(release, [row for row in rows if row.cui]), 1.0)
        for name, rows in gold.items()
    }
    words = [row for name in TRAINING for row in ordinary_words(gold_of(data / name))]
    return files | {"ordinary words": (make_examples(release, words), 0.3)}


def abstracts(data, names):
    """A third of them is as many mentions as the largest domain has."""
    rows = gold_of(*(data / name for name in names))
    return [row for row in rows if int(parallel_key(row.mention.document_id), 16) % 3 == 0]


def ordinary_words(gold):
    """Words of the abstracts that no mention covers, there or anywhere else."""
    rng, words = random.Random(0), set()
    mentioned = {word[:5] for row in gold for word in row.mention.text.lower().split()}
    for text in {row.mention.context or "" for row in gold}:
        words.update(re.findall(r"\b[^\W\d_]{3,}\b", text))
    words = sorted(word for word in words if word.islower() and word[:5] not in mentioned)
    types = ["DISO", "DISO", "CHEM", "ANATOMY"]
    return [Gold(Mention(w, rng.choice(types)), None, Path()) for w in rng.sample(words, 300)]


def learned(by_file, left_out=None, without=()):
    """The built-in model as it would be without one file, or without some features."""
    files = [examples for name, examples in by_file.items() if name != left_out]
    return Model(learn_built_in(files, without), lexical=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    args = parser.parse_args()
    with closing(open_reader(args.work / "wide")) as store:
        fit = learned(examples_by_file(Release.live(store), args.data)).fit
    path = Path(linker.ranking.__file__).with_name("built_in.json")
    path.write_text(json.dumps(asdict(fit), indent=1) + "\n")


if __name__ == "__main__":
    main()
