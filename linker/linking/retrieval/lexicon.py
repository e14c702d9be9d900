"""Reading a mention word by word: what each may be in English, and how rare it is."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from linker.index.lexical import Entry, spelling_query
from linker.index.release import Release
from linker.linking.retrieval.queries import Query
from linker.system.caches import SharedCache
from linker.text.stored.function_words import FUNCTION_WORDS
from linker.text.stored.script import language
from linker.text.stored.spelling import splits
from linker.text.stored.splitters import words_of
from linker.text.stored.stems import headword
from linker.text.translation import is_everyday, lay_translations, romanised, roots, sound_likeness
from linker.types import Floats

_CACHED_WORDS = 100_000
_FEWEST_NAMES = 10_000
_NEIGHBOURS = 12
_TRANSLATIONS = 3
_WELL_KNOWN = 0.5
"""No translation is guessed for a word whose known ones have this total probability."""
_TAUGHT = 0.2
_LAY_PROBABILITIES = (0.6, 0.4, 0.3)
_LEAST_LIKENESS = 0.8
_LEAST_LIKENESS_OF_EVERYDAY_WORDS = 0.85
_ROOT_SHARE = 0.7
_LEAST_IN_A_GLOSS = 0.15
_COMMON_WORD_CONCEPTS = 8
_ROOT_LETTERS = 6
_SHORTEST_COGNATE = 6
_SURE_TRANSLATION = 0.4
_SURE_SYNONYM = 0.3


class Word(NamedTuple):
    """`gloss` stands for it in English text. `english` holds its likeliest translations.

    `readings` are the word, its translations and the synonyms of its gloss, each with a weight.
    """

    text: str
    gloss: str
    english: tuple[tuple[str, float], ...] = ()
    readings: tuple[tuple[str, float], ...] = ()
    importance: float = 1.0


def gloss_of(words: Sequence[Word]) -> str:
    """A mention in English, word for word; empty if that changes nothing."""
    changed = any(word.gloss != word.text for word in words)
    return " ".join(word.gloss for word in words if word.gloss) if changed else ""


def importance(concepts: NDArray[Any], names: int) -> Floats:
    """Inverse frequency, at most 1. `concepts` counts each word's, or is -1 for a function word."""
    size = names + _FEWEST_NAMES
    rarity = np.log(size / (np.abs(concepts) + 1)).clip(min=1) / np.log(size)
    return np.where(concepts < 0, 0.1, rarity)


class Lexicon:
    """Its cache is valid for one release."""

    def __init__(self, release: Release) -> None:
        self._release = release
        self._words = SharedCache[tuple[str, str], Word](_CACHED_WORDS)

    def entries(self, words: Iterable[str]) -> dict[str, Entry]:
        return self._release.table.entries_of(words)

    def read(self, queries: Sequence[Query]) -> list[tuple[Word, ...]]:
        """Each query's words, excluding translations learned from the document that it hides."""
        texts = [[(word, query.hidden) for word in words_of(query.meaning)] for query in queries]
        known = self._words.get((word for words in texts for word in words), self._read)
        return [tuple(map(known.__getitem__, words)) for words in texts]

    def _read(self, keys: Sequence[tuple[str, str]]) -> Iterator[Word]:
        russian = {key for key in keys if language(key[0]) == "RUS"}
        translated = self._translated(russian) if russian else {}
        words = [translated.get(key) or Word(key[0], key[0]) for key in keys]
        entries = self.entries(word.gloss for word in words)
        glosses = (word.gloss for word in words)
        uses = [entries[g].concepts if g and g not in FUNCTION_WORDS else -1 for g in glosses]
        weights = importance(np.array(uses), self._release.manifest.names).tolist()
        for word, weight in zip(words, weights, strict=True):
            readings = _readings(word, entries[word.gloss].synonyms)
            yield word._replace(readings=readings, importance=weight)

    def _translated(self, words: set[tuple[str, str]]) -> dict[tuple[str, str], Word]:
        entries = self.entries(word for word, _ in words)
        english = {(word, hidden): _translations(entries[word], hidden) for word, hidden in words}
        for key in words:
            if sum(english[key].values()) < _WELL_KNOWN:
                english[key] |= zip(lay_translations(key[0]), _LAY_PROBABILITIES, strict=False)
        unknown = [
            key
            for key in words
            if len(key[0]) > 3
            and key[0] not in FUNCTION_WORDS
            and sum(english[key].values()) < _WELL_KNOWN
        ]
        cuts = (cut for word, _ in unknown for cut in splits(word))
        entries |= self.entries(w for part, rest in cuts for w in (f"{part}-", part, rest))
        entries |= self.entries(root for word, _ in unknown for root in roots(word))
        neighbours = self._spelt_like(list({word for word, _ in unknown}))
        for word, hidden in unknown:
            # A word with a translation of its own borrows none from similar Russian words.
            is_taught = max(_translations(entries[word], hidden).values(), default=0) >= _TAUGHT
            near = (e for e in neighbours[word] if not is_taught or language(e.word) == "ENG")
            guesses = [
                *english[word, hidden].items(),
                *_from_neighbours(word, near, hidden),
                *_from_root(word, entries, hidden),
                *_from_parts(word, entries, hidden),
            ]
            english[word, hidden] = dict(sorted(guesses, key=lambda guess: guess[1]))
        return {key: _word(key[0], entries[key[0]], english[key]) for key in words}

    def _spelt_like(self, words: Sequence[str]) -> dict[str, list[Entry]]:
        table, neighbours = self._release.table, {word: list[Entry]() for word in words}
        if words:
            queries = [spelling_query("", [(word, 1.0)]) for word in words]
            places, rows = table.entry_spellings.search(queries, _NEIGHBOURS)
            for place, entry in zip(places.tolist(), table.entries(rows), strict=True):
                neighbours[words[place]].append(entry)
        return neighbours


def _readings(word: Word, synonyms: Mapping[str, float]) -> tuple[tuple[str, float], ...]:
    others = [(text, p / _SURE_TRANSLATION) for text, p in word.english]
    others += [(text, p / _SURE_SYNONYM) for text, p in synonyms.items()]
    return (word.text, 1.0), *((w, min(p, 1.0) ** 0.5) for text, p in others for w in text.split())


def _translations(entry: Entry, hidden: str) -> dict[str, float]:
    """Without those learned from the `hidden` document. A translation that was learned from a
    single document never outranks a better attested one."""
    attested = max(
        (p for word, p in entry.english.items() if word not in entry.learned_from), default=0
    )
    most = 0.9 * attested if attested >= _TAUGHT else 1.0
    return {
        word: min(p, most) if word in entry.learned_from else p
        for word, p in entry.english.items()
        if entry.learned_from.get(word) != hidden
    }


def _from_neighbours(word: str, near: Iterable[Entry], hidden: str) -> Iterator[tuple[str, float]]:
    """An English cognate, or the translations of a Russian word that is spelt almost the same."""
    least = _LEAST_LIKENESS_OF_EVERYDAY_WORDS if is_everyday(word) else _LEAST_LIKENESS
    for entry in near:
        likeness = sound_likeness(headword(word), headword(entry.word))
        if language(entry.word) == "ENG":
            if likeness >= least and (len(word) >= _SHORTEST_COGNATE or not is_everyday(word)):
                yield entry.word, likeness**4
        elif _differ_by_a_prefix(headword(word), headword(entry.word)):
            continue
        elif entry.concepts and (
            likeness >= least or word[:_ROOT_LETTERS] == entry.word[:_ROOT_LETTERS]
        ):
            yield from ((w, p * likeness**2) for w, p in _translations(entry, hidden).items())


def _differ_by_a_prefix(one: str, other: str) -> bool:
    """A prefix changes the meaning: `наджелудочковый` is not a misspelt `желудочковый`."""
    shorter, longer = sorted((one, other), key=len)
    return len(longer) > len(shorter) + 1 and longer.endswith(shorter)


def _from_root(word: str, entries: dict[str, Entry], hidden: str) -> Iterator[tuple[str, float]]:
    """The translations of the noun that a verb or an adjective is made from: `зудело`, `зуд`."""
    for root in roots(word):
        yield from ((w, p * _ROOT_SHARE) for w, p in _translations(entries[root], hidden).items())


def _from_parts(word: str, entries: dict[str, Entry], hidden: str) -> Iterator[tuple[str, float]]:
    """`противо-` and `вирусный` make one English word, and `сердечно` and `сосудистый` two."""
    for part, rest in splits(word):
        starts = entries[f"{part}-"].english or {
            f"{start} ": p
            for start, p in _translations(entries[part], hidden).items()
            if len(part) > 4
        }
        for start, first in starts.items():
            for end, second in _translations(entries[rest], hidden).items():
                yield start + end, first * second


def _word(text: str, entry: Entry, english: dict[str, float]) -> Word:
    best = sorted(english.items(), key=lambda item: (-item[1], item[0]))[:_TRANSLATIONS]
    if text in FUNCTION_WORDS:
        return Word(text, "")
    if best and best[0][1] >= _LEAST_IN_A_GLOSS:
        gloss = best[0][0]
    else:
        # A common word with no translation, such as `неуточнённый`, has none in English names.
        gloss = (
            ""
            if entry.concepts >= _COMMON_WORD_CONCEPTS
            else text
            if is_everyday(text)
            else romanised(text)
        )
    return Word(text, gloss, tuple(best))
