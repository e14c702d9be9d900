"""A terminology's own names outrank what past coding made of them."""

from collections.abc import Sequence

import numpy as np

from linker.index.release import Release
from linker.linking.retrieval.candidates import HitKind, Hits
from linker.linking.retrieval.queries import Query
from linker.terminology.hierarchy import has_subcodes
from linker.text.equivalence.meaning import same_meaning
from linker.types import Flags, Ints


def without_overruled_history(release: Release, queries: Sequence[Query], hits: Hits) -> Hits:
    """Where a query is a current official name, drop the matches that only annotations give."""
    if not release.is_terminology:
        return hits
    matches = np.flatnonzero((hits.kind <= HitKind.VARIANT) & ~hits.short_form)
    facts, of_query = release.table.facts(hits.name[matches]), hits.query[matches]
    is_history = facts["listed"] == 0
    if not len(listed := np.flatnonzero(~is_history & np.isin(of_query, of_query[is_history]))):
        return hits
    asked = [queries[row] for row in of_query[listed].tolist()]
    official = listed[_are_official(release, asked, facts["concept"][listed].astype(np.int64))]
    pairs = (of_query << 32) + facts["concept"]
    overruled = (
        is_history & np.isin(of_query, of_query[official]) & ~np.isin(pairs, pairs[official])
    )
    return hits.take(np.delete(np.arange(len(hits.name)), matches[overruled]))


def _are_official(release: Release, queries: Sequence[Query], concepts: Ints) -> Flags:
    """History may still refine a heading that cannot be filed, or a term that is not current."""
    cuis = [concept.cui for concept in release.table.concepts(concepts)]
    terms, official = release.terms.of_concepts(cuis), []
    for query, cui in zip(queries, cuis, strict=True):
        named = [term for term in terms[cui] if term.level and same_meaning(query.text, term.text)]
        is_current = any(t.current for t in named) if named else release.manifest.ontology_ids
        is_fileable = not (release.terms.is_grouping(cui) or has_subcodes(release, cui))
        official.append(is_current and is_fileable and not query.long_text)
    return np.array(official, bool)
