"""Vocabulary tables and annotated mention tables."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial

from linker.errors import InputError
from linker.linking.documents import parallel_key
from linker.tables import streams
from linker.tables.reading.roles import Row, Table
from linker.terminology.levels import MEDDRA
from linker.terminology.umls import (
    GROUP_OF_TYPE,
    is_cuiless,
    parse_cui,
    parse_group,
    parse_label,
    parse_language,
    with_prefix,
)
from linker.text.stored.script import language
from linker.types import MAX_NAME_LENGTH
from loader.sources import outlines
from loader.sources.records import Name, Record, Selection, Skip, too_long

log = logging.getLogger(__name__)

_ROLES = ("cui", "type", "lang")
_VOCABULARY_ROLES = ("name", *_ROLES, "source", "code", "tui", "preferred")
_TUI = re.compile("T[0-9]{3}", re.IGNORECASE)

_Cells = Mapping[str, str]


def is_annotations(table: Table) -> bool:
    roles = table.named if table.named & {"name", "text"} else table.columns.keys()
    return "text" in roles and ("name" not in roles or "document_id" in roles)


def read_annotations(table: Table, selection: Selection) -> Iterator[Record]:
    """If the sources have one terminology, a bare number is its code. MedDRA needs no type."""
    prefix = selection.terminologies[0] if len(selection.terminologies) == 1 else None
    default = selection.default_group or ("DISO" if prefix == MEDDRA.source else "")
    table.require(cui="UMLS_CUI", **({} if default else {"type": "entity_type"}))
    name = streams.spelt(table.path.name)

    def names(cells: _Cells, position: int) -> list[Name]:
        cui = parse_label(with_prefix(cells["cui"], prefix), ontology_ids=selection.own_ids)
        group = parse_group(cells.get("type") or default)
        document = parallel_key(cells.get("document_id") or f"{name} {position}")
        return [Name(cui, group, cells["text"], _language(cells, "text"), document=document)]

    return _records(table, table.rows("text", "document_id", *_ROLES), "text", names)


def read_vocabulary(
    table: Table, selection: Selection, title: str, prefix: str | None
) -> Iterator[Record]:
    """`title` stands for the source of codes that are given without one."""
    present, roles = table.columns.keys(), list(_VOCABULARY_ROLES)
    if "cui" not in present and present & {"id", "code"}:
        if not prefix:
            raise InputError(
                f"{table.path}: the header has no CUI column; add it, or keep the table's own ids "
                f"with --prefix {table.path.name}=NAME"
            )
        roles.append("id")
    else:
        table.require(cui="CUI")
    if not (present & {"type", "tui"} or selection.default_group):
        raise InputError(
            f"{table.path}: the header has no semantic_type column; add it, or give --type"
        )
    table.require(name="concept_name")
    outlined = [role for role in outlines.ROLES if len(table.columns.get(role, ())) == 1]
    used = {at for role in (*roles, *outlined) for at in table.columns.get(role, ())}
    if unused := [cell for at, cell in enumerate(table.header) if at not in used and cell.strip()]:
        log.info("%s: not using the columns %s", table.path, ", ".join(map(repr, unused[:20])))
    names = partial(_listed_names, selection, prefix or title.upper(), prefix)
    rows = table.rows(*roles)
    if not outlined:
        return _records(table, rows, "name", names)
    outline = outlines.Outline(table.path, prefix or title.upper(), prefix)
    return _outlined(table, outline, partial(table.rows, *roles, optional=outlined), names)


def _outlined(
    table: Table,
    outline: outlines.Outline,
    rows: Callable[[], Iterator[Row]],
    names: Callable[[_Cells, int], list[Name]],
) -> Iterator[Record]:
    """The table is read twice, since a row may name an id that comes later."""
    for number, cells, problem in rows():
        with suppress(InputError):
            for name in names(cells, 0)[:1] if not problem and cells["name"] else ():
                outline.add(number, name.cui, cells)
    yield from outline.records()

    def placed(cells: _Cells, position: int) -> list[Record]:
        return [record for name in names(cells, position) for record in outline.placed(name, cells)]

    yield from _records(table, rows(), "name", placed)


def _listed_names(
    selection: Selection, default_source: str, prefix: str | None, cells: _Cells, _position: int
) -> list[Name]:
    source, code = cells.get("source", ""), cells.get("code", "")
    codes = [(source or default_source, code)] if code else []
    if prefix:
        bare_id = cells.get("cui", cells.get("id", code)).removeprefix(f"{prefix}:")
        cui = _prefixed(prefix, bare_id)
        codes += [] if code and not source else [(prefix, bare_id)]
    else:
        cui = _cui(cells["cui"], selection)
    groups, tuis = _groups_and_types(
        cells.get("type", ""), cells.get("tui", ""), selection.default_group
    )
    if source and not selection.takes_vocabulary(source):
        return []
    lang, preferred = _language(cells, "name"), cells.get("preferred", "").lower() in outlines.YES
    return [
        Name(cui, g, cells["name"], lang, preferred, source, tuple(codes), tuis) for g in groups
    ]


def _cui(text: str, selection: Selection) -> str:
    try:
        return parse_cui(text, ontology_ids=selection.own_ids)
    except InputError as error:
        raise InputError(f"{error}, or keep a table's own ids with --prefix") from None


def _prefixed(prefix: str, bare_id: str) -> str:
    try:
        return parse_cui(f"{prefix}:{bare_id}", ontology_ids=True)
    except InputError:
        raise InputError(
            f"malformed id {bare_id[:40]!r}; start it with a letter or a digit, and keep it to "
            "one line of 100 characters"
        ) from None


@lru_cache(maxsize=4096)
def _groups_and_types(
    kind: str, tui: str, default: str | None
) -> tuple[list[str], tuple[str, ...]]:
    """A row's groups and semantic types, from its cells `type` and `tui`."""
    tuis = _semantic_types(tui or (kind if _TUI.match(kind) else ""))
    if kind and not _TUI.match(kind):
        return [parse_group(kind)], tuis
    return sorted({GROUP_OF_TYPE[t] for t in tuis}) or [parse_group(default or "")], tuis


def _semantic_types(cell: str) -> tuple[str, ...]:
    tuis = sorted(set(re.findall(r"\w+", cell.upper())))
    if unknown := [tui for tui in tuis if tui not in GROUP_OF_TYPE]:
        raise InputError(f"unknown semantic type {unknown[0][:40]!r}; write a TUI such as T047")
    return tuple(tuis)


def _language(cells: _Cells, column: str) -> str:
    return parse_language(cells["lang"]) if cells.get("lang") else language(cells[column])


def _records(
    table: Table, rows: Iterator[Row], column: str, names: Callable[[_Cells, int], Sequence[Record]]
) -> Iterator[Record]:
    for position, (number, cells, problem) in enumerate(rows):
        text = cells.get(column, "")
        if len(text) > MAX_NAME_LENGTH:
            raise too_long(f"{table.path}, row {number}")
        try:
            if problem or not text:
                raise InputError(problem or "the name is empty; fill it in or remove the row")
            if is_cuiless(cells.get("cui", "")):
                yield Skip(f"{table.path}, row {number}", "CUILESS", unreadable=False)
            else:
                yield from names(cells, position)
        except InputError as error:
            yield Skip(f"{table.path}, row {number}", str(error))
