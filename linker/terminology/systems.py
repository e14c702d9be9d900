"""A release's sources as code systems: what a code is called, and what it is in another source."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from linker.index.manifest import PREFIXES
from linker.index.release import Release
from linker.index.schema import code_key
from linker.terminology.concepts import concept_of, concepts_by_code, shown_name
from linker.terminology.hierarchy import Subsumption, subsumption
from linker.types import Concept

UMLS = "UMLS"
_URIS = {
    "http://snomed.info/sct": ("SCT", "SNOMEDCT_US", "SNOMED", "SNOMEDCT"),
    "https://fhir-terminology.ohdsi.org": ("OMOP",),
    "http://terminology.hl7.org/CodeSystem/mdr": ("MDR", "MEDDRA", "MDRRUS"),
    "http://loinc.org": ("LNC", "LOINC"),
    "http://www.nlm.nih.gov/research/umls/rxnorm": ("RXNORM",),
    "http://www.nlm.nih.gov/research/umls": (UMLS,),
    "http://hl7.org/fhir/sid/icd-10": ("ICD10",),
    "http://hl7.org/fhir/sid/icd-10-cm": ("ICD10CM",),
    "http://hl7.org/fhir/sid/icd-9-cm": ("ICD9CM",),
    "http://www.whocc.no/atc": ("ATC",),
    "https://www.nlm.nih.gov/mesh": ("MSH", "MESH"),
    "http://human-phenotype-ontology.org": ("HPO",),
}
OTHER_URIS = {"http://meddra.org": "http://terminology.hl7.org/CodeSystem/mdr"}
_CONCEPTS_AT_ONCE = 2000


class System(NamedTuple):
    source: str
    uri: str
    version: str


@dataclass(frozen=True)
class Entry:
    """A code. `names` are by language, the preferred one first.

    `is_own` is false if the code only leads to the concepts, whose names then stand in for its own.
    """

    code: str
    concepts: list[Concept]
    names: dict[str, list[str]]
    is_active: bool
    is_own: bool
    level: str = ""
    properties: list[tuple[str, str]] = field(default_factory=list)

    def display(self, lang: str) -> str:
        return shown_name({own: names[0] for own, names in self.names.items()}, self.code, lang)


def systems_of(release: Release) -> dict[str, System]:
    """By URI. A source that has no usual one gets a name of ours."""
    manifest = release.manifest
    sources = {source.upper(): source for source in manifest.filters["sources"]}
    sources |= {} if manifest.ontology_ids else {UMLS: UMLS}
    versions = {PREFIXES.get(s.kind, UMLS): s.version for s in manifest.sources if s.version}
    named = {
        uri: next((sources[n] for n in names if n in sources), "") for uri, names in _URIS.items()
    }
    named |= {f"urn:biomedical-linker:{s}": s for s in sources.values() if s not in named.values()}
    return {uri: System(s, uri, versions.get(s) or release.name) for uri, s in named.items() if s}


def entry_of(release: Release, source: str, code: str) -> Entry | None:
    if source == UMLS:
        concepts = list(filter(None, [concept_of(release, code)]))
        is_active = all(concept.status == "current" for concept in concepts)
    else:
        concepts = concepts_by_code(release, f"{source}:{code}") if code.strip() else []
        concepts = concepts or list(filter(None, [concept_of(release, f"{source}:{code}")]))
        current = [c for c in concepts if c.status == "current" and code in c.codes.get(source, ())]
        concepts, is_active = current or concepts, bool(current)
    if not concepts:
        return None
    key, first = code_key(source, code), concepts[0]
    terms = [term for term in release.terms.of_codes([key])[key] if term.text and not term.domain]
    of_concept = release.terms.of_concepts([first.cui])[first.cui]
    is_standard = any(source in (t.source, t.vocabulary) for t in of_concept if t.domain)
    is_own = is_standard or not any(term.domain for term in of_concept)
    names: dict[str, list[str]] = {}
    for term in (term for term in terms if term.level or not is_own):
        names.setdefault(term.lang or "ENG", []).append(term.text)
    names = names or {
        lang: [*filter(None, [first.preferred.get(lang)]), *listed]
        for lang, listed in first.names.items()
    }
    level = min((term.level for term in terms if term.level), key="LLT".__eq__, default="")
    properties = [("domain-id", term.domain) for term in of_concept if term.domain and is_own][:1]
    successors = [] if is_active else codes_in(release, source, first.successor or first.cui)
    properties += [("replaced-by", other) for other in successors[:1] if other != code]
    names = {lang: list(dict.fromkeys(listed)) for lang, listed in names.items()}
    return Entry(code, concepts, names, is_active, is_own, level, properties)


def codes_in(release: Release, source: str, cui: str) -> list[str]:
    """The concept's current codes in a source, its main one first."""
    records = release.table.concepts(release.table.concept_numbers([cui]))
    return [
        code for r in records for code in ([cui] if source == UMLS else r.codes.get(source, ()))
    ]


def hierarchy_source(release: Release, source: str) -> str | None:
    """UMLS keeps each source's hierarchy apart. Any other release has just one."""
    return source if source != UMLS and not release.manifest.ontology_ids else None


def subsumes(release: Release, source: str, one: Entry, other: Entry) -> Subsumption:
    """An LLT shares its PT's concept, but lies under that PT and has nothing under itself."""
    if one.code == other.code:
        return "equivalent"
    cuis = (entry.concepts[0].successor or entry.concepts[0].cui for entry in (one, other))
    outcome = subsumption(release, next(cuis), next(cuis), hierarchy_source(release, source))
    if one.level == "LLT":
        is_under = other.level != "LLT" and outcome in ("equivalent", "subsumed-by")
        return "subsumed-by" if is_under else "not-subsumed"
    if other.level == "LLT":
        return "subsumes" if outcome in ("equivalent", "subsumes") else "not-subsumed"
    return outcome


def translations(
    release: Release, source: str, entry: Entry, target: str
) -> Iterator[tuple[Entry, bool]]:
    """Each code of the target for the same concept, and whether the two are known to be equivalent.

    They are not if either is only mapped to the concept, is an LLT, or is one of several codes.
    """
    for concept in entry.concepts:
        cui = concept.successor or concept.cui
        others = list(
            filter(None, (entry_of(release, target, c) for c in codes_in(release, target, cui)))
        )
        others = [other for other in others if other.level != "LLT"] or others
        siblings = [] if entry.level else codes_in(release, source, cui)
        is_only = len(others) == len(entry.concepts) == 1 and len(siblings) <= 1 and entry.is_active
        is_synonym = any(s.kind in ("umls", "athena") for s in release.manifest.sources)
        for other in others:
            is_whole = all(each.is_own and each.level != "LLT" for each in (entry, other))
            yield other, is_only and is_whole and (is_synonym or UMLS in (source, target))


def all_codes(release: Release, source: str, within: frozenset[str] | None) -> Iterator[str]:
    """Every current code, or those of some concepts, in the order of the concepts' ids."""
    table = release.table
    if within is not None:
        numbers = np.sort(table.concept_numbers(within))
    elif (passing := table.passing({"sources": [source]} if source != UMLS else {})) is not None:
        numbers = np.unique(table.facts(np.flatnonzero(passing))["concept"]).astype(np.int64)
    else:
        numbers = np.arange(table.concept_count)
    for part in np.split(numbers, range(_CONCEPTS_AT_ONCE, len(numbers), _CONCEPTS_AT_ONCE)):
        for record in table.concepts(part):
            yield from [record.cui] if source == UMLS else record.codes.get(source, ())
