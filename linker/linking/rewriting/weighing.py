"""Choosing between what a mention was linked to and what its rewrite was."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, zip_longest

import numpy as np

from linker.types import Candidate, Floats, Result

CANDIDATES_WEIGHED = 5
_DOUBTFUL_BELOW = 0.8
_ACRONYM = re.compile(r"\b[A-ZА-ЯЁ]{2,5}\b")

WEIGHTS = np.array(
    [
        [-1.79, 0.91, -0.05, -0.09, 0.86, 0.02, 0.97],
        [-1.9, 0.04, 0.68, -0.03, 0.83, 0.3, 0.42],
        [-0.17, 0.33, 0.63, 0.5, 0.11, -0.08, -0.08],
    ]
)
"""A row of weights of `signals` for each outcome: the mention's concept is right; the rewrite's is
right; the two agree and are right. benchmarks/rewrites.py learns them."""


def is_doubtful(result: Result) -> bool:
    """Whether to try a rewrite: the result is unsure, and is either no match or of an acronym."""
    if result.corrected or not result.candidates:
        return False
    is_open = result.candidates[0].match == "search" or bool(_ACRONYM.search(result.text))
    return is_open and (result.confidence or 0) < _DOUBTFUL_BELOW


def signals(original: Result, rewritten: Result) -> list[float]:
    """Both results have candidates."""
    first, other = original.candidates[0], rewritten.candidates[0]
    return [
        1.0,
        _log_odds(original.confidence),
        _log_odds(rewritten.confidence),
        first.match != "search",
        other.match != "search",
        any(candidate.cui == other.cui for candidate in original.candidates[:CANDIDATES_WEIGHED]),
        any(candidate.cui == first.cui for candidate in rewritten.candidates[:CANDIDATES_WEIGHED]),
    ]


def weighed(original: Result, rewritten: Result, weights: Floats = WEIGHTS) -> Result:
    """The likelier concept comes first, and then the candidates of the two in turns."""
    if not (original.candidates and rewritten.candidates):
        return original
    odds = np.exp(weights @ signals(original, rewritten))
    direct = original.candidates
    indirect = [_through_rewrite(candidate, direct) for candidate in rewritten.candidates]
    if direct[0].cui == indirect[0].cui:
        is_taken, confidence = True, odds[2] / (1 + odds[2])
    else:
        is_taken, confidence = bool(odds[1] > odds[0]), odds[:2].max() / (1 + odds[:2].sum())
    merged: dict[str, Candidate] = {}
    for candidate in chain(*zip_longest(*((indirect, direct) if is_taken else (direct, indirect)))):
        if candidate:
            merged.setdefault(candidate.cui, candidate)
    scores = sorted((candidate.score for candidate in merged.values()), reverse=True)
    return replace(
        original,
        candidates=tuple(replace(c, score=s) for c, s in zip(merged.values(), scores, strict=True)),
        confidence=round(float(confidence), 4),
        abstained=False,
        rewrite=rewritten.text if is_taken else None,
    )


def _through_rewrite(candidate: Candidate, direct: Sequence[Candidate]) -> Candidate:
    """A concept that the mention itself matches stays a match."""
    same = next((other for other in direct if other.cui == candidate.cui), None)
    found_by = [*(same.found_by if same else ()), "rewrite"]
    if same and same.match != "search":
        return replace(same, found_by=found_by)
    return replace(candidate, match="search", found_by=found_by)


def _log_odds(confidence: float | None) -> float:
    within = min(max(confidence or 0.0, 0.01), 0.99)
    return float(np.log(within / (1 - within)))
