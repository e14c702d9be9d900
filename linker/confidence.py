"""The probability that a first candidate is right, and the rules for abstaining."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import log, log1p, tanh

import numpy as np

from linker.documents import fingerprint
from linker.errors import InputError
from linker.rank import FEATURES, Ranking, softmax, weight_vector
from linker.reading import Reading
from linker.store.manifest import Fit, Manifest
from linker.types import Floats, Mode, Result

FIT_VERSION = 1
"""Fits name their features, so a feature's meaning may change only with this number."""

SIGNALS = (
    *FEATURES,
    "bias",
    "share",
    "log_share",
    "margin",
    "words",
    "acronym",
    "russian",
    "spelt_out",
    "no_match",
)


def no_match_key(group: str, norm: str) -> str:
    return fingerprint(f"{group} {norm}")


def signals(reading: Reading, ranking: Ranking, no_match_documents: int) -> Floats:
    """The first candidate's features, how clearly it won, and what kind of mention this is."""
    share = float(softmax(ranking.scores)[0])
    margin = ranking.scores[0] - ranking.scores[1] if len(ranking.scores) > 1 else np.inf
    about = [
        1.0,
        share,
        log(share),
        min(margin, 8.0) / 4,
        log1p(reading.meaning.norm.count(" ")),
        reading.text.isupper(),
        reading.lang == "RUS",
        reading.long_form is not None,
        log1p(no_match_documents),
    ]
    return np.concatenate([ranking.features[0], about])


def confidence(fit: Fit, reading: Reading, ranking: Ranking) -> float:
    if not ranking.hits:
        return 0.0
    unmatched = fit.no_match.get(no_match_key(ranking.hits[0].group, reading.query.norm), 0)
    logit = signals(reading, ranking, unmatched) @ weight_vector(fit.calibration, SIGNALS)
    return round((1 + tanh(logit / 2)) / 2, 4)


@dataclass(frozen=True)
class Abstention:
    min_confidence: float | None = None
    max_entropy: float | None = None
    entropy_percentile: float | None = None

    def __post_init__(self) -> None:
        for name, most in (
            ("min_confidence", 1),
            ("max_entropy", np.inf),
            ("entropy_percentile", 100),
        ):
            if (value := getattr(self, name)) is not None and not 0 <= value <= most:
                raise InputError(f"{name} is {value}; give a number from 0 to {most}")

    def check(self, manifest: Manifest, mode: Mode) -> None:
        if self.min_confidence is not None and (manifest.fit is None or mode == "paper"):
            raise InputError(
                "a minimum confidence needs mode best and a release with a fit; "
                "run `loader fit`, or set a maximum entropy instead"
            )

    def apply(self, results: Sequence[Result]) -> list[Result]:
        """The percentile is taken, as published, over the batch's distinct normalised mentions."""
        limit = np.inf if self.max_entropy is None else self.max_entropy
        if self.entropy_percentile is not None:
            distinct = {(r.norm, r.type): r.entropy for r in results if r.entropy is not None}
            if distinct:
                limit = min(limit, np.percentile(list(distinct.values()), self.entropy_percentile))
        return [
            replace(result, abstained=True)
            if (result.entropy or 0.0) > limit
            or (result.confidence or 0.0) < (self.min_confidence or 0.0)
            else result
            for result in results
        ]
