"""A correction outranks whatever the ranking chose."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace

from msgspec.structs import asdict

from linker.index import Correction, Filter, IndexedName, Release, concept_record
from linker.retrieval import Corrections, Query
from linker.terminology import current_concepts
from linker.text import language
from linker.types import Candidate, Result


def corrected(
    results: list[Result],
    queries: Sequence[Query],
    corrections: Corrections,
    release: Release,
    only: Filter,
    top_k: int,
) -> list[Result]:
    """A correction is passed over if the release lacks its concept, or the filter excludes it."""
    found = {query: _find(corrections, query) for query in set(queries)}
    concepts = current_concepts(release, (c.cui for c in found.values() if c and c.cui))
    for at, query in enumerate(queries):
        correction = found[query]
        if correction and correction.cui is None:
            results[at] = replace(
                results[at], candidates=(), confidence=0.0, abstained=True, corrected=True
            )
        elif correction and (name := concepts.get(correction.cui or "")) and only.keeps(name):
            results[at] = _led_by(results[at], correction, name, top_k)
    return results


def _find(corrections: Corrections, query: Query) -> Correction | None:
    """A correction of the long form comes before one of the abbreviation."""
    texts = filter(None, (query.long_text, query.text))
    return next(filter(None, (corrections.find(t, query.group) for t in texts)), None)


def _led_by(result: Result, correction: Correction, name: IndexedName, top_k: int) -> Result:
    score = max((candidate.score for candidate in result.candidates), default=0.0) + 1
    first = Candidate(
        name=correction.text,
        lang=language(correction.text),
        type=name.group,
        score=score,
        match="correction",
        similarity=1.0,
        found_by=["correction"],
        **deepcopy(asdict(concept_record(name))),
    )
    candidates = (first, *(c for c in result.candidates if c.cui != name.cui))[:top_k]
    return replace(result, candidates=candidates, confidence=1.0, abstained=False, corrected=True)
