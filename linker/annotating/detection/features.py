"""The tagger's features of a run of words: from its words, their neighbours and gold counts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from linker.annotating.detection.dictionary import Support
from linker.annotating.detection.words import MOST_WORDS, SplitText, positions_in
from linker.index.gazetteer import Hashes
from linker.text.stored.phrases import plain_word, word_hash
from linker.text.stored.russian import grammar
from linker.text.stored.script import language
from linker.types import Floats, Ints, Vectors

_GRAMMEMES = ("NOUN", "ADJF", "PRTF", "VERB", "ADVB", "PREP", "CONJ", "nomn", "gent", "plur")
_SUFFIX = 5


@dataclass(frozen=True)
class Memory:
    """Counts by hash: of the gold documents that contain it, then of those with each mark."""

    hashes: Hashes
    counts: Vectors

    @classmethod
    def of(cls, hashes: Hashes, marks: Vectors) -> Self:
        """One document's counts. `marks` has a row for each occurrence of a hash."""
        summed = cls.summed([cls(hashes, np.column_stack([np.ones(len(marks)), marks]))])
        return cls(summed.hashes, summed.counts / summed.counts[:, :1])

    @classmethod
    def summed(cls, parts: Sequence["Memory"]) -> Self:
        hashes, rows = np.unique(np.concatenate([p.hashes for p in parts]), return_inverse=True)
        counts = np.zeros((len(hashes), parts[0].counts.shape[1]), np.float32)
        np.add.at(counts, rows, np.vstack([part.counts for part in parts]))
        return cls(hashes, counts)

    def look_up(self, hashes: Hashes) -> Vectors:
        rows = positions_in(self.hashes, hashes)
        counts = np.zeros((len(hashes), self.counts.shape[1]), np.float32)
        counts[rows >= 0] = self.counts[rows[rows >= 0]]
        return counts


def remembered(words: SplitText) -> dict[str, Hashes]:
    """A text's hashes to look up in each `Memory`."""
    suffixes = (word_hash(f"_{plain_word(word)[-_SUFFIX:]}") for word in words.written)
    return {
        "words": words.hashes,
        "suffixes": np.fromiter(suffixes, np.uint32),
        "runs": words.run_hashes,
    }


@dataclass(frozen=True)
class SpanFeatures:
    """`vectors` has a row for each word, and `counts` what each `Memory` has for the text."""

    words: SplitText
    vectors: Vectors
    matches: Mapping[int, list[Support]]
    counts: Mapping[str, Vectors]
    groups: Sequence[str]

    def of_runs(self, runs: Ints) -> Vectors:
        first, last = self.words.runs[0][runs] + 1, self.words.runs[1][runs] + 1
        tokens, sums = self._tokens, self._sums
        size = (last - first + 1).astype(np.float32)[:, None]
        counts = self.counts["runs"][runs]
        # A stored tagger has counts only for annotated runs, so training zeroes the others too.
        counts = counts * (counts[:, 1:].sum(axis=1, keepdims=True) > 0.01)
        word_features = tokens[first], tokens[last], (sums[last] - sums[first - 1]) / size
        run_features = (
            np.eye(MOST_WORDS, dtype=np.float32)[last - first],
            2 * self._listed[runs],
            _rates(counts),
        )
        return np.hstack(
            [*word_features, tokens[first - 1], tokens[last + 1], *run_features], dtype=np.float32
        )

    @cached_property
    def _listed(self) -> Vectors:
        """For each run and group, whether a vocabulary lists it as a name.

        Names from annotations do not count here, since they would leak a training document's gold.
        """
        listed = np.zeros((len(self.words.run_hashes), len(self.groups)), np.float32)
        for run, supports in self.matches.items():
            listed[run] = [any(s.listed and s.group == g for s in supports) for g in self.groups]
        return listed

    @cached_property
    def _tokens(self) -> Vectors:
        """A row of features for each word, padded with a row of zeros at each end."""
        words, (first, last) = self.words, self.words.runs
        named = np.zeros((len(words.written), 2, len(self.groups)), np.float32)
        for run in self.matches:
            inside = named[first[run] : last[run] + 1, int(last[run] > first[run])]
            np.maximum(inside, self._listed[run], out=inside)
        shapes = list(map(_shape, words.written, words.gaps, words.gaps[1:]))
        columns = [
            self.vectors,
            np.array(shapes, np.float32),
            np.column_stack([words.breaks[:-1], words.breaks[1:], words.is_function_word]),
            named.reshape(len(named), -1),
            _rates(self.counts["words"]),
            _rates(self.counts["suffixes"]),
        ]
        return np.pad(np.hstack(columns, dtype=np.float32), ((1, 1), (0, 0)))

    @cached_property
    def _sums(self) -> Floats:
        return np.cumsum(self._tokens, axis=0, dtype=np.float64)


def _rates(counts: Vectors) -> Vectors:
    seen = counts[:, :1].clip(min=0)
    return np.hstack([np.log1p(seen) / 3, seen > 0.5, 2 * counts[:, 1:] / (seen + 0.5)])


def _shape(word: str, before: str, after: str) -> list[bool]:
    russian = language(word) == "RUS"
    tags = grammar(plain_word(word)) if russian else frozenset()
    return [
        russian,
        word.isupper(),
        word.istitle(),
        word.isdigit(),
        not word.isalpha(),
        len(word) < 3,
        len(word) > 9,
        *(mark in gap for gap in (before, after) for mark in "-(),."),
        *(tag in tags for tag in _GRAMMEMES),
    ]
