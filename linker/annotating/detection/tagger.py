"""The small network by which a fitted release says which runs are mentions, and of what type."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from linker.annotating.detection.dictionary import Match, supports_of_runs
from linker.annotating.detection.features import Memory, SpanFeatures, remembered
from linker.annotating.detection.words import SplitText
from linker.index.release import Release
from linker.index.tagger import StoredTagger
from linker.linking.documents import Span
from linker.system.caches import SharedCache
from linker.text.stored.phrases import plain_word
from linker.types import Vectors

_LEAST_PROBABILITY = 0.4
"""F1 is highest when the threshold is about half of it."""
_CACHED_WORDS = 100_000
_RUNS_AT_ONCE = 4096
"""This bounds the memory that a long text's features take."""


class SpanClassifier(NamedTuple):
    """One hidden layer. The fields' names are those of the stored arrays."""

    hidden: Vectors
    hidden_bias: Vectors
    output: Vectors
    output_bias: Vectors

    def probabilities(self, features: Vectors) -> Vectors:
        """For each row, the probability of being no mention, and then that of each group."""
        activations = np.maximum(features @ self.hidden + self.hidden_bias, 0).astype(np.float32)
        logits = activations @ self.output + self.output_bias
        powers = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.asarray(powers / powers.sum(axis=1, keepdims=True))


class Tagger:
    def __init__(self, release: Release, stored: StoredTagger) -> None:
        self.groups = stored.groups
        self._release = release
        self._arrays = stored.arrays
        self._classifier = SpanClassifier(*(stored.arrays[name] for name in SpanClassifier._fields))
        self._vectors = SharedCache[str, Vectors](_CACHED_WORDS)

    def tag(
        self, texts: Sequence[SplitText], matches: Sequence[list[Match]]
    ) -> Iterator[list[Span]]:
        distinct = {plain_word(word) for words in texts for word in words.written}
        vectors = self._vectors.get(sorted(distinct), self._embedded)
        for words, its_matches in zip(texts, matches, strict=True):
            rows = np.array([vectors[plain_word(word)] for word in words.written])
            counts = {
                name: Memory(self._arrays[name], self._arrays[f"{name}_counts"]).look_up(hashes)
                for name, hashes in remembered(words).items()
            }
            supports = supports_of_runs(words, its_matches)
            yield list(self._spans(SpanFeatures(words, rows, supports, counts, self.groups)))

    def _spans(self, features: SpanFeatures) -> Iterator[Span]:
        count = len(features.words.run_hashes)
        for start in range(0, count, _RUNS_AT_ONCE):
            runs = np.arange(start, min(start + _RUNS_AT_ONCE, count))
            shares = self._classifier.probabilities(features.of_runs(runs))[:, 1:]
            for at in np.flatnonzero(shares.max(axis=1) >= _LEAST_PROBABILITY):
                words, run = features.words, runs[at]
                phrase = words.phrase(words.runs[0][run], words.runs[1][run])
                yield Span(*words.offsets(run), self.groups[shares[at].argmax()], phrase)

    def _embedded(self, words: list[str]) -> list[Vectors]:
        """Each word's vector from the release's encoder, on the axes that training chose."""
        vectors = (self._release.encode(words) - self._arrays["centre"]) @ self._arrays["axes"]
        # A cached view would keep its whole batch in memory.
        return [vector.copy() for vector in vectors]
