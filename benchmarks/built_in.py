"""Learning the built-in fit, which serves every release that has no fit of its own."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from linker.index.manifest import Fit
from linker.index.runs import Runs
from linker.linking.ranking.confidence import SETTLED_SIGNALS, SIGNALS, signals
from linker.linking.ranking.features_encoder import ENCODER_FEATURES
from linker.linking.ranking.features_v1 import V1_NAMES
from linker.linking.ranking.model import Model
from linker.linking.ranking.scores import FEATURES, Ranking
from linker.text.stored.script import LANGUAGES
from linker.types import Floats
from loader.training.fit import regression
from loader.training.fit.examples import Examples
from loader.training.fit.learning import as_fit

_OF_ENCODER = {feature.name for feature in ENCODER_FEATURES}
"""These are learned last, across encoders, by `with_encoder_weights`."""
# Raw cosines differ between encoders, and the other features would only learn the files' domains.
_UNUSED = V1_NAMES | _OF_ENCODER | {"similarity", "concept_listed"}
_USED_SIGNALS = {s.name for s in SIGNALS} - _UNUSED - {"no_match", "russian", "name_listed"}
_CASES_A_FILE = 10_000
_CALIBRATION_PULL = 20.0

Weighted = tuple[Examples, float]
"""One file's examples, and how much the file counts."""


def learn_built_in(files: Sequence[Weighted], without: Collection[str] = ()) -> Fit:
    """One set of weights for both languages. The features named in `without` get none.

    A file with no right answer, such as one of ordinary words, teaches only confidence.
    """
    weights = dict.fromkeys(LANGUAGES, _ranking(files, {*_UNUSED, *without}))
    ranked = [(examples.scored_by(weights), share) for examples, share in files]
    # For settled mentions, a file counts in proportion to how many of its mentions are settled.
    pairs = ((examples.as_if_quick(), len(examples), share) for examples, share in ranked)
    quick = [(part, share * len(part) / size) for part, size, share in pairs if len(part)]
    calibration = _calibration(ranked, _USED_SIGNALS)
    settled = _calibration(quick, _USED_SIGNALS & SETTLED_SIGNALS, calibration)
    fit = as_fit(weights, calibration, settled, {}, sum(len(examples) for examples, _ in files))
    # The files have hardly any drug products, so that signal keeps its declared weight.
    del fit.calibration["same_product"]
    return fit


def learn_for_classifications(files: Sequence[Examples], general: Model) -> Fit:
    """The general fit, with its ranking moved towards the examples. Unused weights stay."""
    solvable = [examples.where(examples.solvable) for examples in files]
    start = general.weights[LANGUAGES[0]]
    limits = [
        (weight, weight) if feature.name in {*_UNUSED, "name_listed"} else feature.limits(weight)
        for feature, weight in zip(FEATURES, start, strict=True)
    ]
    ranking = Ranking.join([examples.ranking for examples in solvable])
    right = np.concatenate([examples.right for examples in solvable])
    learned = regression.ranking_weights(
        ranking.features, ranking.runs, right, np.ones(len(ranking.sizes)), start, limits
    )
    weights = dict.fromkeys(LANGUAGES, learned)
    return as_fit(weights, general.calibration, general.settled_adjustment, {}, len(files[0]))


def with_encoder_weights(base: Fit, files: Sequence[Weighted]) -> Fit:
    """The other weights stay, so a mention that the encoder is unsure of is ranked as before."""
    model = Model(without_encoder_weights(base))
    solvable = [(e.where(e.solvable).scored_by(model.weights), share) for e, share in files]
    columns = [
        np.column_stack([e.ranking.scores, *(e.ranking.feature(f.name) for f in ENCODER_FEATURES)])
        for e, _ in solvable
    ]
    added = regression.ranking_weights(
        np.vstack(columns),
        Runs(np.concatenate([examples.ranking.sizes for examples, _ in solvable])),
        np.concatenate([examples.right for examples, _ in solvable]),
        _importance(solvable),
        np.eye(1 + len(ENCODER_FEATURES))[0],
        [(1, 1), *(feature.limits(0) for feature in ENCODER_FEATURES)],
    )
    named = {f.name: weight for f, weight in zip(ENCODER_FEATURES, added[1:].tolist(), strict=True)}

    def with_trust_times(factor: float) -> Fit:
        own = named | {"trusted_nearness": round(factor * named["trusted_nearness"], 4)}
        return replace(base, ranking={lang: base.ranking[lang] | own for lang in LANGUAGES})

    def accuracy(fit: Fit) -> float:
        right = [e.scored_by(Model(fit).weights).first_is_right for e, _ in trusting]
        return float(np.concatenate(right) @ _importance(trusting)) if trusting else 0.0

    # The likelihood undervalues that weight, since it also pays for the errors that are hopeless.
    trusting = [pair for pair in solvable if pair[0].ranking.feature("trusted_nearness").any()]
    fit = max(map(with_trust_times, (1, 1.5, 2)), key=accuracy)
    ranked = [(examples.scored_by(Model(fit).weights), share) for examples, share in files]
    added = _calibration(ranked, _OF_ENCODER, model.calibration)
    named = {s.name: weight for s, weight in zip(SIGNALS, added.tolist(), strict=True) if weight}
    return replace(fit, calibration=model.fit.calibration | named)


def without_encoder_weights(fit: Fit) -> Fit:
    def others(weights):
        return {name: weight for name, weight in weights.items() if name not in _OF_ENCODER}

    ranking = {lang: others(weights) for lang, weights in fit.ranking.items()}
    return replace(fit, ranking=ranking, calibration=others(fit.calibration))


def _ranking(files: Sequence[Weighted], unused: Collection[str]) -> Floats:
    files = [(e.where(e.solvable), share) for e, share in files if e.solvable.any()]
    limits = {f.name: (None, None) if f.fit_may == "fixed" else f.limits(0) for f in FEATURES}
    # The benchmark has one vocabulary, so it cannot teach what several of them are worth.
    limits |= {f.name: (f.weight, f.weight) for f in FEATURES if f.name == "name_listed"}
    # With a higher weight, unrelated neighbours in a small index beat a name that shares a word.
    limits["nearness_without_words"] = 0, 2.3
    limits |= dict.fromkeys(unused, (0, 0))
    return regression.ranking_weights(
        np.vstack([examples.ranking.features for examples, _ in files]),
        Runs(np.concatenate([examples.ranking.sizes for examples, _ in files])),
        np.concatenate([examples.right for examples, _ in files]),
        _importance(files),
        np.zeros(len(FEATURES)),
        list(limits.values()),
    )


def _calibration(
    files: Sequence[Weighted], used: Collection[str], base: Floats | None = None
) -> Floats:
    return regression.calibration_weights(
        np.vstack([signals(examples.ranking, np.zeros(len(examples))) for examples, _ in files]),
        np.concatenate([examples.first_is_right for examples, _ in files]),
        np.zeros(len(SIGNALS)),
        used,
        _importance(files),
        _CALIBRATION_PULL,
        base,
    )


def _importance(files: Sequence[Weighted]) -> Floats:
    """Each file has its share whatever its size. A hundred uses of a string count as sixteen."""
    parts = []
    for examples, share in files:
        cases = list(zip((q.meaning for q in examples.ranking.query), examples.answer, strict=True))
        uses = Counter(cases)
        weights = np.array([uses[case] for case in cases]) ** -0.4
        parts.append(weights * share * _CASES_A_FILE / weights.sum())
    return np.concatenate(parts)
