"""Whether a concept's names account for a mention's words, and say no more than it does."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from linker.index.release import Release
from linker.system.caches import SharedCache
from linker.text.content import ContentWord, content_words, stems_of
from linker.text.translation import lay_translations

_CACHED_CONCEPTS = 20_000
_MOST_NAMES = 300
_SURE_TRANSLATION = 0.3
_FEWEST_NAMES_FOR_A_WORD = 2


class _Name(NamedTuple):
    """`words` holds the keys of each word that a mention must have to be this name."""

    words: list[tuple[str, frozenset[str]]]
    keys: frozenset[str]


class _Names(NamedTuple):
    """`usual` has the keys of the words that several annotated names of the concept have."""

    each: list[_Name]
    usual: frozenset[str]


class Mismatch(NamedTuple):
    """The mention's words that are `left` over, and those that the nearest name has `added`."""

    left: list[str]
    added: list[str]


class Wording:
    """Its cache is valid for one release."""

    def __init__(self, release: Release) -> None:
        self._release = release
        self._names = SharedCache[str, _Names](_CACHED_CONCEPTS)

    def mismatches(self, texts: Sequence[str], cuis: Sequence[str]) -> list[Mismatch]:
        """Of each text with the name of its concept that suits it best."""
        names = self._names.get(cuis, self._read)
        mentions = list(map(content_words, texts))
        reach = self._reach({word for words in mentions for word in words})
        return [
            _mismatch([(word, reach[word]) for word in words], names[cui])
            for words, cui in zip(mentions, cuis, strict=True)
        ]

    def _reach(self, words: set[ContentWord]) -> dict[ContentWord, frozenset[str]]:
        """The keys that account for each word. A guess from its spelling is not among them."""
        entries = self._release.table.entries_of(w.lemma for w in words if not w.lemma.isascii())
        reach = {}
        for word in words:
            learned = entries[word.lemma].english.items() if word.lemma in entries else ()
            english = [text for text, probability in learned if probability >= _SURE_TRANSLATION]
            english += lay_translations(word.lemma) if word.lemma in entries else ()
            sound = _sound_keys(word, not word.lemma.isascii())
            reach[word] = word.stems.union(sound, *map(stems_of, english))
        return reach

    def _read(self, cuis: Sequence[str]) -> Iterator[_Names]:
        table = self._release.table
        for cui in cuis:
            rows = table.rows_of_concepts(table.concept_numbers([cui]))[1][:_MOST_NAMES]
            listed = (table.facts(rows)["listed"] > 0).tolist()
            texts = (record.spellings[0] for record in table.names(rows))
            names = list(map(_name, texts, listed))
            pairs = zip(names, listed, strict=True)
            uses = Counter(key for name, is_listed in pairs if not is_listed for key in name.keys)
            usual = (key for key, count in uses.items() if count >= _FEWEST_NAMES_FOR_A_WORD)
            yield _Names(names, frozenset(usual))


def _name(text: str, is_listed: bool) -> _Name:
    """In a vocabulary's own name, such as `severe asthma`, a word of degree counts too."""
    words = [(w, w.stems.union(_sound_keys(w, w.lemma.isascii()))) for w in content_words(text)]
    needed = [(word.text, keys) for word, keys in words if is_listed or not word.is_degree]
    return _Name(needed, frozenset[str]().union(*(keys for _, keys in words)))


def _sound_keys(word: ContentWord, of_english_name: bool) -> Iterable[str]:
    """Sounds are compared only across scripts."""
    return [f"{of_english_name:d}{word.sound}"] if word.sound else []


def _mismatch(words: Sequence[tuple[ContentWord, frozenset[str]]], names: _Names) -> Mismatch:
    reached = frozenset[str]().union(*(keys for _, keys in words))
    needed = [(word.text, keys) for word, keys in words if not word.is_degree]
    unusual = [(text, keys) for text, keys in needed if keys.isdisjoint(names.usual)]
    mismatches = (
        Mismatch(
            [text for text, keys in unusual if keys.isdisjoint(name.keys)],
            [text for text, keys in name.words if keys.isdisjoint(reached)],
        )
        for name in names.each
        if name.words
    )
    nothing = Mismatch([word.text for word, _ in words] or ["-"], [])
    return min(mismatches, key=lambda m: (len(m.left), len(m.added)), default=nothing)
