"""Source rows from which `staging/merging.sql` makes an old release's names and concepts again.

A release does not keep its sources' rows, only what was merged from them. These functions give
other rows with the same outcome. Merging ranks a listed row by whether it is preferred, then by
whether it is obsolete, and then by its position. So every listed name first comes as obsolete,
and the few rows that must outrank the others are repeated at the end, as current.
"""

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby, repeat

from linker.terminology.umls import TERM_TYPES
from loader.sources.records import Name, Record, Relation, Retirement
from loader.upgrade.old_releases import OldConcept, OldFate, OldName


def listed_rows(name: OldName) -> Iterator[Name]:
    """They give the name its spellings, its languages and its number of vocabularies."""
    best = _row(name, name.names[0])._replace(obsolete=True)
    yield best._replace(preferred=name.is_preferred)
    yield from (best._replace(text=text) for text in name.listed_spellings[1:])
    yield from (best._replace(vocabulary=f"listing {n}") for n in range(1, name.listed))
    if not name.uses:
        yield from _in_other_languages(name, best)


def annotated_rows(name: OldName, source: str) -> Iterator[Name]:
    """One for each use in this source. Repeats keep the order of the spellings."""
    repeats, first_use = _repeats_for_order(name), min(name.uses, key=lambda use: use[2])
    for use in name.uses:
        used_in, document, spelling = use
        copies = 1 + repeats.pop(spelling, 0)
        if used_in == source:
            row = _row(name, name.names[spelling])._replace(document=document)
            yield from repeat(row, copies)
            if use == first_use:
                yield from _in_other_languages(name, row)


def alias_rows(name: OldName) -> Iterator[Name]:
    """In a table of aliases, `cui` is the target."""
    return (Name(name.cui, name.group, text, name.lang) for text in name.listed_spellings)


def concept_rows(
    concept: OldConcept, names: Iterable[OldName], levelled: Container[str]
) -> Iterator[Record]:
    """They give the concept its preferred names, codes and parents, and must come last."""
    listed = [name for name in names if name.listed and not name.is_alias]
    yield from _preferred_rows(listed, concept.preferred)
    if listed:
        yield from _code_rows(concept, max(listed, key=lambda name: name.is_preferred), levelled)
    for source, parents in (concept.parents or {}).items():
        yield from (Relation(concept.cui, parent, source) for parent in parents)


def retirement_rows(fate: OldFate) -> list[Retirement]:
    if fate.successor:
        return [Retirement(fate.cui, "SY", fate.successor)]
    return [Retirement(fate.cui, "RO", other) for other in fate.related or [""]]


def _row(name: OldName, text: str) -> Name:
    return Name(name.cui, name.group, text, name.lang, semantic_types=name.semantic_types)


def _in_other_languages(name: OldName, row: Name) -> Iterator[Name]:
    return (row._replace(lang=lang) for lang in name.langs if lang != name.lang)


def _repeats_for_order(name: OldName) -> dict[int, int]:
    """Annotated spellings are ranked by their rows, so each needs more rows than the next."""
    uses = Counter(spelling for _, _, spelling in name.uses)
    repeats, rows_of_next = {}, 0
    for spelling in reversed(range(name.listed_names, len(name.names))):
        rows_of_next = max(uses[spelling], rows_of_next + 1)
        repeats[spelling] = rows_of_next - uses[spelling]
    return repeats


def _preferred_rows(names: Sequence[OldName], preferred: Mapping[str, str]) -> Iterator[Name]:
    """A row for the preferred name in each language, ahead of any other row in that language."""
    waiting = dict(preferred)

    def rows_for(lang: str) -> Iterator[Name]:
        text = waiting.pop(lang, None)
        holders = [name for name in names if text in _spellings_in(lang, name)]
        if not (text and holders):
            return
        name = max(holders, key=lambda name: (name.is_preferred, name.lang == lang))
        row = _row(name, text)._replace(preferred=name.is_preferred)
        # The name's first language and better spellings must stay ahead of this row.
        yield from rows_for(name.lang)
        better = name.names[: name.names.index(text)] or [text] * (lang != name.lang)
        yield from (row._replace(text=spelling) for spelling in better)
        yield row._replace(lang=lang)

    for lang in preferred:
        yield from rows_for(lang)


def _spellings_in(lang: str, name: OldName) -> Sequence[str]:
    """Those that can be the name's best in this language. Only the first one's is stored."""
    if lang == name.lang:
        return name.names[:1]
    return name.listed_spellings if lang in name.langs else ()


def _code_rows(concept: OldConcept, name: OldName, levelled: Container[str]) -> Iterator[Name]:
    """Any listed name can carry the codes. Only a preferred one can put a code ahead of others."""
    for obsolete, by_source in ((False, concept.codes), (True, concept.obsolete_codes or {})):
        for source, codes in by_source.items():
            if source in levelled and not obsolete:
                runs = _runs_with_levels(codes, concept.term_types.get(source, {}))
            else:
                runs = _runs_without_levels(codes)
            for run, term_type, is_ahead in runs:
                yield _row(name, name.names[0])._replace(
                    preferred=is_ahead and name.is_preferred,
                    codes=tuple((source, code) for code in run),
                    term_type=term_type,
                    obsolete=obsolete,
                )


_Run = tuple[list[str], str, bool]
"""Codes, with the term type and the preference that put them in their place.

Merging sorts a source's codes by the rank of their term type, then preferred ones first, and then
alphabetically.
"""


def _runs_without_levels(codes: Sequence[str]) -> Iterator[_Run]:
    """Their term types are not stored, so any will do that keep the order."""
    for run, term_type in zip(_ascending_runs(codes), chain(TERM_TYPES, repeat("")), strict=False):
        yield run, term_type, False


def _runs_with_levels(codes: Sequence[str], levels: Mapping[str, str]) -> Iterator[_Run]:
    """Among codes of one rank, those before a break in the alphabetical order were preferred."""

    def rank(code: str) -> str | None:
        return levels[code] if levels.get(code) in TERM_TYPES else None

    for _, of_one_rank in groupby(codes, rank):
        runs = _ascending_runs(list(of_one_rank))
        for run in runs:
            yield from (([code], levels.get(code, ""), run is not runs[-1]) for code in run)


def _ascending_runs(codes: Sequence[str]) -> list[list[str]]:
    runs: list[list[str]] = []
    for code in codes:
        if not runs or code < runs[-1][-1]:
            runs.append([])
        runs[-1].append(code)
    return runs
