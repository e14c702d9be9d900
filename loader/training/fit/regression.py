"""The two small convex models that a fit consists of."""

from collections.abc import Callable, Container, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from linker.index.runs import Runs
from linker.linking.ranking.confidence import SIGNALS
from linker.types import Flags, Floats

Limits = Sequence[tuple[float | None, float | None]]

# How hard each weight is pulled to its starting value, in units of one example's loss.
_RANKING_PULL = 20.0
_CALIBRATION_PULL = 2.0


def ranking_weights(
    features: Floats,
    runs: Runs,
    is_right: Flags,
    importance: Floats,
    start: Floats,
    limits: Limits,
    pull_per_example: float = 0.0,
) -> Floats:
    """Maximise the softmax share of each mention's right candidate.

    `pull_per_example` makes the L2 penalty towards `start` grow with the sample's size.
    """
    sizes, firsts = runs.sizes, runs.starts

    def loss(weights: Floats) -> tuple[float, Floats]:
        scores = features @ weights
        powers = np.exp(scores - np.repeat(np.maximum.reduceat(scores, firsts), sizes)) + 1e-30
        every = np.add.reduceat(powers, firsts)
        good = np.add.reduceat(powers * is_right, firsts)
        slopes = powers * (
            np.repeat(importance / every, sizes) - is_right * np.repeat(importance / good, sizes)
        )
        return float(importance @ np.log(every / good)), slopes @ features

    return _minimise(loss, start, max(_RANKING_PULL, pull_per_example * importance.sum()), limits)


def calibration_weights(
    signals: Floats,
    right: Flags,
    start: Floats,
    used: Container[str] | None = None,
    importance: Floats | None = None,
    pull: float = _CALIBRATION_PULL,
    base: Floats | None = None,
) -> Floats:
    """Logistic regression, in which the signals that are not `used` get no weight.

    With the weights of a `base`, it learns what to add to those.
    """
    offsets = 0.0 if base is None else signals @ base
    counts = np.ones(len(right)) if importance is None else importance

    def loss(weights: Floats) -> tuple[float, Floats]:
        logits = signals @ weights + offsets
        value = counts @ (np.logaddexp(0, logits) - right * logits)
        return float(value), (counts * (expit(logits) - right)) @ signals

    limits = [
        (None, s.confidence if s.confidence < 0 else None)
        if used is None or s.name in used
        else (0, 0)
        for s in SIGNALS
    ]
    return _minimise(loss, start, pull, limits)


def _minimise(
    loss: Callable[[Floats], tuple[float, Floats]], start: Floats, pull: float, limits: Limits
) -> Floats:
    def pulled(weights: Floats) -> tuple[float, Floats]:
        value, slope = loss(weights)
        away = weights - start
        return value + pull * float(away @ away) / 2, slope + pull * away

    options = {"maxcor": 40, "ftol": 1e-7}
    solution = minimize(pulled, start, jac=True, bounds=limits, method="L-BFGS-B", options=options)
    return np.asarray(solution.x).round(4)
