"""Mentions that are abbreviations, and what their own text tells of them."""

from collections.abc import Iterable, Mapping, Sequence

from linker.annotating.detection.dictionary import Match
from linker.annotating.detection.words import SplitText
from linker.linking.documents import Span
from linker.text.abbreviations import initials, short_key
from linker.text.acronyms import is_plain_acronym
from linker.text.stored.phrases import phrase_hash

_LONGEST_SHORT_FORM = 13
_WELL_ATTESTED = 5
"""The fewest annotated documents for an acronym to count as known."""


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


def with_guessed(
    spans: Sequence[Span], matches: Sequence[Match], defined: Mapping[str, str]
) -> list[Span]:
    """An acronym that the sources hardly know stands for the one mention that has its initials."""
    doubtful = {
        match.phrase
        for match in matches
        if is_plain_acronym(match.phrase)
        and short_key(match.phrase) not in defined
        and not any(s.listed or s.documents >= _WELL_ATTESTED for s in match.supports)
    }
    long_forms: dict[str, dict[int, Span]] = {}
    for span in spans if doubtful else ():
        if (short := initials(span.phrase)) in doubtful:
            long_forms.setdefault(short, {}).setdefault(phrase_hash(span.phrase), span)
    sole = {short: min(forms.values()) for short, forms in long_forms.items() if len(forms) == 1}
    return [Span(*s[:2], *sole[s.phrase][2:]) if s.phrase in sole else s for s in spans]
