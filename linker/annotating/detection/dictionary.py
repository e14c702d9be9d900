"""The stretches of a text that are names of the release."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from linker.annotating.detection.keys import keys_of_runs
from linker.annotating.detection.words import SplitText, positions_in
from linker.index.name_table import NORM_MARK
from linker.index.release import Release
from linker.system.caches import SharedCache
from linker.text.abbreviations import short_key
from linker.text.acronyms import is_case_sensitive
from linker.text.equivalence.meaning import same_meaning
from linker.text.stored.russian import possible_grammar
from linker.text.stored.sounds import SOUND_MARK

_CACHED_PHRASES = 100_000


class Support(NamedTuple):
    """The evidence that a phrase is a name in one group. The greatest gives the phrase its type.

    `is_usual` is true of an alias, a name in several documents, or a part of a preferred name.
    `has_comma` says that the name itself is written with one.
    """

    documents: int
    listed: bool
    preferred: bool
    group: str
    is_usual: bool = True
    has_comma: bool = False
    is_alias: bool = False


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

    def matches(self, texts: Sequence[SplitText]) -> list[list[Match]]:
        """For each text, the stretches that look-up accepts."""
        likely = [list(self._likely(words)) for words in texts]
        supports = self.supports(stretch[-1] for stretches in likely for stretch in stretches)
        return [
            [
                Match(*stretch, supports[stretch[-1]])
                for stretch in stretches
                if supports[stretch[-1]]
            ]
            for stretches in likely
        ]

    def supports(self, phrases: Iterable[str]) -> dict[str, list[Support]]:
        return self._known.get(phrases, self._look_up)

    def _likely(self, words: SplitText) -> Iterator[tuple[int, int, int, int, str]]:
        """The stretches whose hash or key the release has, as the first fields of a `Match`."""
        listed = positions_in(self._hashes, words.hashes_of(*words.stretches)) >= 0
        runs, keys = keys_of_runs(words)
        keyed = np.array(runs, np.int64)[self._release.table.rows_of_keys(keys)[0]]
        pairs = zip(words.stretches, words.runs, strict=True)
        ends = (np.append(wide[listed], narrow[keyed]).tolist() for wide, narrow in pairs)
        for first, last in sorted(set(zip(*ends, strict=True))):
            yield from ((first, last, *extent) for extent in words.extents(first, last))

    def _look_up(self, phrases: Sequence[str]) -> list[list[Support]]:
        table, normaliser = self._release.table, self._release.normaliser
        keys = [
            (index, NORM_MARK + normaliser.norm(phrase)) for index, phrase in enumerate(phrases)
        ]
        for index, phrase in enumerate(phrases):
            keys += [
                (index, key) for key in normaliser.mention_keys(phrase) if key[0] != SOUND_MARK
            ]
        of_key, rows = table.rows_of_keys(key for _, key in keys)
        pairs = np.column_stack([np.array([index for index, _ in keys])[of_key], rows])
        of_phrase, rows = np.unique(pairs, axis=0).T
        facts = table.facts(rows)
        columns = (
            table.names(rows),
            table.concepts(facts["concept"]),
            table.group_of(rows),
            table.is_alias(rows),
        )
        counts = facts[["documents", "listed", "is_preferred"]].tolist()
        supports: list[list[Support]] = [[] for _ in phrases]
        for index, name, concept, group, is_alias, (documents, listed, preferred) in zip(
            of_phrase.tolist(), *columns, counts, strict=True
        ):
            if (documents or listed) and _is_spelling_of(phrases[index], name.spellings):
                spelling = name.spellings[0].lower()
                names = (name.lower() for name in concept.preferred.values())
                is_usual = is_alias or documents > 1 or any(_is_part(spelling, n) for n in names)
                about = (
                    table.groups[group],
                    bool(is_usual),
                    ", " in "".join(name.spellings),
                    is_alias,
                )
                supports[index].append(Support(documents, listed > 0, preferred > 0, *about))
        return supports


def supports_of_runs(words: SplitText, matches: Iterable[Match]) -> dict[int, list[Support]]:
    """The matches that are among `words.runs`, by their place there."""
    ends = zip(*(column.tolist() for column in words.runs), strict=True)
    supports = {(match.first, match.last): match.supports for match in matches}
    return {run: supports[pair] for run, pair in enumerate(ends) if pair in supports}


def _is_part(spelling: str, preferred: str) -> bool:
    """`soft` is no usual name of `SOFT syndrome`."""
    return spelling in preferred and preferred != f"{spelling} syndrome"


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
