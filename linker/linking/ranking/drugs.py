"""Doubting a drug that is only spelt like a known one, as `Амоксиклав` is like amoxicillin."""

from dataclasses import replace

from linker.text.dosing import without_dosing
from linker.text.typos import is_typo_of
from linker.types import Result

_MOST_CONFIDENCE = 0.75


def is_drug_by_likeness(result: Result) -> bool:
    """Whether a search found the drug, and it is not clearly a misspelling of that one alone."""
    if not result.candidates or result.corrected:
        return False
    first, *others = result.candidates
    if first.type != "CHEM" or first.match != "search":
        return False
    texts = result.text, without_dosing(result.text), result.norm
    is_typo = [
        any(is_typo_of(text, name) for text in texts for name in (c.name, *c.preferred.values()))
        for c in (first, *others)
    ]
    return not is_typo[0] or any(is_typo[1:])


def doubting_drugs(results: list[Result]) -> list[Result]:
    return [
        replace(result, confidence=_MOST_CONFIDENCE)
        if (result.confidence or 0) > _MOST_CONFIDENCE and is_drug_by_likeness(result)
        else result
        for result in results
    ]
