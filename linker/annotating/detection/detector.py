"""The mentions of a text: by the release's tagger where it has one, and by its names otherwise."""

from collections.abc import Collection, Container, Iterator, Sequence

from linker.annotating.detection.abbreviations import with_defined
from linker.annotating.detection.coordination import conjuncts
from linker.annotating.detection.corrected import with_corrections
from linker.annotating.detection.dictionary import Dictionary, Match
from linker.annotating.detection.guesses import findings_with_sites, unknown_drugs, with_adjectives
from linker.annotating.detection.ordinary import is_ordinary
from linker.annotating.detection.shorthand import with_shorthand
from linker.annotating.detection.small_words import is_misread
from linker.annotating.detection.tagger import Tagger
from linker.annotating.detection.words import SplitText
from linker.corrections.matching import Corrections
from linker.index.release import Release
from linker.linking.documents import Span, Text
from linker.terminology.umls import GROUP_TITLES
from linker.text.assertion.cues import Cues, built_in_cues
from linker.text.assertion.reading import Reading

_GUESSES = findings_with_sites, with_adjectives, unknown_drugs


class Detector:
    def __init__(self, release: Release, cues: Cues | None = None) -> None:
        self._release = release
        self._senses = (cues or built_in_cues()).shorthand
        self._dictionary = Dictionary(release)
        stored = release.tagger()
        self._tagger = Tagger(release, stored) if stored else None

    def find(
        self,
        texts: Sequence[Text],
        readings: Sequence[Reading],
        groups: Collection[str] = (),
        corrections: Corrections | None = None,
    ) -> list[list[Span]]:
        """Each text's mentions in order, the outer ones first. They may be of any group.

        A name of several groups is given one of the wanted `groups`.
        """
        wanted, split = set(groups or GROUP_TITLES), list(map(SplitText, texts))
        matches = self._dictionary.matches(split)
        tagger_groups = self._tagger.groups if self._tagger else []
        tagged = self._tagger.tag(split, matches) if self._tagger else ([] for _ in split)
        spans_by_text = []
        for words, reading, its_matches, its_tagged in zip(
            split, readings, matches, tagged, strict=True
        ):
            named = [s for s in _names(words, its_matches, wanted) if s.group not in tagger_groups]
            by_offsets = {span[:2]: span for span in (*named, *its_tagged)}
            by_offsets |= {s[:2]: s for s in self._sharing_words(words, [*by_offsets.values()])}
            spans = with_shorthand(
                words, by_offsets.values(), self._senses, reading, self._dictionary
            )
            spans = with_defined(words, words.definitions, spans)
            guesses = [span for guess in _GUESSES for span in guess(words, spans)]
            untagged = set(self._release.groups) - set(tagger_groups)
            spans = [
                *{
                    s[:2]: s for s in (*guesses, *spans) if not s.guess or s.group in untagged
                }.values()
            ]
            if corrections:
                spans = with_corrections(words, spans, corrections, self._release)
            spans_by_text.append(sorted(spans, key=lambda span: (span.start, -span.end)))
        return spans_by_text

    def _sharing_words(self, words: SplitText, spans: Sequence[Span]) -> Iterator[Span]:
        """A conjunct inside a name, as in `head and neck cancer`, is no mention of its own."""
        tried, taken = list(conjuncts(words, spans)), set[int]()
        known = self._dictionary.supports(
            phrase for conjunct in tried for phrase in conjunct.phrases
        )
        for start, end, group, phrases in tried:
            names = (p for p in phrases if any(support.group == group for support in known[p]))
            name = taken.isdisjoint((start, end)) and next(names, None)
            if name and not any(
                s.group == group and s.start <= start < end <= s.end for s in spans
            ):
                taken.update((start, end))
                yield Span(start, end, group, name)


def longest_only(spans: Sequence[Span]) -> list[Span]:
    """Where mentions overlap, keep only the longest."""
    taken, kept = bytearray(max((span.end for span in spans), default=0)), []
    for span in sorted(spans, key=lambda span: span.start - span.end):
        if not any(taken[span.start : span.end]):
            taken[span.start : span.end] = b"\1" * (span.end - span.start)
            kept.append(span)
    return sorted(kept)


def _names(words: SplitText, matches: Sequence[Match], wanted: Container[str]) -> Iterator[Span]:
    """Each match, unless it is an ordinary word, or joins two items of a list."""
    plain = [match for match in matches if ", " not in match.phrase]
    joined = {at for match in plain for at in range(match.first, match.last)}
    for match in {(match.first, match.last): match for match in reversed(matches)}.values():
        best = max(match.supports, key=lambda support: (support.group in wanted, support))
        if ", " in match.phrase and _cuts_an_item(words, match, joined):
            continue
        if is_misread(words, match.first, match.last):
            continue
        is_usual = any(support.is_usual for support in match.supports)
        among_capitals = match.phrase.isupper() and words.is_among_capitals(match.first)
        if not is_ordinary(match.phrase, is_usual, among_capitals):
            yield Span(match.start, match.end, best.group, match.phrase)


def _cuts_an_item(words: SplitText, match: Match, joined: Container[int]) -> bool:
    """`back pain, chest tightness` has no `pain, chest`.

    A `joined` word shares a name with the next one.
    """
    following = match.last + 1
    goes_on = not (words.breaks[following] or words.is_function_word[following])
    is_so_written = any(support.has_comma for support in match.supports)
    return match.first - 1 in joined or match.last in joined or (goes_on and not is_so_written)
