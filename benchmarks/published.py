"""The published method and its variants, on the open benchmark.

python benchmarks/published.py DATA WORK [--encoder NAME] [--server URL]
"""

import argparse
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
from scoring import DEV, TRAINING, Table
from sklearn.feature_extraction.text import TfidfVectorizer

from linker.index.payloads import Payloads
from linker.index.release import Release
from linker.linking.flow import Pipeline
from linker.store import open_writer
from loader.building.flow import ingest
from loader.building.settings import Options


def published(store, args, preprocess):
    """Releases of one index reuse each other's vectors."""
    sources = [args.data / name for name in ("open_vocab.tsv", *TRAINING)]
    ingest(store, sources, Options(encoder=args.encoder, preprocess=preprocess, force=True))
    return Pipeline(Release.live(store), "paper")


def tf_idf(table, release):
    """Character 2- to 4-grams over the same names."""
    ranks = {file: [] for file in table.gold}
    for group in release.groups:
        in_group = release.table.rows_of_group(group)
        points = Payloads(release.table).points(in_group, ["norm", "cui", "order"])
        names = sorted((point.payload for point in points), key=lambda name: name["order"])
        vectoriser = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4))
        matrix = vectoriser.fit_transform([name["norm"] for name in names])
        for file, gold in table.gold.items():
            rows = [g for g in gold if g.cui and g.mention.type == group]
            queries = vectoriser.transform([release.normaliser.norm(g.mention.text) for g in rows])
            for g, cosines in zip(rows, (queries @ matrix.T).toarray(), strict=True):
                order = np.argsort(-cosines.round(6), kind="stable")[:300]
                best = list(dict.fromkeys(names[i]["cui"] for i in order))[:5]
                ranks[file].append(best.index(g.cui) + 1 if g.cui in best else np.inf)
    cells = (
        f"{(r == 1).mean():.3f} / {(r <= 5).mean():.3f}" for r in map(np.array, ranks.values())
    )
    table.print("Character TF-IDF", cells)


def first_answers(outcomes):
    return np.array([o.result.candidates[0].cui for part in outcomes.values() for o in part])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--encoder", default="mini")
    parser.add_argument("--server", help="also compare the answers of this index URL")
    args = parser.parse_args()
    table = Table(args.data, DEV)
    table.head()
    with closing(open_writer(args.work / "published")) as store:
        paper = published(store, args, "paper")
        ours = first_answers(table.row("As published", paper))
        table.row("with a language filter", paper, lambda m, file: replace(m, lang=file[:2]))
        table.row("with lower-casing only", published(store, args, "lower"))
        tf_idf(table, paper.release)
    if args.server:
        with closing(open_writer(args.server, patience=60)) as server:
            theirs = first_answers(table.row("on a server", published(server, args, "paper")))
        print(f"the stores give the same first answer for {(ours == theirs).sum()} of {len(ours)}")


if __name__ == "__main__":
    main()
