"""The open benchmark: the published method, its variants, and each lever of mode best switched off.

python benchmarks/accuracy.py DATA WORK [--encoder NAME] [--server URL]
"""

import argparse
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from linker.confidence import FIT_VERSION, Abstention, confidence
from linker.encoder import LazyEncoder
from linker.evaluation import metrics
from linker.evaluation.outcomes import link_gold
from linker.files.mentions import read_gold
from linker.rank import DEFAULT_WEIGHTS, language_weights
from linker.release import Release
from linker.store import open_store
from linker.store.manifest import Fit
from linker.text.script import LANGUAGES
from loader import releases
from loader.fit import learn_from, make_examples
from loader.ingest import Options, ingest

WEIGHTED_LEVERS = {
    "original spelling": ["same_spelling"],
    "likeness of spelling": ["trigrams", "stems_found", "stems_covered", "marks_differ"],
    "likeness of sound": ["sounds_alike"],
    "document counts": [
        "name_documents",
        "name_share",
        "concept_documents",
        "short_form_documents",
    ],
    "vocabulary support": ["name_listed", "name_preferred", "concept_listed"],
    "votes of a concept's names": ["votes"],
    "nested mentions": ["is_inner_concept", "is_outer_concept"],
    "the document's other concepts": ["in_document"],
}


class Remembering:
    """Encodes each mention once for the whole table."""

    def __init__(self, spec):
        self.encoder, self.known = LazyEncoder(spec), {}

    def encode(self, texts):
        if new := [text for text in texts if text not in self.known]:
            self.known |= zip(new, self.encoder.encode(new), strict=True)
        return np.array([self.known[text] for text in texts])


class Benchmark:
    def __init__(self, data, encoder):
        self.folder, self.encoder_name, self.encoder = data / "bionnel", encoder, None
        self.train = [self.folder / f"{lang}_train.tsv" for lang in ("ru", "en")]
        self.sources = [data / "open_vocab.tsv", *self.train]
        self.dev = {lang: self.gold(self.folder / f"{lang}_dev.tsv") for lang in ("ru", "en")}

    def gold(self, *paths):
        return read_gold(paths, self.folder / "texts", False)

    def release(self, store, preprocess):
        """Releases of one index lend each other their vectors."""
        options = Options(encoder=self.encoder_name, preprocess=preprocess, force=True)
        ingest(store, self.sources, options)
        manifest = replace(releases.live_manifest(store), fit=None)
        self.encoder = self.encoder or Remembering(manifest.encoder)
        return Release(store, manifest, self.encoder)

    def row(self, title, release, mode="best", change=lambda mention, lang: mention):
        outcomes = {
            lang: link_gold(
                release,
                [replace(g, mention=change(g.mention, lang)) for g in gold],
                mode,
                Abstention(),
                cosines=False,
            )
            for lang, gold in self.dev.items()
        }
        cells = []
        for part in outcomes.values():
            summary = metrics.summarise(part)
            unseen = summary["by_seen"]["unseen"]
            cells += [scores(summary, "acc@1", "acc@5", "mrr"), scores(unseen, "acc@1", "acc@5")]
        print(f"| {title} | {' | '.join(cells)} |", flush=True)
        return outcomes

    def tf_idf(self, release):
        """Character 2- to 4-grams over the same names."""
        cells = []
        ranks = {lang: [] for lang in self.dev}
        for group, collection in release.manifest.groups.items():
            pages = release.store.scan(collection.name, ["norm", "cui", "order"])
            names = sorted((p.payload for page in pages for p in page), key=lambda p: p["order"])
            vectoriser = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4))
            matrix = vectoriser.fit_transform([name["norm"] for name in names])
            for lang, gold in self.dev.items():
                rows = [g for g in gold if g.cui and g.mention.type == group]
                queries = vectoriser.transform(
                    [release.normaliser.norm(g.mention.text) for g in rows]
                )
                for g, cosines in zip(rows, (queries @ matrix.T).toarray(), strict=True):
                    order = np.argsort(-cosines.round(6), kind="stable")[:300]
                    best = list(dict.fromkeys(names[i]["cui"] for i in order))[:5]
                    ranks[lang].append(best.index(g.cui) + 1 if g.cui in best else np.inf)
        for found in map(np.array, ranks.values()):
            cells += [
                " / ".join(f"{v.mean():.3f}" for v in (found == 1, found <= 5, 1 / found)),
                "",
            ]
        print(f"| Character TF-IDF | {' | '.join(cells)} |")


def scores(summary, *names):
    return " / ".join(f"{summary[name]:.3f}" for name in names)


def altered(release, **changes):
    other = Release(release.store, replace(release.manifest, **changes), release.encoder)
    other.retriever = release.retriever
    return other


def levers(benchmark, best):
    no_keys = altered(best)
    no_keys.normaliser = replace(best.normaliser, mention_keys=lambda text: ())
    benchmark.row("without spelling variants", no_keys)
    benchmark.row("without abbreviations", best, change=lambda m, _: replace(m, context=None))
    believed = [replace(source, trust=1.0) for source in best.manifest.sources]
    benchmark.row("without doubting sources", altered(best, sources=believed))
    for title, features in WEIGHTED_LEVERS.items():
        weights = {name: w for name, w in DEFAULT_WEIGHTS.items() if name not in features}
        benchmark.row(
            f"without {title}",
            altered(best, fit=Fit(FIT_VERSION, dict.fromkeys(LANGUAGES, weights), {}, {}, 0)),
        )


def cross_validate(examples):
    """Two folds over training documents: the figures by which settings are chosen."""
    folds = [[e for e in examples if int(e.family, 16) % 2 == k] for k in (0, 1)]
    rows = []
    for train, test in (folds, folds[::-1]):
        fit = learn_from(train)
        for example in (e.reranked(language_weights(fit)) for e in test if not e.borrowed):
            sure = confidence(fit, example.reading, example.ranking)
            rows.append((bool(example.answer), example.right[0], example.right[:5].any(), sure))
    linkable, first, five, sure = map(np.array, zip(*rows, strict=True))
    print(
        f"cross-validation on training documents: Acc@1 {first[linkable].mean():.3f}, "
        f"Acc@5 {five[linkable].mean():.3f}, AUROC {metrics.auroc(sure, first)}"
    )


def time_test_set(benchmark, index, work):
    ru, en = ((benchmark.folder / f"{lang}_test.tsv").read_text("utf-8") for lang in ("ru", "en"))
    (work / "test.tsv").write_text(ru + en.partition("\n")[2], "utf-8")
    for mode in ("paper", "best"):
        command = [Path(sys.executable).with_name("linker"), "link", work / "test.tsv"]
        command += ["-o", work / f"{mode}.tsv", "--index", index, "--mode", mode]
        started = time.perf_counter()
        subprocess.run([*command, "--texts", benchmark.folder / "texts"], check=True)
        print(f"linking the test mentions in mode {mode}: {time.perf_counter() - started:.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--encoder", default="mini")
    parser.add_argument("--server", help="also compare the answers of this index URL")
    parser.add_argument(
        "--short", action="store_true", help="only mode best, before and after a fit"
    )
    parser.add_argument("--time", action="store_true", help="also time linking the test mentions")
    args = parser.parse_args()
    benchmark, index = Benchmark(args.data, args.encoder), args.work / "index"
    print("| Acc@1 / Acc@5 / MRR | ru_dev | unseen | en_dev | unseen |\n|---|---|---|---|---|")
    with closing(open_store(index)) as store:
        if not args.short:
            paper = benchmark.release(store, "paper")
            embedded = benchmark.row("Mode paper", paper, "paper")
            if args.server:
                with closing(open_store(args.server, patience=60)) as server:
                    served = benchmark.row(
                        "on a server", benchmark.release(server, "paper"), "paper"
                    )
                ours, theirs = (
                    np.array([o.result.candidates[0].cui for part in found.values() for o in part])
                    for found in (embedded, served)
                )
                print(f"| the same top answer | {(ours == theirs).sum()} of {len(ours)} | | | |")
            benchmark.row(
                "with a language filter", paper, "paper", lambda m, lang: replace(m, lang=lang)
            )
            benchmark.row("with lower-casing only", benchmark.release(store, "lower"), "paper")
            benchmark.tf_idf(paper)
        best = benchmark.release(store, "medical")
        benchmark.row("Mode best, no fit", best)
        if not args.short:
            benchmark.row("without the medical normaliser", paper)
            levers(benchmark, best)
        examples = make_examples(best, benchmark.gold(*benchmark.train))
        fitted = benchmark.row("Mode best, fitted", altered(best, fit=learn_from(examples)))
        for lang, outcomes in fitted.items():
            print(f"{lang}_dev, fitted: {metrics.uncertainty(outcomes)}")
        cross_validate(examples)
    if args.time:
        time_test_set(benchmark, index, args.work)


if __name__ == "__main__":
    main()
