"""The wide benchmark: modes paper and best on six files. The index in WORK is built once.

python benchmarks/accuracy.py DATA WORK [--encoder NAME] [--open] [--unseen] [--levers] [--fit]

--unseen and --levers learn weights again, for which a run with --open must have come first.
"""

import argparse
from contextlib import closing
from pathlib import Path

from levers import Described, made_cases, switch_off, without_lay_words
from scoring import DEV, DOMAINS, TRAINING, Remembering, Table, gold_of
from weights import examples_by_file, learned

from linker.encoder.lazy import LazyEncoder, approximate
from linker.evaluation import metrics
from linker.evaluation.outcomes import link_gold
from linker.index.manifest import Manifest
from linker.index.release import Release
from linker.linking.flow import Pipeline
from linker.linking.ranking.model import Model
from linker.store import open_reader, open_writer
from loader.building.flow import ingest
from loader.building.settings import Options
from loader.training.fit.examples import make_examples
from loader.training.fit.validation import learn_from


def confidence(table, outcomes):
    figures = [metrics.uncertainty(part) for part in outcomes.values()]
    cells = (
        f"{f['linkable_auroc']:.2f} / {f['linkable_ece']:.3f} / {f['ece']:.3f}" for f in figures
    )
    table.print("its AUROC / error / error with CUILESS", cells)


def unseen(table, best, examples):
    """Each domain under built-in weights that were learned without it."""
    models = {n: learned(examples, n) if n in examples else best.steps.model for n in table.gold}
    unseen_row(table, "Mode best, the file left out of its weights", best, models)
    return models


def unseen_row(table, title, best, models):
    outcomes = {
        name: link_gold(best.weighed_by(models[name]), gold) for name, gold in table.gold.items()
    }
    table.scores(title, outcomes)
    confidence(table, outcomes)


def fitted(table, best, data):
    examples = make_examples(best.release, gold_of(*(data / name for name in TRAINING)))
    fit = learn_from(examples, best.steps.model)
    title = f"Mode best, fitted ({'new' if fit.ranking_kept else 'built-in'} ranking)"
    confidence(table, table.row(title, best.weighed_by(Model(fit.fit))))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--encoder", default="mini")
    parser.add_argument("--open", action="store_true", help="the small vocabulary and two files")
    parser.add_argument("--unseen", action="store_true", help="also leave each domain out")
    parser.add_argument("--levers", action="store_true", help="also switch each lever off")
    parser.add_argument("--fit", action="store_true", help="also fit on the training files")
    args = parser.parse_args()
    index = args.work / ("open" if args.open else "wide")
    vocabulary = "open_vocab.tsv" if args.open else "wide_vocab.tsv.gz"
    with closing(open_writer(index)) as store:
        # An index that is up to date is left as it is; any other embeds only what it lacks.
        sources = [args.data / name for name in (vocabulary, *TRAINING)]
        ingest(store, sources, Options(encoder=args.encoder, force=True))
        manifest = Manifest.live(store)
        encoder = LazyEncoder(manifest.encoder)
        paper = Pipeline(Release(store, manifest, encoder), "paper")
        release = Release(store, manifest, Remembering(approximate(encoder)))
        table = Table(args.data, DEV if args.open else DEV + DOMAINS)
        if args.levers:
            table.gold |= made_cases(args.data / vocabulary)
        table.head()
        summaries = map(metrics.summarise, table.row("Mode paper", paper).values())
        table.print("Gold concept in the index", (f"{s['coverage']:.2f}" for s in summaries))
        confidence(table, table.row("Mode best", best := Described(release)))
        if args.unseen or args.levers:
            small = Release.live(open_reader(args.work / "open"))
            models = unseen(table, best, examples := examples_by_file(release, small, args.data))
            with without_lay_words():
                unseen_row(
                    table, "The same, without the list of lay words", Described(release), models
                )
        if args.levers:
            switch_off(table, best, examples, sources)
        if args.fit:
            fitted(table, best, args.data)


if __name__ == "__main__":
    main()
