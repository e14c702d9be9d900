"""The published analysis of uncertainty, which counts each normalised mention once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.stats import spearmanr

from linker.evaluation.outcomes import Outcome
from linker.types import Flags, Floats

QUINTILES = 5


@dataclass(frozen=True)
class Analysis:
    """Parallel arrays over distinct linkable mentions, from the lowest entropy to the highest."""

    outcomes: list[Outcome]
    entropy: Floats
    right: Flags
    gold_similarity: Floats
    """NaN where the index lacks the gold concept."""

    @classmethod
    def of(cls, outcomes: Sequence[Outcome]) -> Self:
        distinct: dict[tuple[str, str | None], Outcome] = {}
        for outcome in outcomes:
            if outcome.gold and outcome.result.candidates:
                distinct.setdefault((outcome.result.norm, outcome.result.type), outcome)
        ordered = sorted(distinct.values(), key=lambda outcome: outcome.result.entropy or 0.0)
        return cls(
            ordered,
            np.array([outcome.result.entropy for outcome in ordered], dtype=float),
            np.array([outcome.right for outcome in ordered], dtype=bool),
            np.array([outcome.gold_similarity for outcome in ordered], dtype=float),
        )

    def quintiles(self) -> dict[str, list[Outcome]]:
        parts = np.array_split(np.arange(len(self.outcomes)), QUINTILES)
        return {f"Q{n}": [self.outcomes[i] for i in p] for n, p in enumerate(parts, 1) if len(p)}

    def losses(self) -> tuple[Floats, Floats]:
        """The shares of errors removed and of right answers lost, dropping high entropies first."""
        wrong, right = np.cumsum(~self.right[::-1]), np.cumsum(self.right[::-1])
        return wrong / max(wrong[-1], 1), right / max(right[-1], 1)

    def top_quintile_losses(self) -> tuple[float, float]:
        last = max(len(self.outcomes) // QUINTILES - 1, 0)
        removed, lost = self.losses()
        return float(removed[last]), float(lost[last])

    def spearman(self) -> float | None:
        """Between the cosine distance to the gold concept and the entropy."""
        is_known = ~np.isnan(self.gold_similarity)
        sides = 1 - self.gold_similarity[is_known], self.entropy[is_known]
        if is_known.sum() < 3 or any(np.ptp(side) == 0 for side in sides):
            return None
        return float(spearmanr(*sides).statistic)


def risk_by_coverage(certainty: Floats, right: Flags) -> tuple[Floats, Floats]:
    """The error rate when only the most certain share of mentions is answered."""
    answered = np.arange(1.0, len(right) + 1)
    errors = np.cumsum(~right[np.argsort(-certainty, kind="stable")])
    return answered / len(right), errors / answered


def worst_errors(outcomes: Sequence[Outcome], most: int) -> list[tuple[Outcome, int]]:
    """The wrong answers that the linker was surest of, each with how often it was given."""
    errors: dict[object, list[Outcome]] = {}
    for outcome in outcomes:
        if outcome.result.candidates and not outcome.right:
            key = (outcome.result.norm, outcome.gold, outcome.result.candidates[0].cui)
            errors.setdefault(key, []).append(outcome)

    def sureness(same: list[Outcome]) -> tuple[float, float, int]:
        result = same[0].result
        return result.confidence or 0.0, result.candidates[0].similarity, len(same)

    worst = sorted(errors.values(), key=sureness, reverse=True)[:most]
    return [(same[0], len(same)) for same in worst]
