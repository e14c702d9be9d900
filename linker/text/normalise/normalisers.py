"""Normalisers: pure functions from a name or mention to the strings that the index is keyed by."""

from collections.abc import Callable
from dataclasses import dataclass

from linker.text.normalise import keys, medical_v1, paper, tokens, variants_v1


def _no_keys(_text: str) -> tuple[str, ...]:
    return ()


@dataclass(frozen=True)
class Normaliser:
    """`norm` is the exact key and the encoder's input; the keys find looser spellings.

    Indexes store the output of `norm` and `name_keys`, so changing either needs a new `version`,
    with the old one kept for the indexes that name it.
    """

    name: str
    version: int
    norm: Callable[[str], str]
    name_keys: Callable[[str], tuple[str, ...]] = _no_keys
    mention_keys: Callable[[str], tuple[str, ...]] = _no_keys


NORMALISERS = [
    Normaliser("medical", 1, medical_v1.norm, variants_v1.name_keys, variants_v1.mention_keys),
    Normaliser("medical", 2, tokens.norm, keys.name_keys, keys.mention_keys),
    Normaliser("paper", 1, paper.norm),
    Normaliser("lower", 1, paper.lower),
]
"""Every version that an index may name."""

DEFAULT_NORMALISER = "medical"


def newest_normaliser(name: str = DEFAULT_NORMALISER) -> Normaliser:
    return max((n for n in NORMALISERS if n.name == name), key=lambda n: n.version)
