"""The user's corrections decide what is a mention too."""

from collections.abc import Iterable

import numpy as np

from linker.corrections.choices import followed
from linker.corrections.matching import Corrections
from linker.detection.ordinary import is_acronym
from linker.detection.words import Words, places
from linker.document import Span
from linker.index.release import Release
from linker.text.abbreviations import short_key


def with_corrections(
    words: Words, spans: Iterable[Span], corrections: Corrections, release: Release
) -> list[Span]:
    """Adds each corrected term of the text, and drops those that were corrected to no concept."""
    found = {span[:2]: span for span in spans}
    likely = np.flatnonzero(
        places(corrections.phrase_hashes, words.hashes_of(*words.stretches)) >= 0
    )
    for first, last in zip(*(ends[likely].tolist() for ends in words.stretches), strict=True):
        for start, end, phrase in words.extents(first, last):
            own = corrections.find(phrase, None)
            if (
                own
                and own.cui
                and not (is_acronym(own.text) and short_key(phrase) != short_key(own.text))
            ):
                for concept in [*followed(release, own.choices).values()][:1]:
                    found[start, end] = Span(start, end, own.type or concept.group, phrase)
                break
    decisions = (
        corrections.find(span.phrase or words.text[span.start : span.end], span.group)
        for span in found.values()
    )
    return [span for span, own in zip(found.values(), decisions, strict=True) if not own or own.cui]
