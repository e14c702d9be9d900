"""Scoring the finding of mentions end to end."""

from collections.abc import Callable, Sequence, Set

from linker.tables.reading.mentions import Gold
from linker.text.spans import parse_spans
from linker.types import Result

_TEXTS_AT_ONCE = 64


def score_detection(
    gold: Sequence[Gold], groups: Set[str], annotate: Callable[[Sequence[str]], list[list[Result]]]
) -> dict[str, dict[str, float]]:
    """Spans must be exact. `concept` leaves out CUILESS gold and the mentions abstained on."""
    marked = [(g.mention.context or "", parse_spans(g.mention.spans or ""), g) for g in gold]
    texts = list(dict.fromkeys(text for text, _, _ in marked))
    marked = [row for row in marked if row[2].mention.type in groups]
    detected = [
        (text, parse_spans(result.spans or ""), result)
        for start in range(0, len(texts), _TEXTS_AT_ONCE)
        for part in [texts[start : start + _TEXTS_AT_ONCE]]
        for text, results in zip(part, annotate(part), strict=True)
        for result in results
    ]
    return {
        "type": _scores(
            {(text, spans, g.mention.type) for text, spans, g in marked},
            {(text, spans, r.type) for text, spans, r in detected},
        ),
        "concept": _scores(
            {(text, spans, g.cui) for text, spans, g in marked if g.cui},
            {(text, spans, r.candidates[0].cui) for text, spans, r in detected if not r.abstained},
        ),
    }


def _scores(gold: Set[object], detected: Set[object]) -> dict[str, float]:
    right = len(gold & detected)
    return {
        "gold": len(gold),
        "found": len(detected),
        "precision": round(right / max(len(detected), 1), 4),
        "recall": round(right / max(len(gold), 1), 4),
        "f1": round(2 * right / max(len(gold) + len(detected), 1), 4),
    }
