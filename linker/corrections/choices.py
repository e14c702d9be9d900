"""What a person's decision names: concepts, by their ids, codes or exact names."""

import re
from collections.abc import Iterable, Sequence

from linker.corrections.log import Choice
from linker.errors import InputError
from linker.index.release import Release
from linker.terminology.concepts import IndexedConcept, current_concepts, one_concept, read_concepts
from linker.terminology.umls import is_cuiless, with_prefix
from linker.types import Result

NONE = "none"
PARTS = "parts"
QUERY = "query"
_VALUED = re.compile(r"([^\s=]+)((?: ?= ?OMOP:[0-9]{1,18})+)", re.IGNORECASE)


def choices_of(release: Release, decision: str) -> list[Choice]:
    """Several have `;` between them, unless the whole is a name. For `none` the list is empty."""
    if decision.lower() == NONE or is_cuiless(decision):
        return []
    if ";" in decision and (whole := _by_name(release, decision)):
        return [whole]
    items = [item.strip() for item in decision.split(";") if item.strip()] or [decision]
    return list(dict.fromkeys(_choice(release, item) for item in items))


def check_can_be_filed(release: Release, choices: Iterable[Choice]) -> None:
    for choice in choices:
        if release.terms.is_grouping(choice.cui):
            raise InputError(f"{choice.cui} is a grouping term; choose one of the terms under it")


def linked_parts(result: Result) -> list[tuple[str, str]]:
    """The text and the first concept of each part of a term."""
    return [(part.text, first.cui) for part in result.parts for first in part.candidates[:1]]


def choices_of_parts(release: Release, parts: Iterable[tuple[str, str]]) -> list[Choice]:
    """The decision `parts`, given each part's text and concept."""
    choices = [
        choice._replace(part=text) for text, cui in parts for choice in choices_of(release, cui)
    ]
    if not choices:
        raise InputError("the term has no parts with a concept; name its concepts")
    return choices


def written(choices: Sequence[Choice]) -> str:
    """The text of a decision that `choices_of` reads as these choices."""
    return "; ".join(" = ".join([c.code or c.cui, *c.values.split()]) for c in choices) or NONE


def choice_of_first(result: Result) -> Choice:
    first, values = result.candidates[0], " ".join(value.cui for value in result.values)
    return Choice(first.cui, first.chosen_code or "", values=values)


def followed(release: Release, choices: Iterable[Choice]) -> dict[Choice, IndexedConcept]:
    """Each choice's concept today, unless it is gone. A chosen LLT is followed to its new PT."""
    wanted = set(choices)
    terms = release.terms.of_codes(choice.code.upper() for choice in wanted)
    by_code = {c: next((term.cui for term in terms[c.code.upper()]), c.cui) for c in wanted}
    concepts = current_concepts(release, {*by_code.values(), *(choice.cui for choice in wanted)})
    today = {c: concepts.get(cui) or concepts.get(c.cui) for c, cui in by_code.items()}
    return {choice: concept for choice, concept in today.items() if concept}


def _choice(release: Release, text: str) -> Choice:
    if valued := _VALUED.fullmatch(text):
        values = " ".join(f"OMOP:{id_}" for id_ in re.findall("[0-9]+", valued[2]))
        return _choice(release, valued[1])._replace(values=values)
    text = with_prefix(text, release.manifest.only_prefix)
    try:
        cui = one_concept(release, text)
    except InputError as error:
        if named := _by_name(release, text):
            return named
        if text.isdecimal():
            raise InputError(f"there is no candidate {text}; for a code, write SAB:CODE") from None
        if ":" in text:
            raise
        raise InputError(f"{error}, or give a concept's exact name") from None
    terms = release.terms.of_codes([text.upper()])[text.upper()]
    code = next((f"{term.source}:{term.code}" for term in terms if term.level), cui)
    return Choice(cui, "" if code == cui else code)


def _by_name(release: Release, text: str) -> Choice | None:
    """Of several concepts with the name, prefer an event to a grouping term, then one that has it
    as its preferred name, and then one that has it as a current term."""
    table, name = release.table, text.casefold()
    _, rows = table.rows_of_norms([release.normaliser.norm(text)])
    cuis = [record.cui for record in table.concepts(table.facts(rows)["concept"])]
    claims, terms = {}, release.terms.of_concepts(cuis)
    for cui, concept in read_concepts(release, cuis).items():
        if name in map(str.casefold, concept.names):
            named = [term for term in terms[cui] if term.level and term.text.casefold() == name]
            terms[cui] = [term for term in named if term.current]
            is_event = cui not in release.terms.groupings
            is_preferred = name in map(str.casefold, concept.preferred.values())
            claims[cui] = is_event, is_preferred, bool(terms[cui])
    best = [cui for cui, claim in claims.items() if claim == max(claims.values())]
    if len(best) > 1:
        listed = ", ".join(sorted(best)[:10])
        raise InputError(f"{text[:40]!r} is a name of several concepts; write one of {listed}")
    if not best:
        return None
    codes = sorted(f"{term.source}:{term.code}" for term in terms[best[0]])
    return Choice(best[0], codes[0] if codes and best[0] not in codes else "")
