"""Which column has which role, whatever its case, order or usual other name."""

import re
from collections.abc import Iterable, Mapping, Sequence

from linker.errors import InputError

# If a header has several of a role's spellings, the first one listed here is used.
_MAIN_SPELLINGS = {
    "cui": ["umlscui", "cui", "conceptid"],
    "name": ["conceptname", "name", "str", "term"],
    "text": ["text", "mention"],
    "type": ["semantictype", "entitytype", "semanticgroup", "type", "group"],
    "lang": ["lang", "language", "lat"],
    "document_id": ["documentid", "docid", "document"],
    "spans": ["spans", "span"],
    "context": ["context"],
}
# These are common words, so they mark a row as the header only if it also has a name column.
_EXTRA_SPELLINGS = {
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
_SPELLINGS = _MAIN_SPELLINGS | _EXTRA_SPELLINGS


def plain(cell: str) -> str:
    """A column's title without case, spaces or punctuation, unless it is all punctuation."""
    return re.sub(r"[\W_]", "", cell).lower() or cell.strip()


def parse_role(text: str) -> str:
    for role, spellings in _SPELLINGS.items():
        if plain(text) in spellings:
            return role
    raise InputError(f"--column has no role {text!r}; use one of {', '.join(_SPELLINGS)}")


def positions(cells: Sequence[str], named: Mapping[str, str]) -> dict[str, list[int]]:
    """The position of each role's column, or several if the header repeats it.

    `named` has the titles that the user gave to roles. They overrule the usual spellings.
    """
    by_title: dict[str, list[int]] = {}
    for position, cell in enumerate(cells):
        by_title.setdefault(plain(cell), []).append(position)
    titles = {role: plain(title) for role, title in named.items() if plain(title) in by_title}
    free = by_title.keys() - titles.values()
    for role, spellings in _SPELLINGS.items():
        if usual := [spelling for spelling in spellings if spelling in free]:
            titles.setdefault(role, usual[0])
    return {role: by_title[title] for role, title in titles.items()}


def first_of(cells: Sequence[str], wanted: Iterable[str]) -> list[int]:
    """The position of the first wanted title that the cells have, if any."""
    titles = [*map(plain, cells)]
    return [titles.index(title) for title in map(plain, wanted) if title in titles][:1]


def places_of(cells: Sequence[str], wanted: Iterable[str]) -> dict[str, int]:
    """The position of each wanted title that the cells have. Its exact spelling is preferred."""
    return {
        title: cells.index(title) if title in cells else position
        for title in wanted
        for position in first_of(cells, [title])
    }


def of_roles(cells: Sequence[str], named: Mapping[str, str]) -> list[int]:
    """The positions of the roles' columns, if there are enough of them for a header."""
    roles = positions(cells, named)
    telling = roles.keys() if "name" in roles else roles.keys() - _EXTRA_SPELLINGS.keys()
    is_header = len(telling) > 1 or "text" in roles or roles.keys() >= {"alias", "target"}
    return [first for first, *_ in roles.values()] if is_header else []
