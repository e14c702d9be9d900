"""The points of a collection: their ids, payloads and indexes. See docs/direct-read.md."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, fields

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

SERVER_INDEXES = {
    **dict.fromkeys(("norm", "cui", "lang", "all_codes", *FILTER_FIELDS), False),
    "langs": True,
}
"""The keyword indexes that direct readers have, and whether the graph gets links for each."""

FOLDER_INDEXES = {"norm": False, "langs": True}
"""A folder also indexes each of `FILTER_FIELDS` for which its release has a value."""

OLD_SPELLINGS, OLD_LEXICON = "spellings1", "lexicon1"
"""The collections that versions 0.2 and 0.3 put under a manifest's `additions`."""


def point_id(group: str, norm: str, cui: str) -> int:
    digest = hashlib.blake2b(f"{group}\0{norm}\0{cui}".encode(), digest_size=8).digest()
    return int.from_bytes(digest) >> 1


@dataclass(slots=True)
class IndexedName:
    """One normal form of one concept: its group, and the fields of its payload.

    Empty fields are left out of a payload, and only older releases have those for ranking.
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


NAME_FIELDS = [f.name for f in fields(IndexedName) if f.name != "group"]

CONCEPT_FIELDS = ["obsolete_codes", "parents", "children"]
"""Only one point of a concept in each group has these, and `all_codes`."""

DOCUMENTED_FIELDS = [
    *("cui", "norm", "lang", "langs", "names", "order", "preferred", "semantic_types", "codes"),
    *("sources", "term_types", "counts", "codes_at", "all_codes", *CONCEPT_FIELDS),
]
"""What a server's points hold."""


def code_key(source: str, code: str) -> str:
    """A value of `all_codes`. It is in capitals, since people type codes in any case."""
    return f"{source.strip()}:{code.strip()}".upper()
