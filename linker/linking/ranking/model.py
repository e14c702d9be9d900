"""The weights that ranking and confidence use: a release's fit, or the built-in one."""

from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from typing import Self

import msgspec
import numpy as np

from linker.index.manifest import Fit, Manifest
from linker.linking.ranking.confidence import SIGNALS, no_match_keys, signals
from linker.linking.ranking.features_v1 import V1_NAMES
from linker.linking.ranking.scores import FEATURES, Ranking, Weights
from linker.text.stored.script import LANGUAGES
from linker.types import Floats


@cache
def _built_in(name: str = "built_in") -> Fit:
    """Written by benchmarks/weights.py. It weighs no raw cosine, so it suits any encoder."""
    return msgspec.json.decode(files(__package__).joinpath(f"{name}.json").read_bytes(), type=Fit)


@dataclass(frozen=True)
class Model:
    """A feature that the fit does not name has its declared weights. Mode paper has no fit."""

    fit: Fit | None

    @classmethod
    def of(cls, manifest: Manifest) -> Self:
        fit = manifest.read_fit()
        return cls(fit) if fit else cls.unfitted(manifest)

    @classmethod
    def unfitted(cls, manifest: Manifest) -> Self:
        """A classification's headings are not synonyms, so it has a built-in fit of its own."""
        return cls(_built_in("classification" if manifest.is_classification else "built_in"))

    @cached_property
    def weights(self) -> Weights:
        learned = self.fit.ranking if self.fit else {}
        return {
            lang: np.array([learned.get(lang, {}).get(f.name, f.weight) for f in FEATURES])
            for lang in LANGUAGES
        }

    @cached_property
    def calibration(self) -> Floats:
        learned = self.fit.calibration if self.fit else {}
        return np.array([learned.get(signal.name, signal.confidence) for signal in SIGNALS])

    @cached_property
    def settled_adjustment(self) -> Floats:
        """What is added to `calibration` where there was no search, and so no rival.

        A fit that has none takes the built-in one.
        """
        learned = (self.fit and self.fit.settled) or _built_in().settled
        return np.array([learned.get(signal.name, 0.0) for signal in SIGNALS])

    @cached_property
    def skipped(self) -> set[str]:
        """The features that only fits of version 0.1 use, unless this fit weighs them."""
        weighed = np.any([*self.weights.values(), self.calibration[: len(FEATURES)]], axis=0)
        unweighed = (feature for feature, used in zip(FEATURES, weighed, strict=True) if not used)
        return {feature.name for feature in unweighed if feature.name in V1_NAMES}

    def confidence(self, ranking: Ranking) -> Floats:
        """The probability that each mention's first candidate is right; NaN without a fit."""
        if self.fit is None:
            return np.full(len(ranking.sizes), np.nan)
        unmatched = np.zeros(len(ranking.sizes))
        if self.fit.no_match:
            unmatched[:] = [self.fit.no_match.get(key, 0) for key in no_match_keys(ranking)]
        matrix = signals(ranking, unmatched)
        logits = matrix @ self.calibration + ranking.settled * (matrix @ self.settled_adjustment)
        return np.where(ranking.sizes > 0, ((1 + np.tanh(logits / 2)) / 2).round(4), 0.0)
