"""The shared task's scores, and those of confidence and abstention."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from linker.evaluation.outcomes import Outcome
from linker.linking.documents import parallel_key
from linker.types import Flags, Floats

CALIBRATION_BINS = 10
RESAMPLES = 1000
THRESHOLDS = (0.0, 0.2, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)


def summarise(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """Accuracy leaves CUILESS rows out and ignores abstention, as the task does."""
    linkable = [outcome for outcome in outcomes if outcome.gold]
    confidence = np.array([outcome.result.confidence for outcome in outcomes], float)
    right = np.array([outcome.right for outcome in outcomes], bool)
    return {
        **ranking(linkable),
        "cuiless": len(outcomes) - len(linkable),
        "by_type": breakdown(linkable, lambda outcome: outcome.result.type or "any"),
        "by_lang": breakdown(linkable, lambda outcome: outcome.lang),
        "by_seen": breakdown(linkable, lambda outcome: "seen" if outcome.seen else "unseen"),
        "uncertainty": uncertainty(outcomes),
        "abstention": abstention(outcomes),
        "thresholds": [] if np.isnan(confidence).any() else thresholds(confidence, right),
    }


def ranking(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    is_indexed = {outcome.gold: outcome.gold_name is not None for outcome in outcomes}
    return {
        "mentions": len(outcomes),
        **{name: mean(values) for name, values in _scores(outcomes).items()},
        "coverage": mean([is_indexed[outcome.gold] for outcome in outcomes]),
        "concept_coverage": mean(list(is_indexed.values())),
        "intervals": intervals(outcomes),
    }


def grouped(outcomes: Sequence[Outcome], key: Callable[[Outcome], str]) -> dict[str, list[Outcome]]:
    return {name: list(part) for name, part in groupby(sorted(outcomes, key=key), key)}


def breakdown(outcomes: Sequence[Outcome], key: Callable[[Outcome], str]) -> dict[str, Any]:
    return {name: ranking(part) for name, part in grouped(outcomes, key).items()}


def intervals(outcomes: Sequence[Outcome]) -> dict[str, list[float]]:
    return _bootstrapped(outcomes, _scores(outcomes))


def difference(outcomes: Sequence[Outcome], others: Sequence[Outcome]) -> dict[str, Any]:
    """How far `outcomes` are ahead of `others` for the same mentions, with paired intervals."""
    ours, theirs = ([outcome for outcome in run if outcome.gold] for run in (outcomes, others))
    behind = _scores(theirs)
    leads = {name: values - behind[name] for name, values in _scores(ours).items()}
    return {
        name: {"mean": mean(leads[name]), "interval": interval}
        for name, interval in _bootstrapped(ours, leads).items()
    }


def _bootstrapped(outcomes: Sequence[Outcome], scores: dict[str, Floats]) -> dict[str, list[float]]:
    """95% intervals of the means. Documents are resampled, since their mentions repeat."""
    if not outcomes:
        return {}
    keys = [parallel_key(o.mention.document_id or f" {i}") for i, o in enumerate(outcomes)]
    _, document = np.unique(keys, return_inverse=True)
    sums = np.array([np.bincount(document, values) for values in (None, *scores.values())])
    random, count = np.random.default_rng(0), sums.shape[1]
    draws = np.array([sums[:, random.integers(count, size=count)].sum(1) for _ in range(RESAMPLES)])
    bounds = np.percentile(draws[:, 1:] / draws[:, :1], [2.5, 97.5], axis=0).round(4)
    return dict(zip(scores, bounds.T.tolist(), strict=True))


def uncertainty(outcomes: Sequence[Outcome]) -> dict[str, float | None]:
    """Any answer to a CUILESS mention counts as wrong, except in the `linkable` figures."""
    answered = [outcome for outcome in outcomes if outcome.result.candidates]
    right = np.array([outcome.right for outcome in answered], dtype=bool)
    entropy = np.array([outcome.result.entropy or 0.0 for outcome in answered])
    figures = {"entropy_auroc": auroc(-entropy, right)}
    if answered and answered[0].result.confidence is not None:
        confidence = np.array([outcome.result.confidence for outcome in answered])
        linkable = np.array([outcome.gold is not None for outcome in answered])
        figures |= {
            "auroc": auroc(confidence, right),
            "ece": calibration_error(confidence, right),
            "linkable_auroc": auroc(confidence[linkable], right[linkable]),
            "linkable_ece": calibration_error(confidence[linkable], right[linkable]),
            "no_match_auroc": auroc(-confidence, ~linkable),
        }
    return figures


def abstention(outcomes: Sequence[Outcome]) -> dict[str, float | None]:
    answered = [outcome for outcome in outcomes if not outcome.result.abstained]
    return {
        "answered": mean([not outcome.result.abstained for outcome in outcomes]),
        "precision": mean([outcome.right for outcome in answered]),
        "cuiless_declined": mean([o.result.abstained for o in outcomes if o.gold is None]),
    }


def thresholds(confidence: Floats, right: Flags) -> list[dict[str, float | None]]:
    """For each minimum confidence, the share of mentions answered, and of those the share right."""
    return [
        {
            "min_confidence": least,
            "answered": mean(confidence >= least),
            "precision": mean(right[confidence >= least]),
        }
        for least in THRESHOLDS
    ]


def mean(values: Sequence[float] | Floats | Flags) -> float | None:
    return round(float(np.mean(values)), 4) if len(values) else None


def auroc(scores: Floats, positive: Flags) -> float | None:
    """The Mann-Whitney statistic, as a share of all pairs of a positive and a negative."""
    from scipy.stats import mannwhitneyu

    pairs = int(positive.sum()) * int((~positive).sum())
    if not pairs:
        return None
    test = mannwhitneyu(scores[positive], scores[~positive], method="asymptotic")
    return round(float(test.statistic) / pairs, 4)


def reliability(confidence: Floats, right: Flags) -> list[tuple[float, float, int]]:
    """Mean confidence, accuracy and size of each bin of equal width that is not empty."""
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    members = (bins == number for number in np.unique(bins))
    return [(float(confidence[m].mean()), float(right[m].mean()), int(m.sum())) for m in members]


def calibration_error(confidence: Floats, right: Flags) -> float | None:
    gaps = sum(
        abs(stated - actual) * size for stated, actual, size in reliability(confidence, right)
    )
    return round(gaps / len(right), 4) if len(right) else None


def _scores(outcomes: Sequence[Outcome]) -> dict[str, Floats]:
    ranks = np.array([outcome.rank or np.inf for outcome in outcomes], dtype=float)
    return {"acc@1": 1.0 * (ranks == 1), "acc@5": 1.0 * (ranks <= 5), "mrr": 1 / ranks}
