"""A name that Athena maps to several concepts, which only together carry its meaning."""

from copy import deepcopy
from dataclasses import replace

from msgspec.structs import asdict

from linker.index.name_table import concept_record
from linker.index.release import Release
from linker.terminology.concepts import current_concepts, shown_name
from linker.types import Result


def with_joint_concepts(results: list[Result], release: Release) -> list[Result]:
    """A result that was found through such a name gets a part for each of the concepts."""
    if not release.terms.has_joint_meanings:
        return results
    terms = release.terms.of_concepts(r.candidates[0].cui for r in results if r.candidates)
    for at, result in enumerate(results):
        for first in result.candidates[:1]:
            named = (term.together for term in terms[first.cui] if term.text == first.name)
            together = next(filter(None, named), None)
            if together and first.name not in first.preferred.values():
                concepts, parts = current_concepts(release, together), []
                for concept in (concepts[cui] for cui in together if cui in concepts):
                    facts = deepcopy(asdict(concept_record(concept)))
                    text = shown_name(concept.preferred, first.name)
                    own = replace(first, type=concept.group, **facts)
                    parts.append(replace(result, text=text, candidates=(own,)))
                results[at] = replace(result, parts=tuple(parts))
    return results
