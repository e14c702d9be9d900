"""One step in the hierarchy, for a browser of the dictionary."""

from dataclasses import dataclass, replace

from linker.index.name_table import of_all_sources
from linker.index.release import Release
from linker.terminology.concepts import one_concept, read_concepts
from linker.types import NameMatch

_MOST_PATHS, _LONGEST_PATH, MOST_CHILDREN = 20, 30, 500


@dataclass(frozen=True)
class Branch:
    """`paths` each run from the top to the concept, the primary one first.

    `children` is a page of the `total` concepts under it, and `terms` holds its own, such as LLTs.
    """

    paths: list[list[NameMatch]]
    children: list[NameMatch]
    total: int
    terms: list[NameMatch]


def branch(release: Release, identifier: str | None, offset: int = 0) -> Branch:
    """Without an identifier, the top of a terminology that has grouping terms."""
    if identifier is None:
        groupings = [
            *release.terms.groupings,
            *filter(release.terms.is_grouping, release.terms.headings),
        ]
        numbers = release.table.concept_numbers(groupings)
        pairs = zip(release.table.concepts(numbers), release.table.details(numbers), strict=True)
        tops = sorted({concept.cui for concept, details in pairs if not details.parents})
        return Branch([], _page(release, tops, offset), len(tops), [])
    cui = one_concept(release, identifier)
    children, paths = sorted(set(_relatives(release, cui, "children"))), _paths(release, cui)
    named = _named(release, [step for path in paths for step in path])
    own = release.terms.of_concepts([cui])[cui]
    primary = {code for term in own for code in term.above.values()}
    paths.sort(
        key=lambda path: -sum((named[s].code or ":").partition(":")[2] in primary for s in path)
    )
    concept = named[cui]
    terms = [
        NameMatch(
            cui, term.text, concept.name, concept.type, True, term.key, term.level, term.current
        )
        for term in own
        if term.level and term.level != concept.level
    ]
    terms.sort(key=lambda term: (not term.name.isascii(), term.name.casefold()))
    shown = [[named[step] for step in path] for path in paths]
    return Branch(shown, _page(release, children, offset), len(children), terms)


def _relatives(release: Release, cui: str, kind: str) -> list[str]:
    """In UMLS, those of a source with levels, if the concept has any."""
    (details,) = release.table.details(release.table.concept_numbers([cui]))
    by_source = getattr(details, kind) or {}
    levelled = {
        source: cuis for source, cuis in by_source.items() if source.upper() in release.terms.levels
    }
    return of_all_sources(levelled or by_source)


def _paths(release: Release, cui: str) -> list[list[str]]:
    whole, growing = list[list[str]](), [[cui]]
    while growing and len(whole) < _MOST_PATHS:
        path = growing.pop()
        parents = [p for p in _relatives(release, path[0], "parents") if p not in path]
        if parents and len(path) < _LONGEST_PATH:
            growing += [[parent, *path] for parent in reversed(parents)]
        else:
            whole.append(path)
    return whole


def _page(release: Release, cuis: list[str], offset: int) -> list[NameMatch]:
    named = _named(release, cuis[offset : offset + MOST_CHILDREN])
    return sorted(named.values(), key=lambda match: match.name.casefold())


def _named(release: Release, cuis: list[str]) -> dict[str, NameMatch]:
    terms, named = release.terms.of_concepts(cuis), {}
    for cui, concept in read_concepts(release, cuis).items():
        main = min((t for t in terms[cui] if t.level), key=lambda t: t.level == "LLT", default=None)
        name, is_grouping = concept.name_in(), release.terms.is_grouping(cui)
        match = NameMatch(cui, name, name, concept.group, is_grouping=is_grouping)
        named[cui] = replace(match, code=main.key, level=main.level) if main else match
    return named
