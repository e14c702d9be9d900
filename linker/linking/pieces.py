"""Mentions that match no name as they stand: a drug with its dosing, or a list of findings.

Their pieces are linked in the same batch as the mentions, each by itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from linker.linking.retrieval.queries import Queries, Query
from linker.text.dosing import doses, shorter_forms
from linker.text.lists import parts_of
from linker.text.stored.normalisers import Normaliser
from linker.types import Candidate, Flags, Result

_DRUG_UNITS = {"mg", "mcg", "iu"}


class _Reading(NamedTuple):
    """A text and its forms without dosing, as places among a batch's results."""

    whole: int
    shorter: list[int]


@dataclass
class Pieces:
    """`queries` follow the batch's `mentions`, and `cuts` says whose pieces they are."""

    mentions: int
    queries: list[Query] = field(default_factory=list)
    cuts: list[tuple[_Reading, list[_Reading]]] = field(default_factory=list)

    @classmethod
    def of(cls, queries: Queries, matched: Flags, normaliser: Normaliser) -> Self:
        """`matched` has a flag for each distinct query."""
        places: dict[Query, int] = {}
        count, documents = len(queries.of_mention), queries.document_of_mention

        def place(text: str, query: Query, at: int) -> int:
            defined = queries.documents[documents[at]].text.definitions
            piece = Query.of(text, query.group, query.only_lang, defined, normaliser)
            return places.setdefault(piece, count + len(places))

        def reading(whole: int, text: str, query: Query, at: int) -> _Reading:
            forms = shorter_forms(text) if query.group in ("CHEM", None) else []
            return _Reading(whole, [place(form, query, at) for form in forms])

        cuts = []
        for at in np.flatnonzero(~matched[queries.of_mention]).tolist():
            query = queries.distinct[queries.of_mention[at]]
            own = reading(at, query.text, query, at)
            parts = [reading(place(p, query, at), p, query, at) for p in parts_of(query.text)]
            if own.shorter or parts:
                cuts.append((own, parts))
        return cls(count, list(places), cuts)

    def put_together(self, results: Sequence[Result]) -> list[Result]:
        """From the results of the mentions and then of the pieces, one for each mention."""
        linked = list(results[: self.mentions])
        for own, parts in self.cuts:
            linked[own.whole] = best = _best_reading(own, results)
            if parts and not _is_matched(best):
                found = tuple(_best_reading(part, results) for part in parts)
                linked[own.whole] = replace(best, parts=found)
        return linked


def _best_reading(reading: _Reading, results: Sequence[Result]) -> Result:
    """The longest form that is a drug's name, or else the bare one: no dose is searched for.

    A word such as `solution` may belong to the name, so without a dose the surer guess wins.
    """
    whole = results[reading.whole]
    if _is_matched(whole) or not reading.shorter:
        return whole
    drugs = [results[at] for at in reading.shorter if _may_stand_for(results[at], whole)]
    best, bare = next(filter(_is_matched, drugs), None), results[reading.shorter[-1]]
    if best is None and _has_a_dose(whole, bare):
        best = _without_other_doses(bare, whole)
    if best is None and drugs and (drugs[-1].confidence or 0) > (whole.confidence or 0):
        best = drugs[-1]
    if best is None:
        return whole
    candidates = (replace(c, match="variant") if c.match == "exact" else c for c in best.candidates)
    return replace(best, text=whole.text, norm=whole.norm, candidates=tuple(candidates))


def _may_stand_for(shorter: Result, whole: Result) -> bool:
    if not shorter.candidates:
        return shorter.corrected
    return shorter.candidates[0].type == "CHEM" and _agrees(shorter.candidates[0], whole)


def _agrees(candidate: Candidate, whole: Result) -> bool:
    return not (stated := doses(whole.text)) or doses(candidate.name) <= stated


def _has_a_dose(whole: Result, bare: Result) -> bool:
    """An amount may also be a finding's, as in `burn 20%` or `blood loss 500 ml`."""
    units = {unit for _, unit in doses(whole.text)}
    if whole.type == "CHEM" or any(c.type == "CHEM" for c in bare.candidates[:1]):
        return bool(units)
    return bool(units & _DRUG_UNITS) and not _is_matched(bare)


def _without_other_doses(bare: Result, whole: Result) -> Result:
    kept = tuple(candidate for candidate in bare.candidates if _agrees(candidate, whole))
    if bare.confidence is not None and kept[:1] != bare.candidates[:1]:
        # The confidence was that of the candidate that has gone.
        bare = replace(bare, confidence=min(bare.confidence, round(1 - bare.confidence, 4)))
    return replace(bare, candidates=kept, abstained=not kept)


def _is_matched(result: Result) -> bool:
    return result.corrected or any(candidate.match != "search" for candidate in result.candidates)
