"""Normalisers: pure functions from a name or mention to the strings that the index is keyed by."""

from collections.abc import Callable
from dataclasses import dataclass

from linker.text.stored import paper, tokens
from linker.text.stored.keys import mention_keys, name_keys


def _no_keys(_text: str) -> tuple[str, ...]:
    return ()


@dataclass(frozen=True)
class Normaliser:
    """`norm` is the exact key and the encoder's input; the keys find looser spellings.

    Indexes store the output of `norm` and `name_keys`, so changing either needs a new `version`,
    and a step of `loader upgrade` for the indexes that name the old one.
    """

    name: str
    version: int
    norm: Callable[[str], str]
    name_keys: Callable[[str], tuple[str, ...]] = _no_keys
    mention_keys: Callable[[str], tuple[str, ...]] = _no_keys


NORMALISERS = [
    Normaliser("medical", 2, tokens.norm, name_keys, mention_keys),
    Normaliser("paper", 1, paper.norm),
    Normaliser("lower", 1, paper.lower),
]
"""Those that an index of today's format may name."""

DEFAULT_NORMALISER = "medical"


def newest_normaliser(name: str = DEFAULT_NORMALISER) -> Normaliser:
    return max((n for n in NORMALISERS if n.name == name), key=lambda n: n.version)
