"""The points of a collection: their ids, payloads and indexes. See docs/direct-read.md."""

import hashlib

FILTER_FIELDS = ("sources", "semantic_types")

DOCUMENTED_FIELDS = [
    *("cui", "norm", "lang", "langs", "names", "order", "preferred", "semantic_types", "codes"),
    *("sources", "term_types", "counts", "codes_at", "all_codes"),
    *("obsolete_codes", "parents", "children"),
]
"""What a server's points hold."""

SERVER_INDEXES = {
    **dict.fromkeys(("norm", "cui", "lang", "all_codes", *FILTER_FIELDS), False),
    "langs": True,
}
"""The keyword indexes that direct readers have, and whether the graph gets links for each."""

FOLDER_INDEXES = {"norm": False, "langs": True}
"""A folder also indexes each of `FILTER_FIELDS` for which its release has a value."""


def point_id(group: str, norm: str, cui: str) -> int:
    digest = hashlib.blake2b(f"{group}\0{norm}\0{cui}".encode(), digest_size=8).digest()
    return int.from_bytes(digest) >> 1


def code_key(source: str, code: str) -> str:
    """A value of `all_codes`. It is in capitals, since people type codes in any case."""
    return f"{source.strip()}:{code.strip()}".upper()
