"""The runs of a text that are names of the release."""

from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from linker.caches import SharedCache
from linker.detection.words import Span, Words, places
from linker.index import NORM_MARK, Release
from linker.text import WORD, grammar, language, phrase_hash, plain_word, same_meaning

_CACHED_PHRASES = 100_000
_LONGEST_ACRONYM = 5
_NOT_NAMES = frozenset(
    {"VERB", "INFN", "GRND", "ADVB", "PRED", "PREP", "CONJ", "PRCL", "NPRO", "PRTS", "ADJS"}
)


class Support(NamedTuple):
    """What speaks for a phrase being a name in one group. The greatest gives it its type."""

    documents: int
    listed: bool
    preferred: bool
    group: str


class Dictionary:
    """The gazetteer picks the few runs that are worth a look-up. Its cache is for one release."""

    def __init__(self, release: Release) -> None:
        self._release = release
        self._hashes = release.gazetteer()
        self._known = SharedCache[str, list[Support]](_CACHED_PHRASES)

    def matches(self, texts: Sequence[Words]) -> list[dict[int, list[Support]]]:
        """For each text, its runs that look-up accepts."""
        likely = [
            {
                run: words.of_run(run)
                for run in np.flatnonzero(places(self._hashes, words.run_hashes) >= 0).tolist()
            }
            for words in texts
        ]
        found = self._known.get((p for runs in likely for p in runs.values()), self._look_up)
        return [{run: found[p] for run, p in runs.items() if found[p]} for runs in likely]

    def _look_up(self, phrases: Sequence[str]) -> list[list[Support]]:
        table, normaliser = self._release.table, self._release.normaliser
        keys = [(at, NORM_MARK + normaliser.norm(phrase)) for at, phrase in enumerate(phrases)]
        for at, phrase in enumerate(phrases):
            keys += [(at, key) for key in normaliser.mention_keys(phrase) if key[0].isalnum()]
        of_key, rows = table.rows_of_keys(key for _, key in keys)
        pairs = np.column_stack([np.array([at for at, _ in keys])[of_key], rows])
        of_phrase, rows = np.unique(pairs, axis=0).T
        facts = table.facts(rows)[["documents", "listed", "is_preferred"]].tolist()
        found: list[list[Support]] = [[] for _ in phrases]
        for at, name, group, (documents, listed, preferred) in zip(
            of_phrase.tolist(), table.names(rows), table.group_of(rows), facts, strict=True
        ):
            if (documents or listed) and _is_spelling_of(phrases[at], name.spellings):
                found[at].append(Support(documents, listed > 0, preferred > 0, table.groups[group]))
        return found


def names_in(
    words: Words, matches: dict[int, list[Support]], wanted: Container[str], taught: Container[str]
) -> Iterator[Span]:
    """With no training: each match, unless it is an ordinary word or of a type that is `taught`."""
    for run, supports in matches.items():
        best = max(supports, key=lambda support: (support.group in wanted, support))
        if best.group not in taught and not _is_ordinary(words.of_run(run)):
            yield Span(*words.offsets(run), best.group)


def _is_spelling_of(phrase: str, names: Iterable[str]) -> bool:
    """A short name with capitals is an acronym, which `was` and `Can` are not."""

    def keeps_case(name: str) -> bool:
        is_acronym = len(name) <= _LONGEST_ACRONYM and (
            name[1:] != name[1:].lower() or len(name) < 3
        )
        return not is_acronym or phrase.removesuffix("s") == name.removesuffix("s")

    return any(keeps_case(name) and same_meaning(phrase, name) for name in names)


def _is_ordinary(phrase: str) -> bool:
    if sum(map(str.isalpha, phrase)) < 2:
        return True
    if phrase.isupper() and len(phrase) <= _LONGEST_ACRONYM:
        return False
    if phrase_hash(phrase) in _ordinary_words():
        return True
    is_russian_word = language(phrase) == "RUS" and WORD.fullmatch(phrase)
    return bool(is_russian_word and grammar(plain_word(phrase)) & _NOT_NAMES)


@cache
def _ordinary_words() -> frozenset[int]:
    lines = files(__package__).joinpath("ordinary.txt").read_text("utf-8").splitlines()
    listed = (word for line in lines if not line.startswith("#") for word in line.split(", "))
    return frozenset(map(phrase_hash, listed))
