"""An old release's names and concepts, sorted on disk and offered as the sources of an ingest.

Of the concepts that share a normal form, an ingest puts first the one that its sources gave first.
To keep those ties, each source gives its names by ascending `order`, and a listed name waits until
the annotation sources of the names that it must follow have been read.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import msgspec

from linker.errors import brief
from linker.index.manifest import Source
from linker.index.terms import Levels
from linker.system.scratch import no_room
from loader.sources.records import OpenSource, Record
from loader.upgrade import rows
from loader.upgrade.old_releases import Fact, OldConcept, OldFate, OldName

_LISTED = "vocabularies/"
"""Stands for all the vocabularies. No file's name has a slash."""

_TABLES = """
PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -65536;
CREATE TABLE unsorted (cui, "group", norm, "order", first_source, listings, aliases, uses, name);
CREATE TABLE concepts (cui PRIMARY KEY, concept);
CREATE TABLE fates (fate);
"""
_SORT = """
CREATE TABLE names AS
SELECT max(first_source) OVER (PARTITION BY "group", norm ORDER BY "order") AS after_source,
    listings, aliases, uses, cui, name
FROM unsorted ORDER BY "order", rowid;
DROP TABLE unsorted;
"""
_BY_CONCEPT = "SELECT concept, name FROM names JOIN concepts USING (cui) ORDER BY cui, names.rowid"

_encode = msgspec.msgpack.Encoder().encode
_decode_name = msgspec.msgpack.Decoder(OldName).decode


@contextmanager
def as_sources(facts: Iterable[Fact], sources: Sequence[Source]) -> Iterator[list[OpenSource]]:
    """`sources` are those that the release's manifest lists."""
    try:
        # A database without a name is a temporary file that not even SIGKILL leaves behind.
        with closing(sqlite3.connect("", check_same_thread=False)) as db:
            sorted_facts = _SortedFacts(db, sources)
            sorted_facts.load(facts)
            yield sorted_facts.sources()
    except sqlite3.OperationalError as error:
        raise no_room(brief(error)) from error


class _SortedFacts:
    """Annotation sources are numbered from 1, in the order in which they were ingested."""

    def __init__(self, db: sqlite3.Connection, sources: Sequence[Source]) -> None:
        self._db = db
        annotated = [source.name for source in sources if source.kind == "annotations"]
        self._annotated = {name: number for number, name in enumerate(annotated, 1)}
        self._alias_tables = [source.name for source in sources if source.kind == "aliases"]
        self._levelled: set[str] = set()

    def load(self, facts: Iterable[Fact]) -> None:
        self._db.executescript(_TABLES)
        for fact in facts:
            if isinstance(fact, OldName):
                self._add_name(fact)
            elif isinstance(fact, OldConcept):
                self._add_concept(fact)
            else:
                self._db.execute("INSERT INTO fates VALUES (?)", [_encode(fact)])
        self._db.executescript(_SORT)

    def sources(self) -> list[OpenSource]:
        sources = [OpenSource(_LISTED, Path(), "vocabulary", self._listed(0))]
        for name, number in self._annotated.items():
            sources.append(OpenSource(name, Path(), "annotations", self._annotations(name)))
            sources.append(OpenSource(_LISTED, Path(), "vocabulary", self._listed(number)))
        sources.append(OpenSource(_LISTED, Path(), "vocabulary", self._concepts()))
        for number, name in enumerate(self._alias_tables):
            sources.append(OpenSource(name, Path(), "aliases", self._aliases(number)))
        return sources

    def _add_name(self, name: OldName) -> None:
        listings, aliases = (0, name.listed) if name.is_alias else (name.listed, 0)
        annotated_in = [self._annotated[source] for source, _, _ in name.uses]
        first_source = 0 if listings else min(annotated_in, default=0)
        tie = name.cui, name.group, name.norm, name.order
        self._db.execute(
            "INSERT INTO unsorted VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [*tie, first_source, listings, aliases, len(name.uses), _encode(name)],
        )

    def _add_concept(self, concept: OldConcept) -> None:
        self._levelled.update(concept.term_types)
        on_conflict = "REPLACE" if concept.parents or concept.obsolete_codes else "IGNORE"
        self._db.execute(
            f"INSERT OR {on_conflict} INTO concepts VALUES (?, ?)", [concept.cui, _encode(concept)]
        )

    def _names(self, condition: str, *parameters: int) -> Iterator[OldName]:
        query = f"SELECT name FROM names WHERE {condition} ORDER BY rowid"
        return (_decode_name(name) for (name,) in self._db.execute(query, parameters))

    def _listed(self, after_source: int) -> Iterator[Record]:
        for name in self._names("listings AND after_source = ?", after_source):
            yield from rows.listed_rows(name)

    def _annotations(self, source: str) -> Iterator[Record]:
        for name in self._names("uses"):
            yield from rows.annotated_rows(name, source)

    def _aliases(self, table_number: int) -> Iterator[Record]:
        """A name that n tables gave comes in the first n."""
        for name in self._names("aliases > ?", table_number):
            yield from rows.alias_rows(name)

    def _concepts(self) -> Iterator[Record]:
        yield from (Levels(source, (), ()) for source in sorted(self._levelled))
        for packed, pairs in groupby(self._db.execute(_BY_CONCEPT), itemgetter(0)):
            concept = msgspec.msgpack.decode(packed, type=OldConcept)
            names = (_decode_name(name) for _, name in pairs)
            yield from rows.concept_rows(concept, names, self._levelled)
        for (fate,) in self._db.execute("SELECT fate FROM fates"):
            yield from rows.retirement_rows(msgspec.msgpack.decode(fate, type=OldFate))
