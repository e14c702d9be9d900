"""What a feature is: a named function that gives a number for each candidate, and its weight."""

from collections.abc import Callable, Container
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from linker.types import Floats

T = TypeVar("T")
Column = NDArray[Any]
Freedom = Literal["free", "rise", "fall", "fixed"]


@dataclass(frozen=True)
class Feature(Generic[T]):
    """`weight` and `confidence` apply wherever a fit, or the built-in one, gives no others.

    `fit_may` says which way a fit may move `weight`. A negative `confidence` is an upper bound for
    a fit.

    Fits store weights by `name`, so a feature's meaning may change only with `STORAGE`.
    """

    name: str
    column: Callable[[T], Column]
    weight: float
    fit_may: Freedom
    confidence: float

    def limits(self, start: float) -> tuple[float | None, float | None]:
        limits = {"rise": (self.weight, None), "fall": (None, self.weight), "fixed": (start, start)}
        return limits.get(self.fit_may, (None, None))


class FeatureList(list[Feature[T]]):
    def add(
        self, weight: float = 0.0, fit_may: Freedom = "free", confidence: float = 0.0
    ) -> Callable[[Callable[[T], Column]], Callable[[T], Column]]:
        """Decorates a function, which becomes a feature under its own name."""

        def register(column: Callable[[T], Column]) -> Callable[[T], Column]:
            self.append(Feature(column.__name__, column, weight, fit_may, confidence))
            return column

        return register

    def matrix(self, source: T, skipped: Container[str] = ()) -> Floats:
        """The columns of the `skipped` features are left at 0."""
        columns = {n: f.column(source) for n, f in enumerate(self) if f.name not in skipped}
        matrix = np.zeros((len(next(iter(columns.values()))), len(self)), order="F")
        for place, column in columns.items():
            matrix[:, place] = column
        return matrix
