"""A text as words, and the runs of them that could be mentions."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from linker.index.gazetteer import Hashes
from linker.index.runs import Runs
from linker.linking.documents import Span, Text
from linker.text.shortenings import written_out
from linker.text.splitters import HYPHEN_AT_LINE_END, WORD_OF_NOTE
from linker.text.stored.function_words import FUNCTION_WORDS
from linker.text.stored.phrases import phrase_hash, plain_word, word_hash
from linker.types import Flags, Ints

MOST_WORDS = 8
_MOST_WORDS_IN_A_NAME = 24
_INSIDE_A_RUN = re.compile(r"[^\S\n]*+\n?[^\S\n]*+| ?¶ ?|[-‐‑–'’/.,+]|['’] |-\r?\n")
_NO_NAME_CROSSES = re.compile(r"[;!?]|: ")
_SIGNS_BEFORE = re.compile(r"[-(\[{+±,)«]{1,6}$")
_SIGNS_AFTER = re.compile(r"['’]s\b|\.?[-)\]}+'%»]{1,4}")
_EDGE_WORDS = FUNCTION_WORDS | {"s", "с", "не", "без", "no", "not", "with", "without"}


class SplitText:
    """A word that is broken at a line's end is one word, and so is a shortening such as `ш/м`."""

    def __init__(self, text: Text) -> None:
        self.text, self.definitions = text.content, text.definitions
        spans = [word.span() for word in WORD_OF_NOTE.finditer(self.text)]
        self.starts, self.ends = [start for start, _ in spans], [end for _, end in spans]
        starts = [sentence.start for sentence in text.sentences]
        self._sentence = np.searchsorted(starts, self.starts, side="right")

    @cached_property
    def written(self) -> list[str]:
        return [
            word if (word := self.text[start:end]).isalnum() else self._in_full(start, end)
            for start, end in zip(self.starts, self.ends, strict=True)
        ]

    @cached_property
    def gaps(self) -> list[str]:
        """What stands before each word, and after the last."""
        edges = zip([0, *self.ends], [*self.starts, len(self.text)], strict=True)
        return [self.text[start:end] for start, end in edges]

    @cached_property
    def breaks(self) -> Flags:
        """For each gap between words, whether a run may not cross it."""
        return self._with_sentences(
            [gap != " " and not _INSIDE_A_RUN.fullmatch(gap) for gap in self.gaps]
        )

    @cached_property
    def hashes(self) -> Hashes:
        return np.fromiter(
            (phrase_hash(w) if " " in w else word_hash(w) for w in self.written), np.uint32
        )

    @cached_property
    def is_function_word(self) -> Flags:
        """A word in capitals never counts: `ALL` is a name, and `A` ends `vitamin A`."""
        flags = (plain_word(word) in _EDGE_WORDS and not word.isupper() for word in self.written)
        return np.fromiter(flags, bool)

    @cached_property
    def runs(self) -> tuple[Ints, Ints]:
        """The first and the last word of each run, ordered by both, for the tagger."""
        return self._between(self.breaks, self.is_function_word, MOST_WORDS)

    @cached_property
    def stretches(self) -> tuple[Ints, Ints]:
        """Like `runs`, for the dictionary: a name may be longer, and have commas and brackets."""
        breaks = self._with_sentences(
            [gap != " " and bool(_NO_NAME_CROSSES.search(gap)) for gap in self.gaps]
        )
        return self._between(breaks, self.hashes == 0, _MOST_WORDS_IN_A_NAME)

    @cached_property
    def run_hashes(self) -> Hashes:
        return self.hashes_of(*self.runs)

    def hashes_of(self, first: Ints, last: Ints) -> Hashes:
        sums = np.append(np.uint32(0), np.cumsum(self.hashes, dtype=np.uint32))
        hashes: Hashes = sums[last + 1] - sums[first]
        return hashes

    def offsets(self, run: int) -> tuple[int, int]:
        return self.starts[self.runs[0][run]], self.ends[self.runs[1][run]]

    def phrase(self, first: int, last: int) -> str:
        return written_out(_mended(self.text[self.starts[first] : self.ends[last]]))

    def extents(self, first: int, last: int) -> Iterator[tuple[int, int, str]]:
        """The offsets and the text of some words, bare and then with the signs that touch them.

        Brackets must pair, so `asthma (allergic` is none.
        """
        start, end = self.starts[first], self.ends[last]
        before, after = _SIGNS_BEFORE.search(self.gaps[first]), _SIGNS_AFTER.match(self.text, end)
        if not (before or after) and first == last:
            yield start, end, self.written[first]
            return
        for left in range(len(before[0]) + 1 if before else 1):
            for right in range(len(after[0]) + 1 if after else 1):
                phrase = self.text[start - left : end + right]
                if all(phrase.count(a) == phrase.count(b) for a, b in ("()", "[]", "«»")):
                    yield start - left, end + right, written_out(_mended(phrase))

    def within(self, span: Span) -> range:
        return range(bisect_left(self.starts, span.start), bisect_left(self.starts, span.end))

    def around(self, at: int, reach: int) -> list[str]:
        """A word's neighbours in its sentence."""
        near = range(max(at - reach, 0), min(at + reach + 1, len(self.written)))
        return [
            self.written[n] for n in near if n != at and self._sentence[n] == self._sentence[at]
        ]

    def is_among_capitals(self, at: int) -> bool:
        """Whether a word's neighbours are words in capitals too, and no list of acronyms."""
        neighbours = [self.written[at], *self.around(at, 3)]
        capitals = [word for word in neighbours if word.isupper()]
        is_wordy = len(capitals) > 2 or any(len(word) > 5 for word in capitals)
        return is_wordy and len(capitals) > sum(word.islower() for word in neighbours)

    def _in_full(self, start: int, end: int) -> str:
        """The pattern of shortenings needs a following word, so append a dummy."""
        return written_out(f"{_mended(self.text[start:end])} слово").removesuffix(" слово")

    def _with_sentences(self, breaks: list[bool]) -> Flags:
        flags = np.array(breaks)
        flags[1:-1] |= np.diff(self._sentence) > 0
        flags[[0, -1]] = True
        return flags

    @staticmethod
    def _between(breaks: Flags, never_at_an_edge: Flags, most: int) -> tuple[Ints, Ints]:
        part = np.cumsum(breaks[:-1])
        starts = np.flatnonzero(~never_at_an_edge)
        runs = Runs((np.searchsorted(part, part[starts], side="right") - starts).clip(max=most))
        first = starts[runs.owner]
        last = first + runs.place
        return first[~never_at_an_edge[last]], last[~never_at_an_edge[last]]


def _mended(text: str) -> str:
    return HYPHEN_AT_LINE_END.sub("", text) if "\n" in text else text


def positions_in(table: Hashes, hashes: Hashes) -> Ints:
    """The place of each hash in a sorted table, or -1."""
    if not len(table):
        return np.full(len(hashes), -1)
    nearest = np.searchsorted(table, hashes).clip(max=len(table) - 1)
    return np.where(table[nearest] == hashes, nearest, -1)
