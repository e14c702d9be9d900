"""Modes best and paper under several encoders, and the weights of what a strong encoder knows.

python benchmarks/encoders.py DATA WORK [--write]

WORK holds the wide index, which accuracy.py builds. Each row is scored with weights that were
learned without its corpus and without its kind of encoder. --write puts the weights that all rows
teach into the built-in fits, and follows a run of weights.py.
"""

import argparse
import json
from dataclasses import asdict, dataclass, replace
from importlib.resources import files
from pathlib import Path

import msgspec
from built_in import with_encoder_weights, without_encoder_weights
from levers import Described
from scoring import DOMAINS, TRAINING, Remembering, Table, gold_of
from stand_ins import Told, coding_index, random_half, recorded_rewrites

from linker.encoder.lazy import approximate
from linker.evaluation import metrics
from linker.evaluation.outcomes import link_gold
from linker.index.manifest import Fit
from linker.index.release import Release
from linker.linking.documents import parallel_key
from linker.linking.flow import Pipeline
from linker.linking.ranking.features_encoder import ENCODER_FEATURES
from linker.linking.ranking.model import Model
from linker.linking.ranking.trust import trust_of
from linker.store import open_reader
from linker.tables.reading.mentions import Gold, read_gold
from loader.training.fit.examples import make_examples

HISTORY_ROWS = 2000


@dataclass
class Case:
    """One corpus under one encoder. It teaches by `learned_from`, and is scored on `gold`."""

    encoder: str
    corpus: str
    release: Release
    learned_from: list[Gold]
    gold: list[Gold]

    @property
    def kind(self):
        return self.encoder.removeprefix("half-")

    @property
    def share(self):
        """RuCCoN gives some drugs their class, which is no convention to learn."""
        return (0.5 if "ruccon" in self.corpus else 1.0) * (0.5 if self.kind == "told" else 1.0)


def opened(index, stand_in=lambda encoder, release: encoder):
    release = Release.live(open_reader(index))
    release.encoder = stand_in(Remembering(approximate(release.encoder)), release)
    return release


def wide_cases(data, work):
    def told(choose):
        return lambda encoder, r: Told(encoder, choose(recorded_rewrites(data, r.normaliser)))

    stand_ins = {"mini": [], "told": [told(dict)], "half-told": [told(random_half)]}
    for encoder, stand_in in stand_ins.items():
        release = opened(work / "wide", *stand_in)
        for name in DOMAINS if encoder == "mini" else DOMAINS[:3]:
            gold = [row for row in gold_of(data / name) if row.cui]
            yield Case(encoder, Path(name).stem, release, gold, gold)
        if encoder == "mini":
            rows = (row for row in gold_of(*(data / name for name in TRAINING)) if row.cui)
            third = [g for g in rows if int(parallel_key(g.mention.document_id), 16) % 3 == 0]
            yield Case(encoder, "abstracts", release, third, [])


def coding_cases(data, work):
    """The tuned encoder has seen the histories, so only the dev files can teach its weights."""
    for encoder in ("mini", "tuned", "labse"):
        release = opened(coding_index(data, work, encoder))
        for corpus in ("rdrs", "cadec"):
            paths = (data / f"coding/{corpus}_{part}.tsv" for part in ("history", "dev"))
            history, dev = (read_gold([path], None, True) for path in paths)
            taught = dev if encoder == "tuned" else history[:HISTORY_ROWS]
            yield Case(encoder, corpus, release, taught, dev)


def learned(base, lessons, left_out=None):
    def is_apart(case):
        return not left_out or (case.kind != left_out.kind and case.corpus != left_out.corpus)

    return with_encoder_weights(base, [(e, case.share) for case, e in lessons if is_apart(case)])


def row(case, base, lessons, shipped):
    best = Described(case.release)
    fits = without_encoder_weights(base), learned(base, lessons, case), shipped
    runs = [link_gold(best.weighed_by(Model(fit)), case.gold) for fit in fits]
    paper = link_gold(Pipeline(case.release, "paper"), case.gold)
    accuracies = [metrics.mean([outcome.right for outcome in run]) for run in (paper, *runs)]
    errors = [metrics.uncertainty(run)["linkable_ece"] for run in runs[1:]]
    trust = trust_of(case.release)[paper[0].lang]
    cells = (f"{figure:.3f}" for figure in (*accuracies, *errors))
    Table.print(case.encoder, [case.corpus, f"{trust:.2f}", *cells])


def write(shipped):
    """A classification's fit takes the same additions."""

    def added(weights):
        return {feature.name: weights.get(feature.name, 0.0) for feature in ENCODER_FEATURES}

    for name in ("built_in", "classification"):
        path = Path(str(files("linker.linking.ranking") / f"{name}.json"))
        fit = without_encoder_weights(msgspec.json.decode(path.read_bytes(), type=Fit))
        ranking = {lang: own | added(shipped.ranking[lang]) for lang, own in fit.ranking.items()}
        fit = replace(
            fit, ranking=ranking, calibration=fit.calibration | added(shipped.calibration)
        )
        path.write_text(json.dumps(asdict(fit), indent=1) + "\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--write", action="store_true")
    args = parser.parse_args()
    cases = [*wide_cases(args.data, args.work), *coding_cases(args.data, args.work)]
    lessons = [(case, make_examples(case.release, case.learned_from)) for case in cases]
    base = Model.unfitted(cases[0].release.manifest).fit
    shipped = learned(base, lessons)
    if args.write:
        write(shipped)
    heads = "Paper", "Best, without these weights", "Left out", "As it ships"
    Table.print("Encoder", ["File", "Trust", *heads, "Error, left out", "Error, as it ships"])
    for case in cases:
        if case.gold:
            row(case, base, lessons, shipped)


if __name__ == "__main__":
    main()
