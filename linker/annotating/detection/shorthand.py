"""Clinical shorthand. Its section and the words near it choose among its senses."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache

from linker.annotating.detection.dictionary import Dictionary
from linker.annotating.detection.ordinary import is_ordinary
from linker.annotating.detection.small_words import is_misread
from linker.annotating.detection.words import SplitText
from linker.linking.documents import Span
from linker.text.abbreviations import short_key
from linker.text.assertion.cues import Sense
from linker.text.assertion.reading import Reading

_NEAR = 4


def with_shorthand(
    words: SplitText,
    spans: Iterable[Span],
    senses: Mapping[str, Sequence[Sense]],
    reading: Reading,
    dictionary: Dictionary,
) -> list[Span]:
    """A user's alias keeps its meaning, and so does shorthand whose names the index lacks."""
    by_offsets = {span[:2]: span for span in spans}
    meant = dict(_meanings(words, senses, reading))
    known = dictionary.supports(
        n for at, names in meant.items() for n in (words.written[at], *names)
    )
    for at, names in meant.items():
        offsets = words.starts[at], words.ends[at]
        if any(support.is_alias for support in known[words.written[at]]):
            continue
        if name := next((name for name in names if known[name]), None):
            by_offsets[offsets] = Span(*offsets, max(known[name]).group, name)
        elif not names:
            by_offsets.pop(offsets, None)
    return list(by_offsets.values())


def _meanings(
    words: SplitText, senses: Mapping[str, Sequence[Sense]], reading: Reading
) -> Iterator[tuple[int, list[str]]]:
    for at, word in enumerate(words.written):
        if word not in senses or short_key(word) in words.definitions or is_misread(words, at, at):
            continue
        if word.isupper() and words.is_among_capitals(at) and is_ordinary(word, True, True):
            continue
        near, section = words.around(at, _NEAR), reading.section_name_at(words.starts[at])
        for sense in senses[word]:
            is_near = bool(sense.near) and any(map(_pattern(sense.near).fullmatch, near))
            if is_near or section in sense.sections or not (sense.near or sense.sections):
                yield at, list(filter(None, sense.means.split("|")))
                break


@cache
def _pattern(words: str) -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, words.split())).replace(r"\*", r"\w*"), re.IGNORECASE)
