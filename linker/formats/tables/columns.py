"""Which column has which role, whatever its case, order or usual other name."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from linker.errors import InputError
from linker.formats.cells import Named

# If a header has several of a role's spellings, the first one listed here is used.
_SPELLINGS = {
    "cui": ["umlscui", "cui", "conceptid"],
    "name": ["conceptname", "name", "str", "term"],
    "text": ["text", "mention"],
    "type": ["semantictype", "entitytype", "semanticgroup", "type", "group"],
    "lang": ["lang", "language", "lat"],
    "document_id": ["documentid", "docid", "document"],
    "spans": ["spans", "span"],
    "context": ["context"],
    "source": ["sab", "source", "vocabulary"],
    "code": ["code", "conceptcode", "sourcecode"],
    "tui": ["tui", "tuis"],
    "preferred": ["preferred", "ispreferred", "ispref"],
    "id": ["id"],
    "parent": ["parent", "parents", "parentcode", "parentid"],
    "level": ["level"],
    "current": ["current", "iscurrent"],
    "replaced_by": ["replacedby"],
    "alias": ["alias"],
    "target": ["target"],
    "rewrite": ["rewrite"],
}
_VOCABULARY_EXTRAS = {
    "source",
    "code",
    "tui",
    "preferred",
    "id",
    "parent",
    "level",
    "current",
    "replaced_by",
    "alias",
    "target",
    "rewrite",
}
"""These are common words, so they mark a row as the header only if it also has a name column."""


def plain(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell).lower() or cell.strip()


def parse_role(text: str) -> str:
    for role, spellings in _SPELLINGS.items():
        if plain(text) in spellings:
            return role
    raise InputError(f"--column has no role {text!r}; use one of {', '.join(_SPELLINGS)}")


def positions(cells: Sequence[str], named: Named) -> dict[str, list[int]]:
    """Where each role's column is; in several places, if the header repeats it."""
    places: dict[str, list[int]] = {}
    for at, cell in enumerate(cells):
        places.setdefault(plain(cell), []).append(at)
    found = {role: places[plain(h)] for role, h in named.items() if plain(h) in places}
    taken = {plain(named[role]) for role in found}
    for role, spellings in _SPELLINGS.items():
        usual = [places[s] for s in spellings if s in places and s not in taken]
        if usual:
            found.setdefault(role, usual[0])
    return found


def first_of(cells: Sequence[str], wanted: Iterable[str]) -> list[int]:
    """The place of the first wanted title that the cells have, if any."""
    titles = [*map(plain, cells)]
    return [titles.index(title) for title in map(plain, wanted) if title in titles][:1]


def of_roles(cells: Sequence[str], named: Named) -> list[int]:
    """The places of the roles' columns, if there are enough of them for a header."""
    found = positions(cells, named)
    telling = found.keys() if "name" in found else found.keys() - _VOCABULARY_EXTRAS
    is_header = len(telling) > 1 or "text" in found or found.keys() >= {"alias", "target"}
    return [at[0] for at in found.values()] if is_header else []


def no_header(path: Path) -> InputError:
    return InputError(
        f"{path}: found no header row; a vocabulary has the columns CUI, lang, semantic_type, "
        "concept_name (name others with --column ROLE=HEADER); a mention file document_id, text, "
        "entity_type, spans, UMLS_CUI; aliases alias, target; and rewrites text, type, rewrite"
    )
