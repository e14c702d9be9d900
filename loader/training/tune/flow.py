"""The flow of `loader tune`. Whatever can be refused is refused before torch is imported."""

from collections.abc import Sequence
from pathlib import Path

from linker.encoder.files import describe
from linker.encoder.presets import DEFAULT_PRESET
from loader.training.tune import output
from loader.training.tune.corpus import read_corpus
from loader.training.tune.settings import Budget, TuneOptions, TuneReport


def tune(paths: Sequence[Path], settings: TuneOptions) -> TuneReport:
    budget = Budget(settings.max_minutes * 60, settings.max_steps)
    output.check(settings)
    corpus = read_corpus(paths, settings)
    spec = describe(settings.encoder or DEFAULT_PRESET, settings.pooling)
    from loader.training.tune.training import train

    return train(corpus, spec, settings, budget)
