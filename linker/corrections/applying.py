"""A correction outranks whatever the ranking chose."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from linker.corrections.choices import followed
from linker.corrections.log import Choice, Correction
from linker.corrections.matching import Corrections
from linker.index.filters import Filter
from linker.index.release import Release
from linker.terminology.concepts import IndexedConcept
from linker.text.stored.script import language
from linker.types import Candidate, Result


class Asked(Protocol):
    """A mention as it was looked up. `long_text` has its abbreviations spelt out, or is empty."""

    @property
    def text(self) -> str: ...
    @property
    def long_text(self) -> str: ...
    @property
    def is_defined(self) -> bool: ...
    @property
    def group(self) -> str | None: ...


def corrected(
    results: list[Result],
    queries: Sequence[Asked],
    corrections: Corrections,
    release: Release,
    only: Filter,
    top_k: int,
) -> list[Result]:
    """A correction is passed over if one of its concepts is gone, or the filter excludes all."""
    of_query = {query: _find(corrections, query) for query in set(queries)}
    concepts = followed(release, (choice for c in of_query.values() if c for choice in c.choices))
    for row, query in enumerate(queries):
        correction = of_query[query]
        if correction and all(choice in concepts for choice in correction.choices):
            kept = [c for c in correction.choices if only.keeps(concepts[c], release.table)]
            if kept or not correction.cui:
                chosen = correction.choosing(kept)
                results[row] = decided(results[row], chosen, release, concepts, top_k)
    return results


def decided(
    result: Result,
    correction: Correction,
    release: Release,
    concepts: Mapping[Choice, IndexedConcept],
    top_k: int,
) -> Result:
    """The result that a correction gives. With several concepts, each also has a part."""
    # Confirming the concept of a name that Athena gives a value keeps that value.
    matched = {c.cui: result.values for c in result.candidates[:1] if c.match != "search"}
    choices = correction.choices
    result = replace(result, corrected=True, parts=(), review_reason=None, values=())
    result = replace(result, decided_by=correction.who or None, decided_at=correction.when or None)
    if not choices:
        return replace(result, candidates=(), confidence=0.0, abstained=True)
    result, parts = replace(result, confidence=1.0, abstained=False), []
    score = max((candidate.score for candidate in result.candidates), default=0.0) + 1
    for choice in choices:
        concept = concepts[choice]
        text = choice.part or (concept.name_in(result.lang) if choices[1:] else correction.text)
        chosen = _candidate(text, choice, concept, score)
        values = release.terms.named_values(choice.values.split()) or matched.get(concept.cui, ())
        parts.append(replace(result, text=text, candidates=(chosen,), gloss=None, values=values))
    first = parts[0].candidates[0]
    candidates = (first, *(c for c in result.candidates if c.cui != first.cui))[:top_k]
    result = replace(result, values=parts[0].values)
    return replace(result, candidates=candidates, parts=tuple(parts) if parts[1:] else ())


def _find(corrections: Corrections, query: Asked) -> Correction | None:
    """A correction of an abbreviation does not apply where the document defines it."""
    texts = filter(None, (query.long_text, "" if query.is_defined else query.text))
    return next(filter(None, (corrections.find(t, query.group) for t in texts)), None)


def _candidate(text: str, choice: Choice, concept: IndexedConcept, score: float) -> Candidate:
    # A PT that has been demoted lives on as the LLT of the same code.
    is_demoted = ":" in choice.cui and choice.cui != concept.cui
    return Candidate(
        name=text,
        lang=language(text),
        score=score,
        match="correction",
        similarity=1.0,
        found_by=["correction"],
        chosen_code=choice.code or (choice.cui if is_demoted else None),
        **concept.candidate_fields(),
    )
