"""Learns the built-in fit, `ranking/built_in.json`, on the indexes that accuracy.py builds.

python benchmarks/weights.py DATA WORK
python benchmarks/weights.py DATA WORK --classification INDEX INDEX

It learns from the training abstracts and the domains alike, and reads no dev file. The second form
learns `classification.json` from the history of МКБ-10 coding, in two indexes:
one of МКБ-10 alone, and one that has ingested the history too.
"""

import argparse
import json
import random
import re
from dataclasses import asdict
from pathlib import Path

import msgspec
from built_in import learn_built_in, learn_for_classifications
from scoring import DOMAINS, TRAINING, gold_of

import linker.linking.ranking
from linker import Mention
from linker.index.manifest import Fit
from linker.index.release import Release
from linker.linking.documents import parallel_key
from linker.linking.ranking.model import Model
from linker.store import open_reader
from linker.tables.reading.mentions import Gold, read_gold
from loader.training.fit.examples import make_examples


def examples_by_file(wide, small, data):
    """Each file's mentions that have a concept, and words that are no mention, with their shares.

    The abstracts are also ranked in the `small` index of the open benchmark, where many concepts
    have only Russian names. The English ones take their labels from their translations.
    """
    files = {
        Path(name).stem: (make_examples(wide, [g for g in gold_of(data / name) if g.cui]), share)
        # RuCCoN gives some drugs their class, which is no convention to learn.
        for name, share in ((name, 0.5 if "ruccon" in name else 1.0) for name in DOMAINS)
    }
    training = gold_of(*(data / name for name in TRAINING))
    # A third of the abstracts is as many mentions as the largest domain has.
    third = [g for g in training if g.cui and int(parallel_key(g.mention.document_id), 16) % 3 == 0]
    for title, release, russian, english in (("wide", wide, 1.0, 0.25), ("open", small, 0.5, 0.4)):
        both = make_examples(release, third)
        files[f"ru_train, {title}"] = both.where(~both.translated), russian
        files[f"en_train, {title}"] = both.where(both.translated), english
    words = [row for name in TRAINING for row in ordinary_words(gold_of(data / name))]
    return files | {"ordinary words": (make_examples(wide, words), 0.3)}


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
    return Model(learn_built_in(files, without))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--classification", type=Path, nargs=2, metavar="INDEX")
    args = parser.parse_args()
    path = Path(linker.linking.ranking.__file__).with_name("built_in.json")
    if args.classification:
        general = Model(msgspec.json.decode(path.read_bytes(), type=Fit))
        history = read_gold([args.data / "coding/mkb_history.tsv"], None, True)
        releases = (Release.live(open_reader(index)) for index in args.classification)
        examples = [make_examples(release, history) for release in releases]
        fit, path = learn_for_classifications(examples, general), path.with_stem("classification")
    else:
        wide, small = (Release.live(open_reader(args.work / name)) for name in ("wide", "open"))
        fit = learned(examples_by_file(wide, small, args.data)).fit
    path.write_text(json.dumps(asdict(fit), indent=1) + "\n")


if __name__ == "__main__":
    main()
