"""From the merged names to the lexicon's entries."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow.compute

from linker.index.lexical import Entry
from linker.index.runs import Runs
from linker.text.stored.script import language
from linker.types import Flags, Ints
from loader.building.lexicon.alignment import NamePairs, translations
from loader.building.lexicon.parts import first_parts
from loader.building.lexicon.synonyms import synonyms
from loader.building.staging.columns import floor_power_of_two, numbered
from loader.building.staging.words import NumberedWords, NumberLists

_WORDS_KEPT = 4
# These bound the work that one concept can make.
_LONGEST_NAME = 8
_MOST_ENGLISH_NAMES = 10
_MOST_RUSSIAN_NAMES = 50

_Shares = dict[int, dict[str, float]]


@dataclass(frozen=True)
class Lexicon:
    """An entry for each of `headwords`, under its commonest spelling, and then the word parts."""

    headwords: Ints
    spellings: Ints
    entries: Iterator[Entry]
    parts: list[Entry]


def learn_lexicon(lessons: pyarrow.Table, words: NumberedWords) -> Lexicon:
    """A doubted source teaches no translation, since it has no rows among the `lessons`."""
    alphabetical = pyarrow.compute.rank(words.words).to_numpy()
    by_use = np.lexsort((alphabetical, words.uses, words.headword))
    commonest = by_use[Runs.of_equal(words.headword[by_use]).offsets[1:] - 1]
    spelt: list[str] = words.words.take(commonest).to_pylist()
    written = words.of(lessons["words"])
    names = NumberLists(written.runs, words.headword.astype(np.int32)[written.items])
    concepts, russian = lessons["concept"].to_numpy(), lessons["is_russian"].to_numpy()
    short = names.runs.sizes <= _LONGEST_NAME

    alike: _Shares = {}
    listed = np.flatnonzero(short & ~russian & lessons["is_listed"].to_numpy())
    for word, other, share in synonyms(concepts[listed], names.take(listed), len(spelt)):
        alike.setdefault(word, {})[spelt[other]] = share

    english: _Shares = {}
    taught_by: dict[tuple[int, str], str] = {}
    russian_rows, english_rows = _pairs(concepts, short & russian, short & ~russian)
    numbers, documents = numbered(lessons["document"].take(russian_rows))
    pairs = NamePairs(
        names.take(russian_rows),
        names.take(english_rows),
        Runs.of_equal(russian_rows).owner,
        numbers,
    )
    for link in translations(pairs, words.keys.take(commonest)):
        if language(spelt[link.russian]) == "RUS":
            english.setdefault(link.russian, {})[spelt[link.english]] = link.probability
            if link.document >= 0 and (document := documents[link.document].as_py()):
                taught_by[link.russian, spelt[link.english]] = document
    translated = words.headwords.take(np.array([*english], np.int64)).to_pylist()
    parts = first_parts(dict(zip(translated, english.values(), strict=True)))

    def entry(word: int, uses: int) -> Entry:
        if word not in english and word not in alike:
            return Entry(spelt[word], uses)
        kept = _likeliest(english.get(word, {}))
        learned_from = {e: taught_by[word, e] for e in kept if (word, e) in taught_by}
        return Entry(spelt[word], uses, kept, learned_from, _likeliest(alike.get(word, {})))

    used = np.flatnonzero(words.headword_uses)
    entries = map(entry, used.tolist(), floor_power_of_two(words.headword_uses[used]).tolist())
    of_parts = [Entry(part, 0, _likeliest(parts[part])) for part in sorted(parts)]
    return Lexicon(used, commonest[used], entries, of_parts)


def _pairs(concepts: Ints, russian: Flags, english: Flags) -> tuple[Ints, Ints]:
    """The rows of each Russian name and of each English name of its concept, side by side."""

    def first(wanted: Flags, most: int) -> Ints:
        rows = np.flatnonzero(wanted)
        return rows[Runs.of_equal(concepts[rows]).place < most]

    russian_rows, english_rows = (
        first(russian, _MOST_RUSSIAN_NAMES),
        first(english, _MOST_ENGLISH_NAMES),
    )
    partners, chosen = Runs.of(concepts[english_rows], concepts.max(initial=0) + 1).take(
        concepts[russian_rows]
    )
    return russian_rows[partners.owner], english_rows[chosen]


def _likeliest(shares: Mapping[str, float]) -> dict[str, float]:
    ranked = sorted(shares.items(), key=lambda item: (-item[1], item[0]))
    return {word: round(share, 2) for word, share in ranked[:_WORDS_KEPT]}
