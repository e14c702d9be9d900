"""What tuning is asked to do, how long it may take, and what came of it."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from linker.encoder.presets import Pooling
from loader.sources.records import Selection


@dataclass(frozen=True)
class TuneOptions:
    selection: Selection
    output: Path
    encoder: str | None = None
    pooling: Pooling | None = None
    preprocess: str | None = None
    trust: Mapping[str, float | None] = field(default_factory=dict)
    max_minutes: float = 30
    max_steps: int | None = None
    seed: int = 0
    fit_share: float = 0.2
    resume: bool = False


@dataclass
class Budget:
    """`reserved` seconds are set aside for the last validation and for saving."""

    seconds: float
    steps: int | None
    reserved: float = 0.0
    started: float = field(default_factory=time.monotonic)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started

    def used(self, step: int) -> float:
        """From 0 to 1. Steps, when limited, set the pace alone, so that a run can be repeated."""
        by_time = self.elapsed / max(self.seconds - self.reserved, 1e-9)
        return min(by_time if self.steps is None or by_time >= 1 else step / self.steps, 1.0)


@dataclass(frozen=True)
class TuneReport:
    """`before` and `after` are the MRR on held-out concepts and on held-out documents."""

    output: str
    steps: int
    best_step: int
    minutes: float
    improved: bool
    before: dict[str, float]
    after: dict[str, float]
