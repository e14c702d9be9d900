"""Arithmetic on columns whose rows come in runs, such as the candidates of each mention."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from linker.types import Floats, Ints


@dataclass(frozen=True)
class Runs:
    """The number of rows in each run. A run may be empty."""

    sizes: Ints

    @classmethod
    def of(cls, owner: Ints, count: int) -> Self:
        """From each row's run, in ascending order."""
        return cls(np.bincount(owner, minlength=count))

    @classmethod
    def of_equal(cls, values: NDArray[Any]) -> Self:
        """Each stretch of equal values is a run."""
        last = np.ones(len(values), bool)
        last[:-1] = values[1:] != values[:-1]
        return cls(np.diff(np.flatnonzero(last), prepend=-1))

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def owner(self) -> Ints:
        """Each row's run."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def place(self) -> Ints:
        """Each row's place in its run, from 0."""
        return np.arange(len(self.owner)) - self.starts[self.owner]

    @property
    def offsets(self) -> Ints:
        """Each run's start, and then the end of the last."""
        return np.append(0, np.cumsum(self.sizes))

    def rows_from(self, starts: Ints) -> Ints:
        """The rows that the runs would have if each began at one of `starts`."""
        return np.repeat(starts - self.starts, self.sizes) + np.arange(self.sizes.sum())

    def take(self, chosen: Ints) -> tuple["Runs", Ints]:
        """The chosen runs, which may repeat, and the rows that they consist of."""
        runs = Runs(self.sizes[chosen])
        return runs, runs.rows_from(self.starts[chosen])

    def at(self, values: NDArray[Any], place: int, missing: object) -> NDArray[Any]:
        """The value at a place in each run, or `missing` where the run is too short."""
        picked = np.full((len(self.sizes), *values.shape[1:]), missing, values.dtype)
        long_enough = self.sizes > place
        picked[long_enough] = values[self.starts[long_enough] + place]
        return picked

    def sum(self, values: NDArray[Any]) -> Floats:
        return np.bincount(self.owner, values, len(self.sizes)).astype(float)

    def max(self, values: Floats) -> Floats:
        most = np.full(len(self.sizes), -np.inf)
        np.maximum.at(most, self.owner, values)
        return most

    def softmax(self, scores: Floats) -> Floats:
        powers: Floats = np.exp(scores - self.max(scores)[self.owner])
        return powers / self.sum(powers)[self.owner]

    def best_first(self, scores: Floats) -> Ints:
        """The order that sorts each run by falling score. Equal scores keep their order."""
        _, rank = np.unique(-scores, return_inverse=True)
        return np.argsort(self.owner * len(scores) + rank, kind="stable")

    def best(self, scores: Floats) -> Ints:
        """The row of each run's first highest score; -1 for an empty run."""
        rows = np.flatnonzero(scores == self.max(scores)[self.owner])
        return Runs.of(self.owner[rows], len(self.sizes)).at(rows, 0, -1)
