"""The mentions of a text: by the release's tagger where it has one, and by its names otherwise."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from linker.detection.dictionary import Dictionary, names_in
from linker.detection.tagger import Tagger
from linker.detection.words import Span, Words
from linker.document import Text
from linker.index import Release
from linker.terminology import GROUP_TITLES
from linker.text import short_key

_LONGEST_SHORT_FORM = 13


class Detector:
    def __init__(self, release: Release) -> None:
        self._dictionary = Dictionary(release)
        stored = release.tagger()
        self._tagger = Tagger(release, stored) if stored else None

    def find(self, texts: Sequence[Text], groups: Collection[str] = ()) -> list[list[Span]]:
        """Each text's mentions, nested ones included, in order. Outer ones come first."""
        wanted, split = set(groups or GROUP_TITLES), [Words(text.content) for text in texts]
        matches = self._dictionary.matches(split)
        taught = self._tagger.groups if self._tagger else []
        tagged = self._tagger.tag(split, matches) if self._tagger else ([] for _ in split)
        found = []
        for text, words, own, learned in zip(texts, split, matches, tagged, strict=True):
            spans = {span[:2]: span for span in (*names_in(words, own, wanted, taught), *learned)}
            every = _with_abbreviations(words, text.definitions, spans.values())
            kept = (span for span in every if span.group in wanted)
            found.append(sorted(kept, key=lambda span: (span.start, -span.end)))
        return found


def longest_only(spans: Sequence[Span]) -> list[Span]:
    """Of mentions that overlap, the longest."""
    taken, kept = bytearray(max((span.end for span in spans), default=0)), []
    for span in sorted(spans, key=lambda span: span.start - span.end):
        if not any(taken[span.start : span.end]):
            taken[span.start : span.end] = b"\1" * (span.end - span.start)
            kept.append(span)
    return sorted(kept)


def _with_abbreviations(words: Words, defined: Mapping[str, str], spans: Iterable[Span]) -> list[Span]:
    """What the text defines is a mention only if its long form is, or ends in, one."""
    text, spans = words.text, list(spans)
    if not defined:
        return spans
    named = {" ".join(text[span.start : span.end].lower().split()): span.group for span in spans}
    types = {}
    for short, long in defined.items():
        parts = long.lower().split()
        # A Russian phrase may start with its head, and an English one ends with it.
        ends = [parts[at:] for at in range(len(parts))]
        starts = [] if long.isascii() else [parts[:at] for at in range(len(parts) - 1, 0, -1)]
        types[short] = next(filter(None, (named.get(" ".join(p)) for p in (*ends, *starts))), None)
    found = [span for span in spans if short_key(text[span.start : span.end]) not in types]
    for first, (start, word) in enumerate(zip(words.starts, words.written, strict=True)):
        for end in words.ends[first : first + 3] if len(word) <= _LONGEST_SHORT_FORM else ():
            short = text[start:end]
            if (
                len(short) <= _LONGEST_SHORT_FORM
                and not short.islower()
                and (group := types.get(short_key(short)))
            ):
                found.append(Span(start, end, group))
    return found
