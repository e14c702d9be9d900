"""What a text says of mentions that the caller has found in it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from linker.linking.documents import Text
from linker.text.assertion.cues import Cues, built_in_cues
from linker.text.assertion.reading import Reading
from linker.text.spans import parse_spans
from linker.types import Mention, Result

_DRUG_TYPES = frozenset({"T121", "T125", "T127", "T129", "T195", "T200"})
"""Pharmacologic substances, hormones, vitamins, vaccines, antibiotics and clinical drugs."""


def reading_of(text: Text, cues: Cues | None = None) -> Reading:
    return Reading(text.content, text.sentences, cues or built_in_cues())


def asserted(reading: Reading, start: int, end: int, result: Result) -> dict[str, Any]:
    """The fields of an `Assertion`. A chemical that is known to be no drug is never `taken`."""
    first = next(iter(result.candidates), None)
    fields = reading.of(start, end, result.type or (first.type if first else None))._asdict()
    is_drug = not (first and first.semantic_types) or not _DRUG_TYPES.isdisjoint(
        first.semantic_types
    )
    if fields["drug_status"] == "taken" and not (is_drug or fields["dosing"] or fields["cues"]):
        fields["drug_status"] = None
    return fields


def with_assertions(
    mentions: Sequence[Mention], results: Sequence[Result], cues: Cues | None
) -> list[Result]:
    """Only a mention whose spans lie within its context gets an assertion."""

    @cache
    def parsed(context: str) -> tuple[Text, Reading]:
        return (text := Text.of(context)), reading_of(text, cues)

    def with_assertion(mention: Mention, result: Result) -> Result:
        if not (mention.context and mention.spans):
            return result
        starts, ends = zip(*parse_spans(mention.spans), strict=True)
        if max(ends) > len(mention.context):
            return result
        (text, reading), offsets = parsed(mention.context), (min(starts), max(ends))
        start, end = text.view.plain(*offsets) if text.view else offsets
        return replace(result, **asserted(reading, start, end, result))

    return list(map(with_assertion, mentions, results))
