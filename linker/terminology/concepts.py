"""Looking a concept up by its identifier or by a code."""

from collections.abc import Iterable, Mapping
from typing import Any

from linker.errors import InputError
from linker.index.release import Release
from linker.index.schema import CONCEPT_FIELDS, NAME_FIELDS, IndexedName, code_key
from linker.terminology.umls import parse_cui, with_prefix
from linker.types import Concept


def successors(release: Release, cuis: Iterable[str]) -> dict[str, str]:
    """The current identifier of each of `cuis` that has been merged into another."""
    retired = release.retired(cuis)
    return {cui: fate["successor"] for cui, fate in retired.items() if "successor" in fate}


def current_concepts(release: Release, cuis: Iterable[str]) -> dict[str, IndexedName]:
    """For each of `cuis`, or its successor, a name with all its codes, if the release has one."""
    wanted = set(cuis)
    moved = successors(release, wanted)
    now = {cui: moved.get(cui, cui) for cui in wanted}
    found: dict[str, IndexedName] = {}
    for group in release.groups:
        for point in release.find(group, "cui", sorted({*now.values()} - {*found}), NAME_FIELDS):
            if "codes_at" not in point.payload:
                found.setdefault(point.payload["cui"], IndexedName(group, **point.payload))
    return {cui: found[current] for cui, current in now.items() if current in found}


def preferred_names(release: Release, cuis: Iterable[str]) -> dict[str, str]:
    """A name to show for each of `cuis` that is current, in English where there is one."""
    wanted, fields = sorted(set(cuis)), ["cui", "preferred", "names"]
    payloads = (p.payload for g in release.groups for p in release.find(g, "cui", wanted, fields))
    return {p["cui"]: shown_name(p.get("preferred", {}), p["names"][0]) for p in payloads}


def shown_name(preferred: Mapping[str, str], otherwise: str, lang: str = "ENG") -> str:
    return preferred.get(lang) or preferred.get("ENG") or next(iter(preferred.values()), otherwise)


def concept_of(release: Release, cui: str) -> Concept | None:
    fate = release.retired([cui]).get(cui, {})
    found = []
    facts: dict[str, Any] = {}
    for group in release.groups:
        current = [fate.get("successor", cui)]
        for point in release.find(group, "cui", current, NAME_FIELDS + CONCEPT_FIELDS):
            facts |= {f: point.payload.pop(f) for f in CONCEPT_FIELDS if f in point.payload}
            found.append(IndexedName(group, **point.payload))
    if not found and not fate:
        return None
    names: dict[str, set[str]] = {}
    for name in found:
        names.setdefault(name.lang, set()).update(name.names)
    with_all_codes = (name for name in found if name.codes_at is None)
    first = next(with_all_codes, IndexedName("", cui, "", "", []))
    return Concept(
        cui=cui,
        status="merged" if "successor" in fate else "retired" if fate else "current",
        release=release.name,
        types=sorted({name.group for name in found}),
        semantic_types=list(first.semantic_types),
        preferred=first.preferred,
        names={lang: sorted(names[lang]) for lang in sorted(names)},
        codes=first.codes,
        successor=fate.get("successor"),
        related=fate.get("related", []),
        term_types=first.term_types,
        **facts,
    )


def concepts_by_code(release: Release, text: str) -> list[Concept]:
    """Those for which the code is current come first."""
    source, _, code = text.partition(":")
    if not (source.strip() and code.strip()):
        raise InputError(f"malformed code {text[:40]!r}; write SOURCE:CODE, such as MSH:D006261")
    key = code_key(source, code)
    points = (
        p for group in release.groups for p in release.find(group, "all_codes", [key], ["cui"])
    )
    concepts = (concept_of(release, cui) for cui in sorted({p.payload["cui"] for p in points}))
    return sorted(filter(None, concepts), key=lambda concept: not is_current(concept, text))


def is_current(concept: Concept, code: str) -> bool:
    source, _, own_code = code.partition(":")
    key = code_key(source, own_code)
    return any(code_key(s, own) == key for s, codes in concept.codes.items() for own in codes)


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
    # A current LLT leads to its PT as a merged id does, but it is one of that PT's codes.
    if (found := concept_of(release, cui)) and not (found.successor and is_current(found, cui)):
        return [found]
    return concepts_by_code(release, cui) if ":" in cui else []


def one_concept(release: Release, text: str) -> str:
    """The current identifier of the one concept that an identifier or a code stands for."""
    found = identified(release, text)
    if len(found) > 1:
        found = [concept for concept in found if is_current(concept, text)] or found
    if len(found) > 1:
        cuis = ", ".join(concept.cui for concept in found[:10])
        raise InputError(f"{text} is a code of several concepts; write one of {cuis}")
    if not (found and found[0].names):
        raise InputError(
            f"release {release.name} has no current concept {text[:40]}; "
            "find one with `linker query`"
        )
    return found[0].successor or found[0].cui
