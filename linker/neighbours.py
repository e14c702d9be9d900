"""What the other mentions of a document say about each candidate."""

from collections.abc import Sequence

import numpy as np

from linker.evidence import Evidence
from linker.reading import Reading
from linker.types import Floats

FEATURES = ("in_document", "is_inner_concept", "is_outer_concept")


def features(
    readings: Sequence[Reading], evidence: Sequence[Evidence], beliefs: Sequence[Floats]
) -> list[Floats]:
    """Rows to go beside each mention's own. `beliefs` come from ranking each mention alone.

    A concept that the document names in other words is likelier. A mention nested in another
    (`ischemic` in `ischemic heart disease`) seldom shares its concept.
    """
    firsts = [
        (own.hits[int(belief.argmax())].entry.cui, float(belief.max())) if own.hits else ("", 0.0)
        for own, belief in zip(evidence, beliefs, strict=True)
    ]
    meanings = [reading.meaning.norm for reading in readings]
    named: dict[str, dict[str, float]] = {}
    for meaning, (cui, belief) in zip(meanings, firsts, strict=True):
        named.setdefault(cui, {})[meaning] = belief

    rows = [np.zeros((len(own.hits), len(FEATURES))) for own in evidence]
    places = [{hit.entry.cui: i for i, hit in enumerate(own.hits)} for own in evidence]
    for own, place, meaning in zip(rows, places, meanings, strict=True):
        for cui in place.keys() & named.keys():
            own[place[cui], 0] = max((b for m, b in named[cui].items() if m != meaning), default=0)
    for inner, outer in _nested(readings):
        for column, me, other in ((1, outer, inner), (2, inner, outer)):
            cui, belief = firsts[other]
            if (row := places[me].get(cui)) is not None:
                rows[me][row, column] = max(rows[me][row, column], belief)
    return rows


def _nested(readings: Sequence[Reading]) -> list[tuple[int, int]]:
    """Pairs of an inner and an outer mention. The gap of a discontinuous one is not inside it."""
    extents = sorted(
        (min(reading.spans)[0], -max(end for _, end in reading.spans), position)
        for position, reading in enumerate(readings)
        if reading.spans
    )
    pairs = []
    open_mentions: list[tuple[int, int]] = []
    for start, negative_end, position in extents:
        open_mentions = [(end, other) for end, other in open_mentions if end > start]
        for _, other in open_mentions:
            pairs += [
                p
                for p in ((position, other), (other, position))
                if _inside(*(readings[i] for i in p))
            ]
        open_mentions.append((-negative_end, position))
    return pairs


def _inside(inner: Reading, outer: Reading) -> bool:
    return inner.spans != outer.spans and all(
        any(left <= start and end <= right for left, right in outer.spans)
        for start, end in inner.spans
    )
