"""From a ranking's columns to the objects that a caller gets."""

from itertools import islice
from math import isnan

import numpy as np

from linker.linking.ranking.scores import Ranking
from linker.linking.retrieval.candidates import HitKind, Route
from linker.linking.retrieval.searcher import Searcher
from linker.types import Candidate, Floats, Match, Result

_MATCHES: dict[int, Match] = {HitKind.EXACT: "exact", HitKind.VARIANT: "variant"}
_ROUTE_NAMES = {route.value: str(route.name).lower().replace("_", "-") for route in Route}
_FOUND_BY = [
    [name for route, name in _ROUTE_NAMES.items() if routes & route]
    for routes in range(sum(_ROUTE_NAMES) + 1)
]


def results_of(top: Ranking, confidence: Floats, searcher: Searcher) -> list[Result]:
    """`top` holds only the candidates to show."""
    candidates, release = iter(_candidates(top, searcher)), searcher.release.name
    columns = (c.tolist() for c in (top.query, top.gloss, top.sizes, top.entropy, confidence))
    return [
        Result(
            query.text,
            query.group,
            query.lang,
            query.norm,
            release,
            None if isnan(entropy) else entropy,
            None if isnan(probability) else probability,
            not size,
            tuple(islice(candidates, size)),
            gloss or None,
        )
        for query, gloss, size, entropy, probability in zip(*columns, strict=True)
    ]


def _candidates(top: Ranking, searcher: Searcher) -> list[Candidate]:
    table, described, rows = searcher.release.table, top.described, top.row
    columns = (
        top.query[top.runs.owner],
        described.group[rows],
        top.scores,
        described.kind[rows],
        _cosines(top, searcher),
        described.routes[rows],
        table.is_alias(described.name[rows]),
    )
    records = table.names(described.name[rows]), table.concepts(described.concept[rows])
    return [
        Candidate(
            concept.cui,
            name.spellings[0],
            query.only_lang or name.lang,
            group,
            score,
            _MATCHES.get(max(kind, HitKind.VARIANT) if is_alias else kind, "search"),
            cosine,
            concept.preferred,
            concept.semantic_types,
            concept.codes,
            [*_FOUND_BY[routes], *["alias"] * is_alias],
            concept.term_types,
        )
        for name, concept, query, group, score, kind, cosine, routes, is_alias in zip(
            *records, *(column.tolist() for column in columns), strict=True
        )
    ]


def _cosines(top: Ranking, searcher: Searcher) -> Floats:
    """Ranking may use an estimate, but a name that is shown gets its true cosine."""
    described = top.described
    cosines = described.cosine[top.row]
    if len(unknown := np.flatnonzero(np.isnan(cosines))):
        rows, first, again = np.unique(top.row[unknown], return_index=True, return_inverse=True)
        queries = top.query[top.runs.owner[unknown[first]]]
        pairs = zip(queries, described.short_form[rows], strict=True)
        norms = [(query.norm if short else query.meaning, query.group) for query, short in pairs]
        cosines[unknown] = searcher.cosines(norms, described.name[rows])[again]
    return cosines
