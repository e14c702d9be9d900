"""Finding the names that have some words, or the starts of words, as a type-ahead needs.

The trigrams of the search by spelling pick the rows to look at, so no search reads the whole table.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from os.path import commonprefix
from string import ascii_lowercase, digits
from typing import NamedTuple

import numpy as np

from linker.errors import InputError
from linker.index.filters import NO_FILTER, Filter
from linker.index.lexical import trigram_hash
from linker.index.name_table import NameRecord
from linker.index.release import Release
from linker.terminology.concepts import identified, shown_name
from linker.text.splitters import BARE_WORD
from linker.text.stored.phrases import plain_word
from linker.text.stored.spelling import as_heard
from linker.types import Flags, Ints, NameMatch, Page

MAX_PAGE, MAX_OFFSET, _LONGEST_TEXT = 1000, 20_000, 200
_NAMES_AT_ONCE = 3000
"""The shortest so many are compared and ordered together."""
_MOST_NAMES = 60_000
_CONTINUATIONS = ("b", "h", "e", "u", "n", "on", "ion", "g", "ж")
"""The next letter may change how a word's start sounds: `p` and `ph`, `ti` and `tion`."""


@dataclass(frozen=True)
class Search:
    """`within` holds the concepts to keep. `by_concept` gives each concept only its best name."""

    text: str
    offset: int = 0
    limit: int = 20
    by_concept: bool = True
    within: frozenset[str] | None = None
    only: Filter = NO_FILTER

    def __post_init__(self) -> None:
        if not isinstance(self.text, str) or not 0 < len(self.text.strip()) <= _LONGEST_TEXT:
            raise InputError(f"search for a text of 1 to {_LONGEST_TEXT} characters")
        if not (0 <= self.offset <= MAX_OFFSET and 0 <= self.limit <= MAX_PAGE):
            raise InputError(f"give an offset up to {MAX_OFFSET}, and a count up to {MAX_PAGE}")


class _Hit(NamedTuple):
    order: tuple[bool, bool, bool, int]
    row: int
    concept: int
    name: str
    lang: str


def search(release: Release, asked: Search) -> Page:
    """A code gives its concept. Names that are the text, or start with it, come first."""
    if by_code := _by_code(release, asked):
        return Page(by_code[asked.offset :][: asked.limit], len(by_code), False, release.name)
    rows, end = _likely_rows(release, asked), asked.offset + asked.limit
    hits = _hits(release, asked, rows[:_MOST_NAMES])
    is_countable = len(rows) <= _NAMES_AT_ONCE
    found = list(hits if is_countable else islice(hits, end + 1))
    is_whole = is_countable or (len(found) <= end and len(rows) <= _MOST_NAMES)
    matches = _described(release, found[asked.offset : end])
    return Page(matches, len(found) if is_whole else None, len(found) > end, release.name)


def _by_code(release: Release, asked: Search) -> list[NameMatch]:
    text, concepts = asked.text.strip(), []
    sources = [] if ":" in text else asked.only.sources or list(release.manifest.filters["sources"])
    is_code = " " not in text and any(map(str.isdigit, text))
    for code in [text, *(f"{source}:{text}" for source in sources)] if is_code else ():
        with suppress(InputError):
            concepts += [(code, concept) for concept in identified(release, code) if concept.names]
    matches = {}
    for code, concept in concepts:
        cui, name = concept.successor or concept.cui, shown_name(concept.preferred, "")
        (record,) = release.table.concepts(release.table.concept_numbers([cui]))
        if asked.only.keeps(record, release.table) and (
            asked.within is None or cui in asked.within
        ):
            terms = [t for t in release.terms.of_codes([code.upper()])[code.upper()] if t.level]
            match = NameMatch(cui, name, name, concept.types[0], code=code if ":" in code else None)
            for term in terms[:1]:
                match = replace(match, name=term.text, level=term.level, current=term.current)
            matches[cui] = replace(match, is_grouping=release.terms.is_grouping(cui))
    return list(matches.values())


def _likely_rows(release: Release, asked: Search) -> Ints:
    """Every row that may match, the shortest names first."""
    table, starts = release.table, [_heard_start(release, word) for word in _words(asked.text)]
    trigrams = [f" {start}"[at : at + 3] for start in starts for at in range(len(start) - 1)]
    alternatives = [trigrams]
    if not trigrams and starts:
        firsts = {as_heard(_words(asked.text)[0] + more)[0] for more in ("b", "h", "e", "u")}
        alternatives = [[f" {a}{b}"] for a in sorted(firsts) for b in f" {ascii_lowercase}{digits}"]
    parts = [
        table.spellings.having([trigram_hash(group, trigram) for trigram in wanted])
        for group in table.groups
        for wanted in alternatives
    ]
    rows, sizes = (np.concatenate(column) for column in zip(*parts, strict=True))
    if (passing := table.passing(asked.only.where(None))) is not None:
        rows, sizes = rows[passing[rows]], sizes[passing[rows]]
    if asked.within is not None:
        kept: Flags = np.isin(table.facts(rows)["concept"], table.concept_numbers(asked.within))
        rows, sizes = rows[kept], sizes[kept]
    return rows[np.argsort(sizes, kind="stable")]


def _heard_start(release: Release, word: str) -> str:
    """The sounds with which every word that starts so begins.

    Names have Russian words as lemmas.
    """
    if not word.isascii():
        word = (
            _shared_start([word[: max(len(word) - 2, 3)], release.normaliser.norm(word)]) or word[0]
        )
    return _shared_start([as_heard(word + more) for more in ("", *_CONTINUATIONS)])


def _shared_start(words: list[str]) -> str:
    return commonprefix(words)  # noqa: RUF071


def _hits(release: Release, asked: Search, rows: Ints) -> Iterator[_Hit]:
    table, words, seen = release.table, _words(asked.text), set[int]()
    lemmas, typed = [release.normaliser.norm(word) for word in words], " ".join(words)

    def spelling(record: NameRecord) -> tuple[str, str] | None:
        for text in record.spellings:
            plain = " ".join(_words(text))
            pairs = zip(words, lemmas, strict=True)
            if all(
                f" {word}" in f" {plain}" or f" {lemma} " in f" {record.norm} "
                for word, lemma in pairs
            ):
                return text, plain
        return None

    for part in np.split(rows, range(_NAMES_AT_ONCE, len(rows), _NAMES_AT_ONCE)):
        hits, facts = [], table.facts(part)[["concept", "listed", "preferred_length"]].tolist()
        for row, record, (concept, listed, length) in zip(
            part.tolist(), table.names(part), facts, strict=True
        ):
            if named := spelling(record):
                text, plain = named
                is_main = listed and (len(text) == length or record.lang != "ENG")
                order = plain != typed, not plain.startswith(typed), not is_main, len(text)
                hits.append(_Hit(order, row, concept, text, record.lang))
        for hit in sorted(hits):
            if (key := hit.concept if asked.by_concept else hit.row) not in seen:
                seen.add(key)
                yield hit


def _described(release: Release, hits: Sequence[_Hit]) -> list[NameMatch]:
    table, rows = release.table, np.array([hit.row for hit in hits], np.int64)
    concepts = table.concepts(np.array([hit.concept for hit in hits], np.int64))
    official = ((table.facts(rows)["listed"] > 0) & ~table.is_alias(rows)).tolist()
    terms, matches = release.terms.of_concepts(concept.cui for concept in concepts), []
    for hit, concept, is_official, group in zip(
        hits, concepts, official, table.group_of(rows), strict=True
    ):
        named = [
            t for t in terms[concept.cui] if t.level and t.text.casefold() == hit.name.casefold()
        ]
        term = min(named, key=lambda t: (not t.current, t.level == "LLT"), default=None)
        preferred = shown_name(concept.preferred, hit.name, hit.lang)
        match = NameMatch(concept.cui, hit.name, preferred, table.groups[group], is_official)
        if term:
            match = replace(match, code=term.key, level=term.level, current=term.current)
        matches.append(replace(match, is_grouping=release.terms.is_grouping(concept.cui)))
    return matches


def _words(text: str) -> list[str]:
    return BARE_WORD.findall(text.lower() if text.isascii() else plain_word(text))
