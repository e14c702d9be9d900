"""How well the words of a mention and of a name account for each other, in either language."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from linker.index.name_table import NameTable, keys_of_word
from linker.index.runs import Runs
from linker.linking.retrieval.lexicon import Word, importance
from linker.system.compiled import compiled
from linker.types import Floats, Ints

_CHANCE_LIKENESS = 0.25
"""Unrelated words share up to this much of their trigrams."""
_SAME_FAMILY = 0.9
_SLOTS = 1 << 12

_Keys = NDArray[np.uint32]


class Alignment(NamedTuple):
    """For each text, from 0 to 1. Rare words count for more.

    `found` is the share of the mention's words that the name has, and `covered` the share of the
    name's that the mention has. `stray` is how far the name's least covered word is from any.
    """

    found: Floats
    covered: Floats
    stray: Floats


class _Mentions(NamedTuple):
    """Mentions have words, words have readings, and readings have keys.

    The first three arrays hold the offsets of those lists.
    """

    words: Ints
    readings: Ints
    key_offsets: Ints
    keys: _Keys
    importance: Floats
    sureness: Floats


def aligned(
    table: NameTable, texts: Ints, query: Ints, mentions: Sequence[Sequence[Word]]
) -> Alignment:
    """Compare each of `texts`, which are rows of `table.texts`, with the mention of its `query`.

    A text has a mention's word as far as one of its own words is spelt like a reading of it.
    """
    columns = np.zeros((3, len(texts)))
    rows = np.flatnonzero(np.fromiter(map(bool, mentions), bool)[query])
    if len(rows):
        rows = rows[np.argsort(query[rows], kind="stable")]
        of_text, words = table.texts.take(texts[rows].astype(np.int64))
        words = words.astype(np.int64)
        table.word_keys.need(words)
        columns[:, rows] = _align(
            *_numbered(mentions),
            Runs.of(query[rows], len(mentions)).offsets,
            of_text.offsets,
            words,
            importance(table.word_concepts.take(words), len(table)),
            table.word_keys.offsets.values,
            table.word_keys.items.values,
        )
    return Alignment(*columns)


def _numbered(mentions: Sequence[Sequence[Word]]) -> _Mentions:
    words = [word for mention in mentions for word in mention]
    readings = [reading for word in words for reading in word.readings]
    keys = [keys_of_word(text) for text, _ in readings]
    sizes = map(len, mentions), (len(word.readings) for word in words), (len(k) // 4 for k in keys)
    of_mention, of_word, of_reading = (Runs(np.fromiter(s, np.int64)).offsets for s in sizes)
    return _Mentions(
        of_mention,
        of_word,
        of_reading,
        np.frombuffer(b"".join(keys), np.uint32),
        np.array([word.importance for word in words]),
        np.array([sureness for _, sureness in readings]),
    )


@compiled
def _align(
    our_words: Ints,
    readings: Ints,
    our_offsets: Ints,
    our_keys: _Keys,
    our_importance: Floats,
    sureness: Floats,
    of_mention: Ints,
    of_text: Ints,
    words: Ints,
    word_importance: Floats,
    offsets: _Keys,
    keys: _Keys,
) -> Floats:
    """The three rows of an `Alignment`. The first six arguments are the fields of `_Mentions`.

    A word's first key is its family, and the others are its trigrams.
    """
    columns = np.zeros((3, len(of_text) - 1))
    # A hash table of one mention's keys: `newest` starts each slot's chain, and `older` links it.
    newest, older = np.full(_SLOTS, -1), np.empty(len(our_keys), np.int64)
    reading_of, word_of = np.empty(len(our_keys), np.int64), np.empty(len(sureness), np.int64)
    shared, related = np.zeros(len(sureness)), np.zeros(len(sureness))
    touched, has = np.empty(len(sureness), np.int64), np.zeros(len(our_importance))
    for mention in range(len(our_words) - 1):
        first_word, last_word = our_words[mention], our_words[mention + 1]
        for word in range(first_word, last_word):
            for reading in range(readings[word], readings[word + 1]):
                word_of[reading] = word
                for our_key in range(our_offsets[reading], our_offsets[reading + 1]):
                    slot = our_keys[our_key] % _SLOTS
                    reading_of[our_key], older[our_key], newest[slot] = (
                        reading,
                        newest[slot],
                        our_key,
                    )
        for text in range(of_mention[mention], of_mention[mention + 1]):
            covered, total, stray = 0.0, 0.0, 0.0
            for token in range(of_text[text], of_text[text + 1]):
                start, end, count = int(offsets[words[token]]), int(offsets[words[token] + 1]), 0
                for their_key in range(start, end):
                    our_key = newest[keys[their_key] % _SLOTS]
                    while our_key >= 0:
                        if our_keys[our_key] == keys[their_key]:
                            reading = reading_of[our_key]
                            if shared[reading] + related[reading] == 0:
                                touched[count] = reading
                                count += 1
                            if their_key == start:
                                related[reading] = _SAME_FAMILY
                            else:
                                shared[reading] += 1
                        our_key = older[our_key]
                best = 0.0
                for place in range(count):
                    reading = touched[place]
                    trigrams = our_offsets[reading + 1] - our_offsets[reading] + end - start - 2
                    dice = 2 * shared[reading] / trigrams
                    above_chance = (dice - _CHANCE_LIKENESS) / (1 - _CHANCE_LIKENESS)
                    likeness = max(above_chance, related[reading]) * sureness[reading]
                    best = max(best, likeness)
                    has[word_of[reading]] = max(has[word_of[reading]], likeness)
                    shared[reading] = related[reading] = 0
                weight = word_importance[token]
                covered, total = covered + best * weight, total + weight
                stray = max(stray, (1 - best) * min(4 * weight, 1.0) ** 2)
            in_text, our_total = 0.0, 0.0
            for word in range(first_word, last_word):
                in_text += has[word] * our_importance[word]
                our_total += our_importance[word]
                has[word] = 0
            columns[0, text] = in_text / our_total
            columns[1, text] = covered / total
            columns[2, text] = stray
        for our_key in range(our_offsets[readings[first_word]], our_offsets[readings[last_word]]):
            newest[our_keys[our_key] % _SLOTS] = -1
    return columns
