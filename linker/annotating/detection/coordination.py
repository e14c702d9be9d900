"""Mentions that share words with a neighbour: `neck and back pain`, `рак желудка и кишечника`."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from linker.annotating.detection.words import SplitText
from linker.linking.documents import Span
from linker.text.stored.phrases import plain_word

_CONJUNCTIONS = frozenset({"and", "or", "и", "или"})
_LONGEST_CONJUNCT = 2
_MOST_CONJUNCTS = 4


class Conjunct(NamedTuple):
    """Words that may stand for a whole name of their neighbour's group, with the names to try."""

    start: int
    end: int
    group: str
    phrases: list[str]


def conjuncts(words: SplitText, spans: Sequence[Span]) -> Iterator[Conjunct]:
    """The longer conjuncts come first. One that is already a mention of the group is left alone."""
    joins = [at for at, word in enumerate(words.written) if plain_word(word) in _CONJUNCTIONS]
    if not joins:
        return
    starting, ending = dict[int, list[Span]](), dict[int, list[Span]]()
    for span in spans:
        starting.setdefault(span.start, []).append(span)
        ending.setdefault(span.end, []).append(span)
    for at in (at for at in joins if not (words.breaks[at] or words.breaks[at + 1])):
        for span in starting.get(words.starts[at + 1], ()):
            yield from _before(words, at, span, ending)
        for span in ending.get(words.ends[at - 1], ()):
            yield from _after(words, at, span, starting)


def _before(
    words: SplitText, join: int, span: Span, ending: dict[int, list[Span]]
) -> Iterator[Conjunct]:
    tails = [words.text[words.starts[at] : span.end] for at in words.within(span)[1:]]
    for last in range(join - 1, max(join - 1 - _MOST_CONJUNCTS, -1), -1) if tails else ():
        if any(other.group == span.group for other in ending.get(words.ends[last], ())):
            return
        for first in range(max(last + 1 - _LONGEST_CONJUNCT, 0), last + 1):
            if not (words.breaks[first + 1 : last + 1].any() or words.is_function_word[first]):
                conjunct = words.phrase(first, last)
                phrases = [f"{conjunct} {tail}" for tail in tails]
                yield Conjunct(words.starts[first], words.ends[last], span.group, phrases)
        if words.gaps[last] != ", ":
            return


def _after(
    words: SplitText, join: int, span: Span, starting: dict[int, list[Span]]
) -> Iterator[Conjunct]:
    heads = [words.text[span.start : words.ends[at]] for at in words.within(span)[-2::-1]]
    first = join + 1
    if any(other.group == span.group for other in starting.get(words.starts[first], ())):
        return
    for last in range(min(first + _LONGEST_CONJUNCT, len(words.written)) - 1, first - 1, -1):
        conjunct = words.phrase(first, last)
        # In English only a label follows its head, as in `hepatitis B and C`.
        may_follow = not conjunct.isascii() or (len(conjunct) <= 3 and not conjunct.islower())
        if may_follow and not (
            words.breaks[first + 1 : last + 1].any() or words.is_function_word[last]
        ):
            phrases = [f"{head} {conjunct}" for head in heads]
            yield Conjunct(words.starts[first], words.ends[last], span.group, phrases)
