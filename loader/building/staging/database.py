"""The sources' rows in DuckDB's tables `names`, `relations`, `retired` and `terms`."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow

from linker.errors import InputError
from linker.index.terms import Levels, StandardQuery, Term
from linker.system.progress import progress
from linker.tables.cells import SHOWN_PROBLEMS
from linker.terminology.umls import LEVEL_TYPES
from linker.text.stored.normalisers import Normaliser
from loader.building.staging import forms
from loader.building.staging.columns import Database, has_rows, insert, rows_of
from loader.building.staging.forms import FORMS, add_forms
from loader.building.staging.identifiers import follow_merges, resolve_codes
from loader.sources.records import (
    Grouping,
    HeadingKind,
    Name,
    OpenSource,
    Record,
    Relation,
    Retirement,
    Selection,
    Skip,
    with_terminologies,
)

log = logging.getLogger(__name__)

_BATCH = 32_768
_MANY_LANGUAGES = 4
_TEXT, _FLAG = pyarrow.string(), pyarrow.bool_()
_NAMES = dict.fromkeys(Name._fields, _TEXT) | {
    "preferred": _FLAG,
    "codes": pyarrow.list_(pyarrow.list_(_TEXT)),
    "semantic_types": pyarrow.list_(_TEXT),
    "obsolete": _FLAG,
}
_SCHEMAS = {
    "names": pyarrow.schema(_NAMES | {"source": _TEXT, "position": pyarrow.int64()}),
    "relations": pyarrow.schema(dict.fromkeys(Relation._fields, _TEXT)),
    "retired": pyarrow.schema(dict.fromkeys(Retirement._fields, _TEXT)),
    "terms": pyarrow.schema(
        dict.fromkeys(("cui", "key", "source", "code", "level", "record"), _TEXT)
        | {"is_joint": _FLAG, "has_values": _FLAG}
    ),
}


class Label(NamedTuple):
    """How many documents of a source gave a name this concept: none, for a vocabulary."""

    group: str
    norm: str
    source: str
    cui: str
    documents: int


class StagedName(NamedTuple):
    cui: str
    norm: str
    source: str
    document: str | None


@dataclass
class Skipped:
    count: int = 0
    first: list[str] = field(default_factory=list)

    by_source: Counter[str] = field(default_factory=Counter)

    def add(self, skip: Skip, source: str = "") -> None:
        self.count += 1
        self.by_source[source] += 1
        if len(self.first) < SHOWN_PROBLEMS:
            self.first.append(f"{skip.where}: {skip.reason}")

    def warn(self, kind: str) -> None:
        if self.count:
            log.warning("skipped %d %s:\n  %s", self.count, kind, "\n  ".join(self.first))


class Staging:
    """A name's `position` is its place in the sources. `levelled` sources have levels of terms."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self.rows: Counter[str] = Counter()
        self.unreadable = Skipped()
        self.without_concept = Skipped()
        self.alias_sources: list[str] = []
        self.headings: dict[str, int] = {}
        self.standard_queries: list[StandardQuery] = []
        self.groupings: list[str] = []
        self.classifications: set[str] = set()
        self.levelled: set[str] = set()
        self.levels: dict[str, Levels] = {}
        for table, schema in _SCHEMAS.items():
            db.from_arrow(schema.empty_table()).create(table)

    def load(
        self,
        sources: Sequence[OpenSource],
        selection: Selection,
        normaliser: Normaliser,
        earlier_forms: Path | None = None,
        on_norms: forms.OnNorms | None = None,
    ) -> None:
        """Read the rows, and give each name its normal form and its current concept."""
        add_forms(self.db, normaliser, self._read(sources, selection), earlier_forms, on_norms)
        self.alias_sources = [source.name for source in sources if source.kind == "aliases"]
        for step in ("CREATE TABLE aliases AS", "DELETE"):
            self.db.execute(f"{step} FROM names WHERE source IN ?", [["", *self.alias_sources]])
        umls = [source.name for source in sources if source.kind == "umls"]
        if umls and not selection.languages:
            self._warn_of_translations()
        selection = with_terminologies(selection, (source.kind for source in sources))
        for code in resolve_codes(self.db, selection.own_ids, selection.terminologies):
            self.without_concept.add(Skip(code, "no vocabulary has this code", unreadable=False))
        for cui in follow_merges(self.db, umls):
            self.without_concept.add(
                Skip(cui, "it is retired, with no successor", unreadable=False)
            )
        self.unreadable.warn("unreadable rows")
        self.without_concept.warn("rows with no concept")
        if not has_rows(self.db, "names"):
            raise InputError("the sources hold no usable name; check their rows and the options")

    def add_aliases(self, by_source: Mapping[str, Sequence[Name]], terms: Sequence[Term]) -> None:
        """Adds resolved aliases as names, with positions after those of all other names."""
        start = self.rows.total()
        for source, names in by_source.items():
            self._insert("names", names, [source] * len(names), np.arange(len(names)) + start)
            start += len(names)
        self._insert("terms", [*map(_term_row, terms)])

    def concepts(self) -> Iterator[list[StagedName]]:
        """The rows of each concept, in the order of the sources."""
        columns = ", ".join(StagedName._fields)
        query = f"SELECT {columns} FROM names JOIN {FORMS} USING (text) ORDER BY cui, position"
        names = map(StagedName._make, rows_of(self.db, query))
        return (list(same) for _, same in groupby(names, attrgetter("cui")))

    def labels(self) -> Iterator[Label]:
        """What every source says of each annotated name, name by name."""
        query = f"""
            WITH named AS NOT MATERIALIZED (FROM names JOIN {FORMS} USING (text))
            SELECT "group", norm, source, cui, count(DISTINCT document) FROM named
            WHERE norm IN (SELECT norm FROM named WHERE document IS NOT NULL)
            GROUP BY ALL ORDER BY ALL
        """
        return map(Label._make, self.db.execute(query).fetchall())

    def _read(self, sources: Sequence[OpenSource], selection: Selection) -> Iterator[list[str]]:
        """Fills the tables, and yields the names' texts a batch at a time."""
        for source in sources:
            with progress(f"reading {source.name}", "names") as bar:
                while records := list(islice(source.records, _BATCH)):
                    names = self._add(source.name, records, selection)
                    texts = list(dict.fromkeys([name.text for name in names]))
                    for start in range(0, len(texts), forms.BATCH):
                        yield texts[start : start + forms.BATCH]
                    bar.update(len(names))

    def _add(self, source: str, records: Sequence[Record], selection: Selection) -> list[Name]:
        """Returns the names that are taken."""
        names = [record for record in records if isinstance(record, Name)]
        if len(names) < len(records):
            self._insert("relations", [r for r in records if isinstance(r, Relation)])
            self._insert("retired", [r for r in records if isinstance(r, Retirement)])
            self._insert("terms", [_term_row(r) for r in records if isinstance(r, Term)])
            self.levels |= {r.source: r for r in records if isinstance(r, Levels)}
            if kinds := dict(r for r in records if isinstance(r, HeadingKind)):
                self.headings |= kinds
                self.classifications.add(source)
            self.standard_queries += [r for r in records if isinstance(r, StandardQuery)]
            self.groupings += [r.cui for r in records if isinstance(r, Grouping)]
            self.levelled.update(self.levels)
            for skip in (record for record in records if isinstance(record, Skip)):
                (self.unreadable if skip.unreadable else self.without_concept).add(skip, source)
        self.levelled.update(name.vocabulary for name in names if name.term_type in LEVEL_TYPES)
        names = list(filter(selection.takes, names))
        positions = np.arange(len(names)) + self.rows.total()
        self._insert("names", names, [source] * len(names), positions)
        self.rows[source] += len(names)
        return names

    def _insert(self, table: str, rows: Sequence[tuple[Any, ...]], *more_columns: Any) -> None:
        if rows:
            columns = [*zip(*rows, strict=True), *more_columns]
            insert(self.db, table, pyarrow.table(columns, schema=_SCHEMAS[table]))

    def _warn_of_translations(self) -> None:
        counts = dict(self.db.execute("SELECT lang, count(*) FROM names GROUP BY lang").fetchall())
        if len(counts) >= _MANY_LANGUAGES:
            log.warning(
                "taking all %d languages, and %d of the %d names are neither English nor Russian. "
                "Each is embedded, and a translation adds its codes and a preferred name to every "
                "point of its concept on a server. Give --lang ENG,RUS unless you need them",
                len(counts),
                sum(count for lang, count in counts.items() if lang not in ("ENG", "RUS")),
                self.rows.total(),
            )


def _term_row(term: Term) -> tuple[object, ...]:
    # Few terms have values, so that last field is stored only where it holds some.
    record = msgspec.json.encode(term if term.values else msgspec.structs.astuple(term)[:-1])
    flags = bool(term.together), bool(term.values)
    return term.cui, term.key, term.source, term.code, term.level, record, *flags
