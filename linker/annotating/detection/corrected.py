"""The user's corrections decide what is a mention too."""

from collections.abc import Iterable

import numpy as np

from linker.annotating.detection.words import SplitText, positions_in
from linker.corrections.choices import followed
from linker.corrections.matching import Corrections
from linker.index.release import Release
from linker.linking.documents import Span
from linker.text.abbreviations import short_key
from linker.text.acronyms import is_plain_acronym


def with_corrections(
    words: SplitText, spans: Iterable[Span], corrections: Corrections, release: Release
) -> list[Span]:
    """Adds each corrected term of the text, and drops those that were corrected to no concept."""

    def is_defined(phrase: str) -> bool:
        """The note's own definition of an abbreviation outranks a correction."""
        return short_key(phrase) in words.definitions

    by_offsets = {span[:2]: span for span in spans}
    likely = np.flatnonzero(
        positions_in(corrections.phrase_hashes, words.hashes_of(*words.stretches)) >= 0
    )
    for first, last in zip(*(ends[likely].tolist() for ends in words.stretches), strict=True):
        for start, end, phrase in words.extents(first, last):
            correction = corrections.find(phrase, None)
            is_misread = correction and _misreads_acronym(correction.text, phrase)
            if correction and correction.cui and not (is_misread or is_defined(phrase)):
                if concept := next(iter(followed(release, correction.choices).values()), None):
                    group = correction.type or concept.group
                    by_offsets[start, end] = Span(start, end, group, phrase)
                break

    def has_no_concept(span: Span) -> bool:
        written = words.text[span.start : span.end]
        phrases = () if is_defined(written) else {span.phrase or written, written}
        return any((c := corrections.find(phrase, span.group)) and not c.cui for phrase in phrases)

    return [span for span in by_offsets.values() if not has_no_concept(span)]


def _misreads_acronym(term: str, phrase: str) -> bool:
    """Whether the corrected term is an acronym, which the phrase does not write in the same way."""
    return is_plain_acronym(term) and short_key(phrase) != short_key(term)
