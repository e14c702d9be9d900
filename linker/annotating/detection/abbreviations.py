"""Mentions that are abbreviations, and what their own text tells of them."""

from collections.abc import Iterable, Mapping

from linker.annotating.detection.words import SplitText
from linker.linking.documents import Span
from linker.text.abbreviations import short_key

_LONGEST_SHORT_FORM = 13


def with_defined(words: SplitText, defined: Mapping[str, str], spans: Iterable[Span]) -> list[Span]:
    """A defined short form is a mention only if its long form, or the head of that, is one."""
    text, spans = words.text, list(spans)
    if not defined:
        return spans
    group_of = {" ".join(text[span.start : span.end].lower().split()): span.group for span in spans}
    defined_groups = {}
    for short, long in defined.items():
        parts = long.lower().split()
        # A Russian phrase may start with its head, and an English one ends with it.
        ends = [parts[at:] for at in range(len(parts))]
        starts = [] if long.isascii() else [parts[:at] for at in range(len(parts) - 1, 0, -1)]
        defined_groups[short] = next(
            filter(None, (group_of.get(" ".join(p)) for p in (*ends, *starts))), None
        )
    kept = [span for span in spans if short_key(text[span.start : span.end]) not in defined_groups]
    for first, (start, word) in enumerate(zip(words.starts, words.written, strict=True)):
        for end in words.ends[first : first + 3] if len(word) <= _LONGEST_SHORT_FORM else ():
            short = text[start:end]
            if (
                len(short) <= _LONGEST_SHORT_FORM
                and not short.islower()
                and (group := defined_groups.get(short_key(short)))
            ):
                kept.append(Span(start, end, group))
    return kept
