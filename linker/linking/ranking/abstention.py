"""The rules for saying "not sure"."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from linker.errors import InputError
from linker.linking.ranking.model import Model
from linker.types import Result

_HIGHEST = {"min_confidence": 1, "max_entropy": np.inf, "entropy_percentile": 100}


@dataclass(frozen=True)
class Abstention:
    min_confidence: float | None = None
    max_entropy: float | None = None
    entropy_percentile: float | None = None

    def __post_init__(self) -> None:
        for name, most in _HIGHEST.items():
            value: Any = getattr(self, name)
            if value is not None and not (hasattr(value, "__float__") and 0 <= value <= most):
                raise InputError(f"{name} is {value!r}; give a number from 0 to {most}")

    def check(self, model: Model) -> None:
        if self.min_confidence is not None and model.fit is None:
            raise InputError("a minimum confidence needs mode best; leave out one of the two")

    def apply(self, results: Sequence[Result]) -> list[Result]:
        """The percentile is taken, as published, over the batch's distinct normalised mentions."""
        rules = self
        if self.entropy_percentile is not None:
            distinct = {(r.norm, r.type): r.entropy for r in results if r.entropy is not None}
            rules = self.given(list(distinct.values()))
        return list(map(rules.judged, results))

    def given(self, entropies: Sequence[float]) -> Self:
        """The same rules, with the percentile turned into a limit."""
        if self.entropy_percentile is None or not len(entropies):
            return self
        limit = float(np.percentile(entropies, self.entropy_percentile))
        most = limit if self.max_entropy is None else min(limit, self.max_entropy)
        return replace(self, max_entropy=most, entropy_percentile=None)

    def judged(self, result: Result) -> Result:
        if result.parts:
            result = replace(result, parts=tuple(map(self.judged, result.parts)))
        most_entropy = np.inf if self.max_entropy is None else self.max_entropy
        unsure = (result.confidence or 0.0) < (self.min_confidence or 0.0)
        if (unsure or (result.entropy or 0.0) > most_entropy) and not result.corrected:
            return replace(result, abstained=True)
        return result
