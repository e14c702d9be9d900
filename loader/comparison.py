"""`loader diff`: what changed between two releases. Both are compared in a temporary file."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

import orjson

from linker.errors import StoreError
from linker.index.manifest import Manifest
from linker.index.release import Release
from linker.progress import progress
from linker.store.protocol import Inspector, Json
from linker.terminology.concepts import shown_name, successors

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
_FIELDS = ["cui", "norm", "names", "preferred", "codes", "codes_at", "parents"]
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
        return (Difference(*orjson.loads(change)) for (change,) in rows)


@contextmanager
def compared(store: Inspector, old: Manifest, new: Manifest) -> Iterator[Comparison]:
    with closing(sqlite3.connect("")) as database:
        try:
            database.executescript(_SCHEMA)
            _load(database, store, old, new)
            rows = ((kind, orjson.dumps(list(change))) for kind, change in _changes(database))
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
            for group, collection in manifest.groups.items():
                for page in release.scan(group, _FIELDS):
                    payloads = [point.payload for point in page]
                    names = (
                        (key, side, p["cui"], p["names"][0])
                        for p in payloads
                        for key in (map(norm, p["names"]) if norm else [p["norm"]])
                    )
                    database.executemany("INSERT INTO names VALUES (?,?,?,?)", names)
                    # A point with `codes_at` leaves its concept's codes to another point.
                    with_codes = {p["cui"]: p for p in payloads if "codes_at" not in p}
                    concepts = ((side, *_concept_row(p)) for p in with_codes.values())
                    database.executemany("INSERT INTO concepts VALUES (?,?,?,?,?)", concepts)
                    _add_above(database, "moved", side, map(_parents, payloads))
                    bar.update(len(page))
                store.unload(collection.name)
            _add_above(database, "path_changed", side, _primary_paths(release))
    gone = database.execute("SELECT cui FROM concepts GROUP BY cui HAVING NOT max(side)")
    while cuis := [cui for (cui,) in gone.fetchmany(_BATCH)]:
        database.executemany("INSERT INTO merged VALUES (?,?)", successors(release, cuis).items())


def _parents(payload: Json) -> tuple[str, list[str]]:
    parents = (payload.get("parents") or {}).values()
    return payload["cui"], sorted({cui for own in parents for cui in own})


def _primary_paths(release: Release) -> Iterator[tuple[str, list[str]]]:
    """Of each concept's own term, and not of its LLTs."""
    for term in release.terms:
        if term.level == "PT" or (term.level != "LLT" and term.key == term.cui.upper()):
            yield term.cui, [f"{term.source}:{code}" for code in term.above.values()]


def _add_above(
    database: sqlite3.Connection, kind: str, side: int, above: Iterable[tuple[str, list[str]]]
) -> None:
    rows = ((kind, cui, side, orjson.dumps(codes)) for cui, codes in above if codes)
    database.executemany("INSERT OR IGNORE INTO above VALUES (?,?,?,?)", rows)


def _concept_row(payload: Json) -> tuple[str, str, bytes, bytes]:
    preferred = payload.get("preferred", {})
    codes = sorted(f"{s}:{code}" for s, own in payload.get("codes", {}).items() for code in own)
    name = shown_name(dict(sorted(preferred.items())), payload["names"][0])
    return payload["cui"], name, orjson.dumps(preferred), orjson.dumps(codes)


def _changes(database: sqlite3.Connection) -> Iterator[tuple[str, Difference]]:
    for cui, was, name, *facts, successor in database.execute(_CONCEPTS):
        if was is None:
            yield "added", Difference(cui, name)
        elif name is None:
            yield "merged" if successor else "removed", Difference(cui, was, after=successor)
        else:
            before, after, old_codes, new_codes = map(orjson.loads, facts)
            if langs := [k for k in sorted(before) if after.get(k, before[k]) != before[k]]:
                names = ({lang: side[lang] for lang in langs} for side in (before, after))
                yield "renamed", Difference(cui, name, *names)
            if old_codes != new_codes:
                yield "codes_changed", Difference(cui, name, old_codes, new_codes)
    for name, *sides in database.execute(_NAMES):
        yield "names_moved", Difference(None, name, *(sorted(orjson.loads(side)) for side in sides))
    for kind, cui, name, *sides in database.execute(_MOVES):
        yield kind, Difference(cui, name, *(orjson.loads(side or "[]") for side in sides))
