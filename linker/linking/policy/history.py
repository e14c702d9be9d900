"""When a match with past coding is not enough: it hides an event, or the coders disagreed."""

from collections.abc import Sequence

import numpy as np

from linker.index.release import Release
from linker.index.runs import Runs
from linker.text.lists import parts_of
from linker.types import Result

_LEAST_AGREEMENT = 0.9
"""Below this share, the next coder chose another concept about one time in four, or more often."""


def hides_an_event(release: Release, result: Result) -> bool:
    """Past coding may have given `nausea and vomiting` just one of its two concepts."""
    if not (release.manifest.has_annotations and (parts := parts_of(result.text))):
        return False
    table, first = release.table, result.candidates[0]
    places, rows = table.rows_of_norms(map(release.normaliser.norm, [first.name, *parts]))
    facts = table.facts(rows)
    is_first = facts["concept"] == table.concept_numbers([first.cui])[0]
    is_official = (facts["listed"][(places == 0) & is_first] > 0).any()
    return not is_official and bool(set(places[~is_first]) - set(places[is_first]) - {0})


def disagreements(release: Release, results: Sequence[Result]) -> list[str | None]:
    """The reason for each result that rests on a wording which past coding gave several concepts.

    A terminology's own name for the concept outranks past coding, so it never has one.
    """
    reasons: list[str | None] = [None] * len(results)
    if not (release.is_terminology and release.manifest.has_annotations):
        return reasons
    # The shorter names of a classification's headings are our own work, and not official.
    official = "is_preferred" if release.manifest.is_classification else "listed"
    firsts = [(row, r.candidates[0]) for row, r in enumerate(results) if r.candidates]
    table = release.table
    places, rows = table.rows_of_norms(release.normaliser.norm(first.name) for _, first in firsts)
    of_names, facts = Runs.of(places, len(firsts)), table.facts(rows)
    for place in np.flatnonzero(of_names.sizes > 1).tolist():
        row, first = firsts[place]
        claims = facts[of_names.offsets[place] : of_names.offsets[place + 1]]
        chosen = claims[np.isin(claims["concept"], table.concept_numbers([first.cui]))]
        agreeing, total = chosen["documents"].sum(), claims["documents"].sum()
        if not chosen[official].any() and agreeing < _LEAST_AGREEMENT * total:
            reasons[row] = f"past coding disagrees: {agreeing} of {total} chose this concept"
    return reasons
