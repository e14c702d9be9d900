"""What a person's decision names: concepts, by their ids, codes or exact names."""

from collections.abc import Iterable, Sequence

from linker.corrections.log import Choice
from linker.errors import InputError
from linker.index.release import Release
from linker.index.schema import IndexedName
from linker.terminology.concepts import current_concepts, one_concept
from linker.terminology.umls import is_cuiless, with_prefix

NONE = "none"
PARTS = "parts"


def choices_of(release: Release, decision: str) -> list[Choice]:
    """Several have `;` between them, unless the whole is a name. For `none` the list is empty."""
    if decision.lower() == NONE or is_cuiless(decision):
        return []
    if ";" in decision and (whole := _by_name(release, decision)):
        return [whole]
    items = [item.strip() for item in decision.split(";") if item.strip()] or [decision]
    return list(dict.fromkeys(_choice(release, item) for item in items))


def written(choices: Sequence[Choice]) -> str:
    """As a decision that gives the same choices again."""
    return "; ".join(choice.code or choice.cui for choice in choices) or NONE


def followed(release: Release, choices: Iterable[Choice]) -> dict[Choice, IndexedName]:
    """Each choice's concept today, unless it is gone. A chosen LLT is followed to its new PT."""
    wanted = set(choices)
    terms = release.terms.of_codes(choice.code.upper() for choice in wanted)
    now = {c: next((term.cui for term in terms[c.code.upper()]), c.cui) for c in wanted}
    concepts = current_concepts(release, {*now.values(), *(choice.cui for choice in wanted)})
    found = {c: concepts.get(cui) or concepts.get(c.cui) for c, cui in now.items()}
    return {choice: concept for choice, concept in found.items() if concept}


def _choice(release: Release, text: str) -> Choice:
    text = with_prefix(text, release.manifest.only_prefix)
    try:
        cui = one_concept(release, text)
    except InputError as error:
        if found := _by_name(release, text):
            return found
        if text.isdecimal():
            raise InputError(f"there is no candidate {text}; for a code, write SAB:CODE") from None
        if ":" in text:
            raise
        raise InputError(f"{error}, or give a concept's exact name") from None
    terms = release.terms.of_codes([text.upper()])[text.upper()]
    code = next((f"{term.source}:{term.code}" for term in terms if term.level), cui)
    return Choice(cui, "" if code == cui else code)


def _by_name(release: Release, text: str) -> Choice | None:
    """Of the concepts with the name, an event comes before a grouping, and then a listed name."""
    name, norms = text.casefold(), [release.normaliser.norm(text)]
    points = (p for g in release.groups for p in release.find(g, "norm", norms, ["cui"]))
    cuis = sorted({point.payload["cui"] for point in points})
    claims, terms = {}, release.terms.of_concepts(cuis)
    for group in release.groups:
        for point in release.find(group, "cui", cuis, ["cui", "names", "preferred"]):
            if name in map(str.casefold, point.payload["names"]):
                cui, preferred = point.payload["cui"], point.payload.get("preferred", {}).values()
                named = [t for t in terms[cui] if t.level and t.text.casefold() == name]
                terms[cui] = [term for term in named if term.current]
                is_event = cui not in release.terms.groupings
                claims[cui] = is_event, name in map(str.casefold, preferred), bool(terms[cui])
    best = [cui for cui, claim in claims.items() if claim == max(claims.values())]
    if len(best) > 1:
        listed = ", ".join(sorted(best)[:10])
        raise InputError(f"{text[:40]!r} is a name of several concepts; write one of {listed}")
    if not best:
        return None
    codes = sorted(f"{term.source}:{term.code}" for term in terms[best[0]])
    return Choice(best[0], codes[0] if codes and best[0] not in codes else "")
