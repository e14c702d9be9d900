"""A text as words, and the runs of them that could be mentions."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from linker.index import Hashes
from linker.text import FUNCTION_WORDS, WORD, plain_word, word_hash
from linker.types import Flags, Ints

MOST_WORDS = 8
_INSIDE_A_NAME = re.compile(r"[^\S\n]{0,3}(?:\n[^\S\n]{0,20})?|[-‐‑–'’/.,+]|['’] |-\r?\n")
_EDGE_WORDS = FUNCTION_WORDS | {"s", "с", "не", "без", "no", "not", "with", "without"}


class Span(NamedTuple):
    """Offsets in code points."""

    start: int
    end: int
    group: str


@dataclass(frozen=True)
class Words:
    text: str

    @cached_property
    def _bounds(self) -> Ints:
        found = [word.span() for word in WORD.finditer(self.text)]
        return np.array(found, np.int64).reshape(-1, 2)

    @cached_property
    def starts(self) -> list[int]:
        return list(self._bounds[:, 0].tolist())

    @cached_property
    def ends(self) -> list[int]:
        return list(self._bounds[:, 1].tolist())

    @cached_property
    def written(self) -> list[str]:
        return [self.text[start:end] for start, end in zip(self.starts, self.ends, strict=True)]

    @cached_property
    def gaps(self) -> list[str]:
        """What stands before each word, and after the last."""
        edges = zip([0, *self.ends], [*self.starts, len(self.text)], strict=True)
        return [self.text[start:end] for start, end in edges]

    @cached_property
    def breaks(self) -> Flags:
        """For each gap between words, whether a mention may not cross it."""
        flags = np.array([not _INSIDE_A_NAME.fullmatch(gap) for gap in self.gaps])
        flags[[0, -1]] = True
        return flags

    @cached_property
    def hashes(self) -> Hashes:
        return np.fromiter(map(word_hash, self.written), np.uint32)

    @cached_property
    def is_function_word(self) -> Flags:
        """A word in capitals never counts: `ALL` is a name, and `A` ends `vitamin A`."""
        flags = (plain_word(word) in _EDGE_WORDS and not word.isupper() for word in self.written)
        return np.fromiter(flags, bool)

    @cached_property
    def runs(self) -> tuple[Ints, Ints]:
        """The first and the last word of each run, ordered by both."""
        first = np.repeat(np.flatnonzero(~self.is_function_word), MOST_WORDS)
        last = first + np.resize(np.arange(MOST_WORDS), len(first))
        stretch = np.append(np.cumsum(self.breaks), [-1] * MOST_WORDS)
        unbroken = stretch[first] == stretch[last]
        first, last = first[unbroken], last[unbroken]
        return first[~self.is_function_word[last]], last[~self.is_function_word[last]]

    @cached_property
    def run_hashes(self) -> Hashes:
        sums = np.append(np.uint32(0), np.cumsum(self.hashes, dtype=np.uint32))
        hashes: Hashes = sums[self.runs[1] + 1] - sums[self.runs[0]]
        return hashes

    def offsets(self, run: int) -> tuple[int, int]:
        return self.starts[self.runs[0][run]], self.ends[self.runs[1][run]]

    def of_run(self, run: int) -> str:
        return self.text[slice(*self.offsets(run))]


def places(table: Hashes, hashes: Hashes) -> Ints:
    """The place of each hash in a sorted table, or -1."""
    if not len(table):
        return np.full(len(hashes), -1)
    nearest = np.searchsorted(table, hashes).clip(max=len(table) - 1)
    return np.where(table[nearest] == hashes, nearest, -1)
