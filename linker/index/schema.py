"""The points of a collection: their ids, payloads and indexes. See docs/direct-read.md."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Self

from linker.store import Json

FORMAT_1_INDEXES = {
    "norm": False,
    "cui": False,
    "keys": False,
    "annotated_by": False,
    "lang": False,
    "langs": True,
}
"""What a collection has if its manifest does not say. This never changes."""

FILTER_FIELDS = ("sources", "semantic_types")

INDEXED_FIELDS = {**FORMAT_1_INDEXES, **dict.fromkeys(FILTER_FIELDS, False), "all_codes": False}
"""The keyword indexes of new collections, and whether the graph gets links for each."""


def point_id(group: str, norm: str, cui: str) -> int:
    digest = hashlib.blake2b(f"{group}\0{norm}\0{cui}".encode(), digest_size=8).digest()
    return int.from_bytes(digest) >> 1


@dataclass(slots=True)
class IndexedName:
    """One normal form of one concept: its group, and what the name table is made from.

    Old collections lack newer fields, so each field that is added needs a default.
    """

    group: str
    cui: str
    norm: str
    lang: str
    names: list[str]
    langs: Sequence[str] = ()
    keys: Sequence[str] = ()
    order: int = 0
    listed: int = 0
    is_preferred: bool = False
    counts: dict[str, int] = field(default_factory=dict)
    concept_listed: int = 0
    concept_counts: dict[str, int] = field(default_factory=dict)
    preferred: dict[str, str] = field(default_factory=dict)
    semantic_types: Sequence[str] = ()
    codes: dict[str, list[str]] = field(default_factory=dict)
    sources: Sequence[str] = ()
    term_types: dict[str, dict[str, str]] = field(default_factory=dict)
    codes_at: str | None = None
    """Where `codes` is cut short, the `norm` of the concept's point in this group that has all."""

    @classmethod
    def of(cls, group: str, payload: Json) -> Self:
        return cls(group, **{name: payload[name] for name in payload.keys() & _NAME_FIELDS})


NAME_FIELDS = [f.name for f in fields(IndexedName) if f.name != "group"]
_NAME_FIELDS = frozenset(NAME_FIELDS)

CONCEPT_FIELDS = ["obsolete_codes", "parents", "children"]
"""Only one point of a concept in each group has these, and `all_codes`."""


def code_key(source: str, code: str) -> str:
    """A value of `all_codes`. It is in capitals, since people type codes in any case."""
    return f"{source.strip()}:{code.strip()}".upper()
