"""Mentions that match no name as they stand: a drug with its dosing, or a list of findings.

Their pieces are linked in the same batch as the mentions, each by itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from linker.linking.policy.drugs import closer_products
from linker.linking.retrieval.queries import Queries, Query
from linker.text.dosing import doses, shorter_forms
from linker.text.lists import parts_of
from linker.text.products import product_of
from linker.text.stored.normalisers import Normaliser
from linker.types import Candidate, Flags, Result

_DRUG_UNITS = {"mg", "mcg", "iu"}


class _Forms(NamedTuple):
    """A text and its forms without dosing, as positions among a batch's results."""

    whole: int
    shorter: list[int]


@dataclass
class Pieces:
    """`queries` follow the batch's `mentions`, and `cuts` pairs each mention with its parts."""

    mentions: int
    queries: list[Query] = field(default_factory=list)
    cuts: list[tuple[_Forms, list[_Forms]]] = field(default_factory=list)

    @classmethod
    def of(cls, queries: Queries, matched: Flags, normaliser: Normaliser) -> Self:
        """`matched` has a flag for each distinct query."""
        positions: dict[Query, int] = {}
        count = len(queries.of_mention)

        def position_of(text: str, mention: int) -> int:
            query = queries.distinct[queries.of_mention[mention]]
            defined = queries.documents[queries.document_of_mention[mention]].text.definitions
            piece = Query.of(text, query.group, query.only_lang, defined, normaliser)
            return positions.setdefault(piece, count + len(positions))

        def forms_of(whole: int, text: str, mention: int) -> _Forms:
            may_be_drug = queries.distinct[queries.of_mention[mention]].group in ("CHEM", None)
            shorter = shorter_forms(text) if may_be_drug else []
            return _Forms(whole, [position_of(form, mention) for form in shorter])

        cuts = []
        for mention in np.flatnonzero(~matched[queries.of_mention]).tolist():
            text = queries.distinct[queries.of_mention[mention]].text
            forms = forms_of(mention, text, mention)
            parts = [forms_of(position_of(part, mention), part, mention) for part in parts_of(text)]
            if forms.shorter or parts:
                cuts.append((forms, parts))
        return cls(count, list(positions), cuts)

    def put_together(self, results: Sequence[Result]) -> list[Result]:
        """From the results of the mentions and then of the pieces, one for each mention."""
        linked = list(results[: self.mentions])
        for forms, parts in self.cuts:
            linked[forms.whole] = best = _best_form(forms, results)
            if parts and not _is_matched(best):
                of_parts = tuple(_best_form(part, results) for part in parts)
                linked[forms.whole] = replace(best, parts=of_parts)
        return linked


def _best_form(forms: _Forms, results: Sequence[Result]) -> Result:
    """The longest form that is a drug's name, or else the form without any dosing.

    A word such as `solution` may belong to the name, so without a dose the surer guess wins.
    """
    whole = results[forms.whole]
    if _is_matched(whole) or not forms.shorter:
        return whole
    drugs = [results[at] for at in forms.shorter if _may_stand_for(results[at], whole)]
    best, bare = next(filter(_is_matched, drugs), None), results[forms.shorter[-1]]
    if best is None and _has_a_dose(whole, bare):
        best = _without_other_doses(bare, whole)
    if best is None and drugs and (drugs[-1].confidence or 0) > (whole.confidence or 0):
        best = drugs[-1]
    if best is None:
        return whole
    candidates = [replace(c, match="variant") if c.match == "exact" else c for c in best.candidates]
    if candidates:
        closer = closer_products(whole.text, candidates[0], whole.candidates)
        candidates = list({c.cui: c for c in (candidates[0], *closer, *candidates)}.values())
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
    """Another strength of the drug is still a better answer than another drug."""
    ingredients = product_of(whole.text).words
    same_drug = [c for c in bare.candidates if ingredients <= product_of(c.name).words]
    agreeing = [candidate for candidate in bare.candidates if _agrees(candidate, whole)]
    ordered = [*(c for c in same_drug if c in agreeing), *same_drug, *agreeing]
    kept = tuple({candidate.cui: candidate for candidate in ordered}.values())
    if bare.confidence is not None and not (kept[:1] == bare.candidates[:1] == (*agreeing[:1],)):
        # The confidence was that of a candidate that has gone, or it overlooked the strength.
        bare = replace(bare, confidence=min(bare.confidence, round(1 - bare.confidence, 4)))
    return replace(bare, candidates=kept, abstained=not kept)


def _is_matched(result: Result) -> bool:
    return result.corrected or any(candidate.match != "search" for candidate in result.candidates)
