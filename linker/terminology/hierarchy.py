"""The hierarchy of concepts: descendants, ancestors, and filters that may name a branch."""

from collections.abc import Iterable
from typing import Literal

from linker.errors import InputError
from linker.index.filters import Filter, known_values, listed
from linker.index.name_table import of_all_sources
from linker.index.release import Release
from linker.terminology.concepts import concept_of, one_concept, preferred_names
from linker.terminology.levels import Leveller

Subsumption = Literal["equivalent", "subsumes", "subsumed-by", "not-subsumed"]

_LONGEST_PATH = 30


def descendants(release: Release, identifier: str, source: str | None = None) -> set[str]:
    branch = release.table.descendants([one_concept(release, identifier)], source)
    if len(branch) == 1:
        _check_has_hierarchy(release)
    return branch


def subsumption(release: Release, one: str, other: str, source: str | None = None) -> Subsumption:
    """By the hierarchy of one `source`, or of all."""
    first, second = one_concept(release, one), one_concept(release, other)
    if first == second:
        return "equivalent"
    if first in _ancestors(release, second, source):
        return "subsumes"
    if second in _ancestors(release, first, source):
        return "subsumed-by"
    _check_has_hierarchy(release)
    return "not-subsumed"


def _ancestors(release: Release, cui: str, source: str | None) -> set[str]:
    reached, generation = set[str](), {cui}
    while generation:
        reached |= generation
        by_source = (
            d.parents or {}
            for d in release.table.details(release.table.concept_numbers(generation))
        )
        above = (
            parents.get(source, ()) if source else of_all_sources(parents) for parents in by_source
        )
        generation = {parent for parents in above for parent in parents} - reached
    return reached


def _check_has_hierarchy(release: Release) -> None:
    if not release.table.has_hierarchy:
        raise InputError(
            f"release {release.name} has no hierarchy, so it cannot tell what is a kind of what; "
            "ingest UMLS with MRREL.RRF, or give your table a `parent` column"
        )


def has_subcodes(release: Release, cui: str, source: str | None = None) -> bool:
    """Whether a heading of a classification has others under it. `source` names one in UMLS."""
    if not (source or cui.partition(":")[0] in release.terms.classifications):
        return False
    details = release.table.details(release.table.concept_numbers([cui]))
    sources = {name.upper() for detail in details for name in detail.children or ()}
    return source in sources if source else bool(sources)


def filter_of(
    release: Release,
    sources: Iterable[str] | None,
    semantic_types: Iterable[str] | None,
    under: Iterable[str] | None,
) -> Filter:
    return Filter(
        tuple(sorted(known_values(release.manifest, "sources", sources))),
        tuple(sorted(known_values(release.manifest, "semantic_types", semantic_types))),
        tuple(sorted({one_concept(release, identifier) for identifier in listed(under)})),
    )


def path_above(release: Release, identifier: str) -> list[str]:
    """The names above a concept, nearest first: on its primary path, or else by first parents."""
    cui = one_concept(release, identifier)
    for levels in release.terms.levels.values():
        place = Leveller(release, levels).place(cui)
        if names := [term.text for term in place.path.values() if term.cui != cui]:
            return list(dict.fromkeys(names))
    path = [cui]
    while len(path) < _LONGEST_PATH and (concept := concept_of(release, path[-1])):
        parents = [parent for parent in of_all_sources(concept.parents) if parent not in path]
        if not parents:
            break
        path.append(parents[0])
    return list(map(preferred_names(release, path).__getitem__, path[1:]))
