"""The stretches of a text that are names of the release, or terms that the user has corrected."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from linker.caches import SharedCache
from linker.detection.keys import keys_of_runs
from linker.detection.words import Words, places
from linker.index.name_table import NORM_MARK
from linker.index.release import Release
from linker.text.abbreviations import short_key
from linker.text.acronyms import is_case_sensitive
from linker.text.equivalence.meaning import same_meaning
from linker.text.normalise.sounds import SOUND_MARK
from linker.text.stored.russian import possible_grammar

_CACHED_PHRASES = 100_000


class Support(NamedTuple):
    """What speaks for a phrase being a name in one group. The greatest gives it its type.

    `is_usual` says that the concept's preferred name has the phrase. `has_comma` is of the name.
    """

    documents: int
    listed: bool
    preferred: bool
    group: str
    is_usual: bool = True
    has_comma: bool = False


class Match(NamedTuple):
    """Its offsets take in any brackets and signs that stand around its `first` and `last` word."""

    first: int
    last: int
    start: int
    end: int
    phrase: str
    supports: list[Support]


class Dictionary:
    """Hashes pick the few stretches that are worth a look-up. Its cache is for one release."""

    def __init__(self, release: Release) -> None:
        self._release = release
        self._hashes = release.gazetteer()
        self._known = SharedCache[str, list[Support]](_CACHED_PHRASES)

    def matches(self, texts: Sequence[Words]) -> list[list[Match]]:
        """For each text, the stretches that look-up accepts."""
        likely = [
            [(*ends, *own) for ends in self._likely(words) for own in words.extents(*ends)]
            for words in texts
        ]
        found = self.supports(own[-1] for stretches in likely for own in stretches)
        return [[Match(*own, found[own[-1]]) for own in all_ if found[own[-1]]] for all_ in likely]

    def supports(self, phrases: Iterable[str]) -> dict[str, list[Support]]:
        return self._known.get(phrases, self._look_up)

    def _likely(self, words: Words) -> Iterator[tuple[int, int]]:
        listed = places(self._hashes, words.hashes_of(*words.stretches)) >= 0
        runs, keys = keys_of_runs(words)
        keyed = np.array(runs, np.int64)[self._release.table.rows_of_keys(keys)[0]]
        pairs = zip(words.stretches, words.runs, strict=True)
        ends = (np.append(wide[listed], narrow[keyed]).tolist() for wide, narrow in pairs)
        return iter(sorted(set(zip(*ends, strict=True))))

    def _look_up(self, phrases: Sequence[str]) -> list[list[Support]]:
        table, normaliser = self._release.table, self._release.normaliser
        keys = [(at, NORM_MARK + normaliser.norm(phrase)) for at, phrase in enumerate(phrases)]
        for at, phrase in enumerate(phrases):
            keys += [(at, key) for key in normaliser.mention_keys(phrase) if key[0] != SOUND_MARK]
        of_key, rows = table.rows_of_keys(key for _, key in keys)
        pairs = np.column_stack([np.array([at for at, _ in keys])[of_key], rows])
        of_phrase, rows = np.unique(pairs, axis=0).T
        facts = table.facts(rows)
        columns = (
            table.names(rows),
            table.concepts(facts["concept"]),
            table.group_of(rows),
            table.is_alias(rows),
        )
        counts = facts[["documents", "listed", "is_preferred"]].tolist()
        found: list[list[Support]] = [[] for _ in phrases]
        for at, name, concept, group, is_alias, (documents, listed, preferred) in zip(
            of_phrase.tolist(), *columns, counts, strict=True
        ):
            if (documents or listed) and _is_spelling_of(phrases[at], name.spellings):
                own = name.spellings[0].lower()
                is_usual = (
                    is_alias
                    or documents > 1
                    or any(own in p.lower() for p in concept.preferred.values())
                )
                about = table.groups[group], bool(is_usual), ", " in "".join(name.spellings)
                found[at].append(Support(documents, listed > 0, preferred > 0, *about))
        return found


def supports_of_runs(words: Words, matches: Iterable[Match]) -> dict[int, list[Support]]:
    """The matches that are among `words.runs`, by their place there."""
    ends = zip(*(own.tolist() for own in words.runs), strict=True)
    supports = {(match.first, match.last): match.supports for match in matches}
    return {run: supports[own] for run, own in enumerate(ends) if own in supports}


def _is_spelling_of(phrase: str, names: Iterable[str]) -> bool:
    """A short name with capitals is an acronym, which `was` and `Can` are not."""

    def keeps_case(name: str) -> bool:
        return (
            not is_case_sensitive(name) or short_key(phrase) == short_key(name) or _is_a_word(name)
        )

    return any(keeps_case(name) and same_meaning(phrase, name) for name in names)


def _is_a_word(name: str) -> bool:
    """Some vocabularies write every name in capitals."""
    tags = possible_grammar(name.lower()) if len(name) > 3 and not name.isascii() else frozenset()
    return "NOUN" in tags and "Abbr" not in tags
