"""Doubts about a drug: it is only spelt like a known one, or the index has a closer product."""

from linker.text.dosing import without_dosing
from linker.text.products import product_of
from linker.text.typos import is_typo_of
from linker.types import Candidate, Result


def is_only_spelt_alike(result: Result) -> bool:
    """Unless it is clearly a misspelling of the first drug alone. `Амоксиклав` is none."""
    texts = result.text, without_dosing(result.text), result.norm
    is_typo = [
        any(is_typo_of(text, name) for text in texts for name in (c.name, *c.preferred.values()))
        for c in result.candidates
    ]
    return not is_typo[0] or any(is_typo[1:])


def closer_products(text: str, first: Candidate, others: tuple[Candidate, ...]) -> list[Candidate]:
    """Those with the ingredient and the strength, if `first` lacks the strength or the form."""
    product, named = product_of(text), product_of(first.name)
    if not (product.strengths and product.forms - {"oral"}) or (named.strengths and named.forms):
        return []
    return [
        other
        for other in others
        if (closer := product_of(other.name)).forms
        and product.words <= closer.words
        and set(product.strengths) == set(closer.strengths)
    ]
