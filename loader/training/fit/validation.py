"""Cross-validation over documents: whether new ranking weights help, and what a threshold gives."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from linker.evaluation.metrics import thresholds
from linker.index.manifest import Fit
from linker.linking.ranking.confidence import SETTLED_SIGNALS
from linker.linking.ranking.model import Model
from linker.types import Flags
from loader.training.fit import regression
from loader.training.fit.examples import FEWEST_MENTIONS, Examples, too_few
from loader.training.fit.learning import as_fit, calibration_signals, ranking_weights

_FOLDS = 4
_STANDARD_ERRORS = 1.5
"""New weights are kept only if they gain by this many standard errors."""


@dataclass(frozen=True)
class Learned:
    """`cross_validated` is the Acc@1 of new ranking weights on documents that they did not see."""

    fit: Fit
    cross_validated: float
    ranking_kept: bool
    thresholds: list[dict[str, float | None]]


def learn_from(examples: Examples, start: Model) -> Learned:
    """`start` is the model by which the examples were ranked."""
    if (usable := int((examples.solvable & examples.scored).sum())) < FEWEST_MENTIONS:
        raise too_few(usable)
    fold = np.unique(examples.document, return_inverse=True)[1] % _FOLDS
    folds = [fold == number for number in np.unique(fold)]
    right = np.zeros(len(examples), bool)
    for held_out in folds:
        weights = ranking_weights(examples.where(~held_out), start)
        right[held_out] = examples.where(held_out).scored_by(weights).first_is_right
    kept = _is_gain(examples, right)
    weights = ranking_weights(examples, start) if kept else start.weights
    ranked = examples.scored_by(weights)
    signals, no_match = calibration_signals(ranked)
    outcome, confidence = ranked.first_is_right, np.zeros(len(examples))
    for held_out in folds:
        of_fold = regression.calibration_weights(
            signals[~held_out], outcome[~held_out], start.calibration
        )
        confidence[held_out] = expit(signals[held_out] @ of_fold)
    calibration = regression.calibration_weights(signals, outcome, start.calibration)
    quick = ranked.as_if_quick()
    settled = start.settled_adjustment
    if len(quick) >= FEWEST_MENTIONS:
        settled = regression.calibration_weights(
            calibration_signals(quick)[0],
            quick.first_is_right,
            settled,
            SETTLED_SIGNALS,
            base=calibration,
        )
    return Learned(
        as_fit(weights, calibration, settled, no_match, len(examples)),
        round(float(right[examples.scored].mean()), 4),
        kept,
        thresholds(confidence[~examples.translated], outcome[~examples.translated]),
    )


def _is_gain(examples: Examples, right: Flags) -> bool:
    """A sign test, in which all uses of one normal form are a single case."""
    change = (right.astype(float) - examples.first_is_right) * examples.scored
    norms = [query.meaning for query in examples.ranking.query]
    cases = np.sign(np.bincount(np.unique(norms, return_inverse=True)[1], change))
    return bool(change.sum() > 0 and cases.sum() > _STANDARD_ERRORS * np.abs(cases).sum() ** 0.5)
