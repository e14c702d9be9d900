"""What a text says of mentions that the caller has found in it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from linker.annotating.assertion.cues import Cues, built_in_cues
from linker.annotating.assertion.reading import Reading
from linker.linking.documents import Text
from linker.text.spans import parse_spans
from linker.types import Mention, Result


def reading_of(text: Text, cues: Cues | None = None) -> Reading:
    return Reading(text.content, text.sentences, cues or built_in_cues())


def with_assertions(
    mentions: Sequence[Mention], results: Sequence[Result], cues: Cues | None
) -> list[Result]:
    """Only a mention whose spans lie within its context gets an assertion."""

    @cache
    def reading(context: str) -> Reading:
        return reading_of(Text(context), cues)

    def asserted(mention: Mention, result: Result) -> Result:
        if not (mention.context and mention.spans):
            return result
        starts, ends = zip(*parse_spans(mention.spans), strict=True)
        if max(ends) > len(mention.context):
            return result
        assertion = reading(mention.context).of(min(starts), max(ends), result.type)
        return replace(result, **assertion._asdict())

    return list(map(asserted, mentions, results))
