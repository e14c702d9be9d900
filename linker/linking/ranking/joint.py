"""Names that Athena maps to several concepts at once, since no single one has their meaning."""

from dataclasses import replace

from linker.index.release import Release
from linker.terminology.concepts import current_concepts, shown_name
from linker.types import Result


def with_joint_concepts(results: list[Result], release: Release) -> list[Result]:
    """A result that was found through such a name gets a part for each of the concepts."""
    if not release.terms.has_joint_meanings:
        return results
    terms = release.terms.of_concepts(r.candidates[0].cui for r in results if r.candidates)
    for row, result in enumerate(results):
        for first in result.candidates[:1]:
            named = (term.together for term in terms[first.cui] if term.text == first.name)
            together = next(filter(None, named), None)
            if together and first.name not in first.preferred.values():
                results[row] = replace(result, parts=_parts(result, together, release))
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
