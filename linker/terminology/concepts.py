"""Looking a concept up by its identifier or by a code."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from itertools import pairwise
from typing import Any

import numpy as np
from msgspec.structs import asdict

from linker.errors import InputError
from linker.index.name_table import ConceptDetails, ConceptRecord, NameRecord
from linker.index.release import Release
from linker.index.schema import code_key
from linker.terminology.umls import parse_cui, with_prefix
from linker.types import Concept, Ints


class IndexedConcept(ConceptRecord, gc=False):
    """A concept with its `rows` of the name table, by group and then by id.

    `groups` and `records` have an item for each of the rows.
    """

    number: int
    rows: Ints
    groups: list[str]
    records: list[NameRecord]

    @property
    def group(self) -> str:
        return self.groups[0]

    @property
    def names(self) -> list[str]:
        return [spelling for name in self.records for spelling in name.spellings]

    def name_in(self, lang: str = "ENG") -> str:
        return shown_name(self.preferred, self.records[0].spellings[0], lang)

    def candidate_fields(self) -> dict[str, Any]:
        """Copies of what a `Candidate` tells of its concept."""
        fields = {field: getattr(self, field) for field in ConceptRecord.__struct_fields__}
        return deepcopy(fields) | {"type": self.group}


def read_concepts(release: Release, cuis: Iterable[str]) -> dict[str, IndexedConcept]:
    """Those of `cuis` that the release has, in the order of their identifiers."""
    table = release.table
    numbers = np.unique(table.concept_numbers(cuis))
    runs, rows = table.rows_of_concepts(numbers)
    rows = rows[np.lexsort((table.ids(rows), table.group_of(rows), runs.owner))]
    groups = [table.groups[place] for place in table.group_of(rows).tolist()]
    names = table.names(rows)
    slices = (slice(*bounds) for bounds in pairwise(runs.offsets.tolist()))
    return {
        record.cui: IndexedConcept(
            **asdict(record), number=number, rows=rows[run], groups=groups[run], records=names[run]
        )
        for record, number, run in zip(table.concepts(numbers), numbers, slices, strict=True)
    }


def successors(release: Release, cuis: Iterable[str]) -> dict[str, str]:
    """The current identifier of each of `cuis` that has been merged into another."""
    fates = release.table.fates(cuis)
    return {cui: fate.successor for cui, fate in fates.items() if fate.successor}


def current_concepts(release: Release, cuis: Iterable[str]) -> dict[str, IndexedConcept]:
    """For each of `cuis`, the concept or its successor, if the release has one."""
    current = {cui: cui for cui in cuis}
    current |= successors(release, current)
    concepts = read_concepts(release, current.values())
    return {cui: concepts[now] for cui, now in current.items() if now in concepts}


def preferred_names(release: Release, cuis: Iterable[str]) -> dict[str, str]:
    """A name to show for each of `cuis` that is current, in English where there is one."""
    return {
        cui: shown_name(concept.preferred, concept.records[-1].spellings[0])
        for cui, concept in read_concepts(release, cuis).items()
    }


def shown_name(preferred: Mapping[str, str], otherwise: str, lang: str = "ENG") -> str:
    return preferred.get(lang) or preferred.get("ENG") or next(iter(preferred.values()), otherwise)


def concept_of(release: Release, cui: str) -> Concept | None:
    """All that the release knows of an identifier, current or not."""
    fate = release.table.fates([cui]).get(cui)
    successor = fate.successor if fate else None
    if concept := read_concepts(release, [successor or cui]).get(successor or cui):
        (details,) = release.table.details(np.array([concept.number]))
    elif fate:
        concept = IndexedConcept(cui, {}, [], {}, {}, -1, np.empty(0, np.int64), [], [])
        details = ConceptDetails()
    else:
        return None
    names: dict[str, set[str]] = {}
    for name in concept.records:
        names.setdefault(name.lang, set()).update(name.spellings)
    return Concept(
        cui=cui,
        status="merged" if successor else "retired" if fate else "current",
        release=release.name,
        types=sorted(set(concept.groups)),
        semantic_types=concept.semantic_types,
        preferred=concept.preferred,
        names={lang: sorted(names[lang]) for lang in sorted(names)},
        codes=concept.codes,
        successor=successor,
        related=fate.related if fate else [],
        obsolete_codes=details.obsolete_codes or {},
        term_types=concept.term_types,
        parents=details.parents or {},
        children=details.children or {},
    )


def concepts_by_code(release: Release, text: str) -> list[Concept]:
    """Those for which the code is current come first."""
    source, _, code = text.partition(":")
    if not (source.strip() and code.strip()):
        raise InputError(f"malformed code {text[:40]!r}; write SOURCE:CODE, such as MSH:D006261")
    records = release.table.concepts(release.table.concepts_with_code(code_key(source, code)))
    concepts = (concept_of(release, record.cui) for record in records)
    return sorted(filter(None, concepts), key=lambda concept: not _is_current(concept, text))


def _is_current(concept: Concept, text: str) -> bool:
    """Whether `text`, as SOURCE:CODE, is one of the concept's current codes."""
    source, _, code = text.partition(":")
    keys = (code_key(source, code) for source, codes in concept.codes.items() for code in codes)
    return code_key(source, code) in keys


def identified(release: Release, text: str) -> list[Concept]:
    """The concept that has this identifier, or else those that have this code."""
    text = with_prefix(text, release.manifest.only_prefix)
    try:
        cui = parse_cui(text, ontology_ids=release.manifest.ontology_ids)
    except InputError:
        if ":" not in text:
            raise InputError(
                f"malformed CUI {text[:40]!r}; write a C and seven digits, or SOURCE:CODE"
            ) from None
        return concepts_by_code(release, text)
    # A current LLT's id is stored as if merged into its PT. Answer for it as for a code of the PT.
    concept = concept_of(release, cui)
    if concept and not (concept.successor and _is_current(concept, cui)):
        return [concept]
    return concepts_by_code(release, cui) if ":" in cui else []


def one_concept(release: Release, text: str) -> str:
    """The current identifier of the one concept that an identifier or a code stands for."""
    concepts = identified(release, text)
    if len(concepts) > 1:
        concepts = [concept for concept in concepts if _is_current(concept, text)] or concepts
    if len(concepts) > 1:
        cuis = ", ".join(concept.cui for concept in concepts[:10])
        raise InputError(f"{text} is a code of several concepts; write one of {cuis}")
    if not (concepts and concepts[0].names):
        raise InputError(
            f"release {release.name} has no current concept {text[:40]}; "
            "find one with `linker query`"
        )
    return concepts[0].successor or concepts[0].cui
