"""Names that Athena maps to several concepts, or to one with a value, to keep their meaning."""

from dataclasses import replace

from linker.index.release import Release
from linker.terminology.concepts import current_concepts, shown_name
from linker.types import Result


def with_joint_concepts(results: list[Result], release: Release) -> list[Result]:
    """A result that was found through such a name gets its values, and a part for each concept."""
    if not (release.terms.has_joint_meanings or release.terms.has_values):
        return results
    terms = release.terms.of_concepts(r.candidates[0].cui for r in results if r.candidates)
    for row, result in enumerate(results):
        for first in (c for c in result.candidates[:1] if c.name not in c.preferred.values()):
            named = [term for term in terms[first.cui] if term.text == first.name]
            if values := next((term.values for term in named if term.values), None):
                results[row] = replace(result, values=release.terms.named_values(values))
            if together := next((term.together for term in named if term.together), None):
                results[row] = replace(results[row], parts=_parts(results[row], together, release))
    return results


def _parts(result: Result, cuis: list[str], release: Release) -> tuple[Result, ...]:
    first, concepts = result.candidates[0], current_concepts(release, cuis)
    return tuple(
        replace(
            result,
            text=shown_name(concept.preferred, first.name),
            candidates=(replace(first, **concept.candidate_fields()),),
        )
        for concept in filter(None, map(concepts.get, cuis))
    )
