"""Learning which runs of words the gold marks as mentions, and of what type."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linker.annotating.detection.dictionary import Dictionary, supports_of_runs
from linker.annotating.detection.features import Memory, SpanFeatures, remembered
from linker.annotating.detection.tagger import SpanClassifier
from linker.annotating.detection.words import SplitText
from linker.index.release import Release
from linker.index.tagger import StoredTagger
from linker.linking.documents import Text
from linker.system.progress import progress
from linker.tables.reading.mentions import Gold
from linker.text.spans import parse_spans
from linker.text.stored.phrases import plain_word
from linker.types import Ints, Vectors

log = logging.getLogger(__name__)

FEWEST_SPANS = 200
_AXES = 48

_Marks = dict[tuple[int, int], str]


def learn_tagger(release: Release, gold: Sequence[Gold]) -> StoredTagger | None:
    """The gold is taken to mark every mention of its types in its texts."""
    if not (marked := _marked_texts(gold)):
        return None
    if (count := sum(map(len, marked.values()))) < FEWEST_SPANS:
        log.info(
            "finding mentions is not learned: it needs %d spans, and has %d", FEWEST_SPANS, count
        )
        return None
    groups = sorted({group for marks in marked.values() for group in marks.values()})
    texts = [words for words in map(SplitText, map(Text, marked)) if len(words.run_hashes)]
    labels = [_labels(words, marked[words.text], groups) for words in texts]
    of_texts = [_memories(*pair, len(groups)) for pair in zip(texts, labels, strict=True)]
    memories = {name: Memory.summed([text[name] for text in of_texts]) for name in of_texts[0]}
    vectors, arrays = _word_vectors(release, texts)
    matches = Dictionary(release).matches(texts)
    features = [
        SpanFeatures(
            words,
            np.array([vectors[plain_word(word)] for word in words.written]),
            supports_of_runs(words, matched),
            _from_other_texts(words, memories, of_text),
            groups,
        )
        for words, matched, of_text in zip(texts, matches, of_texts, strict=True)
    ]
    from loader.training.fit.network import trained  # It imports torch, which takes seconds.

    classifier = trained(features, labels, len(groups) + 1)
    for name, memory in memories.items():
        kept = memory.counts[:, 1:].any(axis=1) | (name != "runs")
        arrays[name] = memory.hashes[kept]
        arrays[f"{name}_counts"] = memory.counts[kept].astype(np.float16)
    return StoredTagger(groups, arrays | dict(zip(SpanClassifier._fields, classifier, strict=True)))


def _marked_texts(gold: Sequence[Gold]) -> dict[str, _Marks]:
    """Spans in several pieces are left out, as are those that do not fit their text."""
    texts: dict[str, _Marks] = {}
    for mention in (row.mention for row in gold):
        if mention.context and mention.spans and mention.type:
            (start, end), *others = parse_spans(mention.spans)
            if not others and mention.context[start:end].split() == mention.text.split():
                texts.setdefault(mention.context, {})[start, end] = mention.type
    return texts


def _labels(words: SplitText, marks: _Marks, groups: list[str]) -> Ints:
    """For each run, 0 or its group's number from 1."""
    marked = (marks.get(words.offsets(run)) for run in range(len(words.run_hashes)))
    return np.array([groups.index(group) + 1 if group else 0 for group in marked])


def _memories(words: SplitText, labels: Ints, groups: int) -> dict[str, Memory]:
    """A word is marked as inside a mention of each group, and as starting, ending or being one."""
    marks = np.zeros((len(words.written), groups + 3), np.float32)
    for run in np.flatnonzero(labels):
        first, last = words.runs[0][run], words.runs[1][run]
        marks[first : last + 1, labels[run] - 1] = marks[first, -3] = marks[last, -2] = 1
        marks[first, -1] = max(marks[first, -1], first == last)
    of_runs = np.eye(groups + 1, dtype=np.float32)[labels, 1:]
    return {
        n: Memory.of(h, of_runs if n == "runs" else marks) for n, h in remembered(words).items()
    }


def _from_other_texts(
    words: SplitText, of_all: Mapping[str, Memory], of_text: Mapping[str, Memory]
) -> dict[str, NDArray[Any]]:
    """What the memories say of a text's words, without the marks of that text itself."""
    return {
        name: of_all[name].look_up(hashes) - of_text[name].look_up(hashes)
        for name, hashes in remembered(words).items()
    }


def _word_vectors(
    release: Release, texts: Sequence[SplitText]
) -> tuple[Mapping[str, Vectors], dict[str, NDArray[Any]]]:
    """Each word's vector on the principal axes, and how to put other words on them."""
    words = sorted({plain_word(word) for text in texts for word in text.written})
    parts = []
    with progress("embedding words", "words", len(words)) as bar:
        for start in range(0, len(words), 2048):
            parts.append(release.encode(words[start : start + 2048]))
            bar.update(len(parts[-1]))
    centre = (vectors := np.vstack(parts)).mean(axis=0)
    axes = np.linalg.eigh(np.cov(vectors, rowvar=False)).eigenvectors[:, -_AXES:]
    axes = (axes * 0.4 / ((vectors - centre) @ axes).std()).astype(np.float32)
    projected = dict(zip(words, (vectors - centre) @ axes, strict=True))
    return projected, {"centre": centre, "axes": axes}
