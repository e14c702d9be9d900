"""From examples to a fit: ranking weights for each language, and a calibration."""

import numpy as np

from linker.index.manifest import Fit
from linker.index.runs import Runs
from linker.linking.ranking.confidence import SIGNALS, no_match_keys, signals
from linker.linking.ranking.model import Model
from linker.linking.ranking.scores import FEATURES, Weights
from linker.text.stored.script import LANGUAGES
from linker.types import Floats
from loader.training.fit import regression
from loader.training.fit.examples import Examples

_RIVALS = 30
"""Wrong candidates below this rank are left out, since they barely affect the loss."""
_PULL_TO_BUILT_IN = 0.1
"""The L2 penalty towards the built-in weights, which were learned from more kinds of text."""


def ranking_weights(examples: Examples, start: Model) -> Weights:
    solvable = examples.where(examples.solvable)
    common = _ranking_weights(solvable, np.mean(list(start.weights.values()), axis=0))
    # A language with few examples stays near what all of them together taught.
    return {
        lang: _ranking_weights(solvable.where(solvable.ranking.lang == lang), common)
        for lang in LANGUAGES
    }


def _ranking_weights(examples: Examples, start: Floats) -> Floats:
    if not len(examples):
        return start
    ranking = examples.ranking
    rows = (ranking.runs.place < _RIVALS) | examples.right
    runs = Runs.of(ranking.runs.owner[rows], len(examples))
    limits = [feature.limits(weight) for feature, weight in zip(FEATURES, start, strict=True)]
    return regression.ranking_weights(
        ranking.features_of(rows),
        runs,
        examples.right[rows],
        examples.importance,
        start,
        limits,
        _PULL_TO_BUILT_IN,
    )


def calibration_signals(examples: Examples) -> tuple[Floats, dict[str, int]]:
    """Each example's signals, and how many documents left each mention without a concept."""
    rows = list(zip(no_match_keys(examples.ranking), examples.document, strict=True))
    unmatched: dict[str, set[str]] = {}
    for (key, document), answer in zip(rows, examples.answer, strict=True):
        if not answer:
            unmatched.setdefault(key, set()).add(document)
    elsewhere = [len(unmatched.get(key, set()) - {document}) for key, document in rows]
    counts = {key: len(documents) for key, documents in sorted(unmatched.items())}
    return signals(examples.ranking, np.array(elsewhere, float)), counts


def as_fit(
    weights: Weights, calibration: Floats, settled: Floats, no_match: dict[str, int], mentions: int
) -> Fit:
    """Every weight is stored, so that a later built-in fit does not upset the calibration."""
    names = [feature.name for feature in FEATURES]
    return Fit(
        ranking={lang: dict(zip(names, w.tolist(), strict=True)) for lang, w in weights.items()},
        calibration={s.name: w for s, w in zip(SIGNALS, calibration.tolist(), strict=True)},
        no_match=no_match,
        mentions=mentions,
        settled={s.name: w for s, w in zip(SIGNALS, settled.tolist(), strict=True) if w},
    )
