"""A concept's place among the levels of a source, such as MedDRA's LLT, PT and organ class."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from linker.errors import InputError
from linker.index.filters import known_values
from linker.index.release import Release
from linker.index.schema import code_key
from linker.index.terms import Levels, Term
from linker.text.equivalence.meaning import same_meaning

MEDDRA = Levels("MDR", ("LLT", "PT", "HLT", "HLGT", "SOC"), ("HLT", "HLGT", "SOC"))
MEDDRA_TERM_TYPES = {"LLT": "LLT", "OL": "LLT", "PT": "PT", "HT": "HLT", "HG": "HLGT", "OS": "SOC"}
"""The level of each term type that UMLS gives MedDRA's terms. An `OL` is not current."""


class LevelPath(NamedTuple):
    """`path` has a term for each level that is known, lowest first. It may be empty.

    `rivals` are the codes of the concept's other PTs, if nothing chose among them.
    """

    path: dict[str, Term]
    is_grouping: bool = False
    rivals: Sequence[str] = ()


def levels_of(release: Release, source: str) -> Levels:
    if levels := release.terms.levels.get(source.strip().upper()):
        return levels
    known_values(release.manifest, "sources", source)
    known = ", ".join(levels.source for levels in release.terms.levels.values())
    raise InputError(
        f"release {release.name} has no levels for {source}; "
        + (f"use {known}, or " if known else "")
        + "if the source has levels, update the release by running `loader ingest` on its sources"
    )


class Leveller:
    """Names are in `lang` where the source has them in it, else in English, else in any."""

    def __init__(self, release: Release, levels: Levels, lang: str = "ENG") -> None:
        self.levels = levels
        self._terms = release.terms
        self._languages = lang, "ENG"
        self._of_code = cache(self._read_code)

    def place(self, cui: str, names: Sequence[str] = (), chosen: str | None = None) -> LevelPath:
        """`chosen` is a code that a person named, and `names` are what matched, best first."""
        terms = self._terms.of_concepts([cui])[cui]
        of_source = [term for term in terms if term.source == self.levels.source]
        listed = self._main_first(of_source)
        named_term = self._meant(listed, of_source, names, chosen)
        if not (term := named_term or next(iter(listed), None)):
            return LevelPath({})
        preferred = {t.code for t in listed if t.level == "PT" and t.current and not named_term}
        codes = {**term.above, term.level: term.code}
        if self.levels.source == MEDDRA.source and "PT" in codes:
            # Every PT is an LLT too, which stands in for one that is not current.
            codes["LLT"] = term.code if term.current else codes["PT"]
        elif not term.current:
            return LevelPath({})
        named = {level: self._named(codes.get(level), level) for level in self.levels.names}
        path = {level: of_level for level, of_level in named.items() if of_level}
        return LevelPath(path, term.level in self.levels.groupings, sorted(preferred - {term.code}))

    def _main_first(self, terms: Sequence[Term]) -> list[Term]:
        """The concept's main term is its PT, or the term that has its id."""
        listed = [term for term in terms if term.level]
        listed = [term for term in listed if term.level not in self.levels.groupings] or listed
        listed.sort(key=lambda t: (not t.current, t.level != "PT", t.key != t.cui.upper(), t.code))
        return listed

    def _meant(
        self,
        listed: Sequence[Term],
        terms: Sequence[Term],
        names: Sequence[str],
        chosen: str | None,
    ) -> Term | None:
        """The term that was chosen, or else one that a matched name means."""
        if chosen:
            return next((term for term in listed if term.key == chosen.upper()), None)
        current = {term.code: term for term in reversed(listed) if term.current}
        named = [*listed, *(term for term in terms if not term.level)]
        for name in names:
            for same in (str.__eq__, _same_letters, same_meaning):
                for term in named:
                    if term.code in current and same(name, term.text):
                        return current[term.code]
        return None

    def _named(self, code: str | None, level: str) -> Term | None:
        terms = self._of_code(code) if code else []
        return next((term for term in terms if term.level == level), next(iter(terms), None))

    def _read_code(self, code: str) -> list[Term]:
        key = code_key(self.levels.source, code)
        terms = [term for term in self._terms.of_codes([key])[key] if term.level]
        return sorted(terms, key=lambda t: [*self._languages, t.lang].index(t.lang))


def _same_letters(one: str, other: str) -> bool:
    return one.casefold() == other.casefold()
