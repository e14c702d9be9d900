"""`loader diff`: what changed between two releases. Both are compared in a temporary file."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

import numpy as np
from msgspec import json

from linker.errors import StoreError
from linker.index.manifest import Manifest
from linker.index.name_table import ConceptRecord, NameTable, of_all_sources
from linker.index.release import Release
from linker.store.protocol import Inspector
from linker.system.progress import progress
from linker.terminology.concepts import shown_name, successors
from linker.types import Ints

KINDS = (
    "added",
    "removed",
    "merged",
    "renamed",
    "codes_changed",
    "names_moved",
    "moved",
    "path_changed",
)

_BATCH = 2000
_PAGE = 10_000
# `side` is 0 for a row of the old release, and 1 for a row of the new one.
_SCHEMA = """
PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -16384;
CREATE TABLE concepts (side, cui, name, preferred, codes);
CREATE TABLE names (norm, side, cui, name);
CREATE TABLE above (kind, cui, side, codes, PRIMARY KEY (kind, cui, side)) WITHOUT ROWID;
CREATE TABLE merged (cui PRIMARY KEY, successor) WITHOUT ROWID;
CREATE TABLE changes (kind, change);
"""
# Each concept with its old and new name, preferred names and codes, and its successor.
_CONCEPTS = """
    SELECT cui, max(iif(side, NULL, name)), max(iif(side, name, NULL)),
        max(iif(side, NULL, preferred)), max(iif(side, preferred, NULL)),
        max(iif(side, NULL, codes)), max(iif(side, codes, NULL)), successor
    FROM concepts LEFT JOIN merged USING (cui) GROUP BY cui
"""
# Each normal form that both releases have, but for different sets of concepts.
_NAMES = """
    SELECT min(name), json_group_array(cui) FILTER (WHERE old),
        json_group_array(cui) FILTER (WHERE new)
    FROM (
        SELECT norm, cui, min(name) AS name, NOT min(side) AS old, max(side) AS new
        FROM names GROUP BY norm, cui
    ) GROUP BY norm HAVING max(old) AND max(new) AND NOT min(old AND new)
"""
# Each concept of both releases that has other parents, or another primary path. A release that
# tells nothing of one of these is not compared in it.
_MOVES = """
    SELECT kind, cui, name, old, new FROM (
        SELECT kind, cui, max(iif(side, NULL, codes)) AS old, max(iif(side, codes, NULL)) AS new
        FROM above WHERE kind IN (SELECT kind FROM above GROUP BY kind HAVING min(side) < max(side))
        GROUP BY kind, cui
    ) JOIN (
        SELECT cui, max(iif(side, name, NULL)) AS name FROM concepts
        GROUP BY cui HAVING min(side) < max(side)
    ) USING (cui) WHERE old IS NOT new
"""


class Difference(NamedTuple):
    """How a concept or a name differs between two releases.

    For a name that has moved, `cui` is None, and `before` and `after` list its concepts.
    """

    cui: str | None
    name: str
    before: Any = None
    after: Any = None


class Comparison:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._db = database

    @property
    def counts(self) -> dict[str, int]:
        counted = self._db.execute("SELECT kind, count(*) FROM changes GROUP BY kind")
        return dict.fromkeys(KINDS, 0) | dict(counted)

    def changes(self, kind: str) -> Iterator[Difference]:
        rows = self._db.execute("SELECT change FROM changes WHERE kind = ?", [kind])
        return (Difference(*json.decode(change)) for (change,) in rows)


@contextmanager
def compared(store: Inspector, old: Manifest, new: Manifest) -> Iterator[Comparison]:
    with closing(sqlite3.connect("")) as database:
        try:
            database.executescript(_SCHEMA)
            _load(database, store, old, new)
            rows = ((kind, json.encode(list(change))) for kind, change in _changes(database))
            database.executemany("INSERT INTO changes VALUES (?,?)", rows)
        except sqlite3.OperationalError as error:
            raise StoreError(
                f"cannot compare the releases in the temporary folder: {error}; free space there, "
                "or set TMPDIR to a larger disk"
            ) from error
        yield Comparison(database)


def _load(database: sqlite3.Connection, store: Inspector, old: Manifest, new: Manifest) -> None:
    with progress("comparing", "names", old.names + new.names) as bar:
        for side, manifest in enumerate((old, new)):
            # Names are compared by the newer release's normal forms.
            norm = None if manifest.uses(new.normaliser) else new.normaliser.norm
            release = Release.live(store, name=manifest.release)
            for group in release.groups:
                rows = release.table.rows_of_group(group)
                for page in np.split(rows, range(_PAGE, len(rows), _PAGE)):
                    _add_rows(database, side, release.table, page, norm)
                    bar.update(len(page))
            _add_above(database, "path_changed", side, _primary_paths(release))
    gone = database.execute("SELECT cui FROM concepts GROUP BY cui HAVING NOT max(side)")
    while cuis := [cui for (cui,) in gone.fetchmany(_BATCH)]:
        database.executemany("INSERT INTO merged VALUES (?,?)", successors(release, cuis).items())


def _add_rows(
    database: sqlite3.Connection,
    side: int,
    table: NameTable,
    rows: Ints,
    norm: Callable[[str], str] | None,
) -> None:
    """With `norm`, the names are normalised again by it."""
    numbers, of_row = np.unique(table.facts(rows)["concept"], return_inverse=True)
    concepts, names = table.concepts(numbers), table.names(rows)
    cuis = [concepts[place].cui for place in of_row.tolist()]
    name_rows = (
        (key, side, cui, name.spellings[0])
        for name, cui in zip(names, cuis, strict=True)
        for key in (map(norm, name.spellings) if norm else [name.norm])
    )
    database.executemany("INSERT INTO names VALUES (?,?,?,?)", name_rows)
    last_name = {cui: name.spellings[0] for name, cui in zip(names, cuis, strict=True)}
    concept_rows = ((side, *_concept_row(c, last_name[c.cui])) for c in concepts)
    database.executemany("INSERT INTO concepts VALUES (?,?,?,?,?)", concept_rows)
    parents = (sorted(set(of_all_sources(details.parents))) for details in table.details(numbers))
    _add_above(database, "moved", side, zip((c.cui for c in concepts), parents, strict=True))


def _primary_paths(release: Release) -> Iterator[tuple[str, list[str]]]:
    """The codes above each concept's main term. Its LLTs are passed over."""
    for term in release.terms:
        if term.level == "PT" or (term.level != "LLT" and term.key == term.cui.upper()):
            yield term.cui, [f"{term.source}:{code}" for code in term.above.values()]


def _add_above(
    database: sqlite3.Connection, kind: str, side: int, above: Iterable[tuple[str, list[str]]]
) -> None:
    rows = ((kind, cui, side, json.encode(codes)) for cui, codes in above if codes)
    database.executemany("INSERT OR IGNORE INTO above VALUES (?,?,?,?)", rows)


def _concept_row(concept: ConceptRecord, any_name: str) -> tuple[str, str, bytes, bytes]:
    codes = sorted(f"{source}:{code}" for source, codes in concept.codes.items() for code in codes)
    name = shown_name(concept.preferred, any_name)
    return concept.cui, name, json.encode(concept.preferred), json.encode(codes)


def _changes(database: sqlite3.Connection) -> Iterator[tuple[str, Difference]]:
    for cui, was, name, *facts, successor in database.execute(_CONCEPTS):
        if was is None:
            yield "added", Difference(cui, name)
        elif name is None:
            yield "merged" if successor else "removed", Difference(cui, was, after=successor)
        else:
            before, after, old_codes, new_codes = map(json.decode, facts)
            if langs := [k for k in sorted(before) if after.get(k, before[k]) != before[k]]:
                names = ({lang: side[lang] for lang in langs} for side in (before, after))
                yield "renamed", Difference(cui, name, *names)
            if old_codes != new_codes:
                yield "codes_changed", Difference(cui, name, old_codes, new_codes)
    for name, *sides in database.execute(_NAMES):
        yield "names_moved", Difference(None, name, *(sorted(json.decode(side)) for side in sides))
    for kind, cui, name, *sides in database.execute(_MOVES):
        yield kind, Difference(cui, name, *(json.decode(side or "[]") for side in sides))
