"""A release opened for reading: its collections by group, its normaliser and its encoder."""

import base64
import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import BinaryIO, Self

import numpy as np

from linker.encoder.backends import Encoder
from linker.encoder.lazy import LazyEncoder, approximate
from linker.index.artifacts import cached_file
from linker.index.columns import ColumnFile
from linker.index.gazetteer import GAZETTEER, Hashes
from linker.index.lexical import LEXICON, Entry
from linker.index.manifest import Collection, Manifest
from linker.index.name_table import NAME_TABLE, OLD_NAME_TABLE, NameTable
from linker.index.old_name_table import made_from, write_name_table
from linker.index.payloads import Payloads
from linker.index.schema import NAME_FIELDS, OLD_GAZETTEER, OLD_LEXICON, IndexedName
from linker.index.tagger import StoredTagger
from linker.index.terms import TERMS, TermTable
from linker.store.protocol import Json, Point, Reader, Scored, Where
from linker.types import Vectors

log = logging.getLogger(__name__)

_EXACT_SEARCH_POINTS = 50_000
"""A search among up to so many points is a scan, so that every store agrees."""
_LEAN_EXACT_SEARCH_POINTS = 4_000
"""Above this the graph is faster than a scan, unless a filter keeps few of its points."""
_RECHECK_SECONDS = 2.0


class Release:
    def __init__(self, store: Reader, manifest: Manifest, encoder: Encoder) -> None:
        self._store = store
        self._encoder = encoder
        self._checked_at: dict[str, float] = {}
        self._table: NameTable | None = None
        self._opening = threading.Lock()
        self.manifest = manifest
        self.name = manifest.release
        self.groups = sorted(manifest.groups)
        self.normaliser = manifest.normaliser

    @classmethod
    def live(cls, store: Reader, encoder_copy: str | None = None, name: str | None = None) -> Self:
        """The release that is live now, unless another is named, for work that stays with one."""
        manifest = Manifest.kept(store, name)
        return cls(store, manifest, LazyEncoder(manifest.encoder, encoder_copy))

    @property
    def table(self) -> NameTable:
        """A release that has none stored gets one from its payloads, which the cache then keeps."""
        purposes = (NAME_TABLE, LEXICON) if self.manifest.lean else (OLD_NAME_TABLE,)
        stored = [*filter(None, map(self.manifest.artifacts.get, purposes))]
        for each in stored:
            self._recheck(each.name, partial(self._store.check_artifact, each.name, each.size))
        with self._opening:
            if self._table is None:
                files = [each.open(self._store) for each in stored] or [
                    cached_file(made_from(self.manifest), self._write_table)
                ]
                self._table = NameTable(ColumnFile(files[0]), ColumnFile(files[-1]))
            return self._table

    @cached_property
    def terms(self) -> TermTable:
        """It is empty if the release has none."""
        stored = self.manifest.artifacts.get(TERMS)
        return TermTable(ColumnFile(stored.open(self._store)) if stored else None)

    def check(self) -> None:
        """Raise unless every part looks whole now."""
        self._checked_at.clear()
        self.manifest.check(self._store)

    def encode(self, norms: Sequence[str], exact: bool = True) -> Vectors:
        """Vectors that need not be `exact` may come from a faster, quantised model."""
        return (self._encoder if exact else approximate(self._encoder)).encode(norms)

    def find(
        self,
        group: str,
        field: str,
        values: Sequence[str],
        fields: Sequence[str],
        vectors: bool = False,
    ) -> list[Point]:
        """Every point of a group whose `field` holds one of `values`.

        A lean release asks Qdrant only for `norm`, and makes other payloads from its name table.
        """
        if self.manifest.lean and field != "norm":
            payloads = Payloads(self.table)
            points = payloads.points(payloads.rows_with(group, field, values), fields)
            stored = self.vectors(group, [point.id for point in points]) if vectors else {}
            return [Point(point.id, point.payload, stored.get(point.id)) for point in points]
        collection = self.manifest.groups[group]
        if field not in collection.indexed:
            raise self.manifest.lacks(f"index on {field}")
        return self._store.find(self._whole(collection), field, values, fields, vectors)

    def scan(self, group: str, fields: Sequence[str]) -> Iterator[list[Point]]:
        """Every point of a group, in pages."""
        if self.manifest.lean:
            return Payloads(self.table).pages(group, fields)
        return self._store.scan(self._whole(self.manifest.groups[group]), fields)

    def vectors(self, group: str, ids: Sequence[int]) -> dict[int, Vectors]:
        name = self._whole(self.manifest.groups[group])
        points = self._store.fetch(name, ids, [], vectors=True)
        return {point.id: np.asarray(point.vector) for point in points}

    def search(
        self, group: str, vectors: Vectors, limit: int, where: Where, lean: bool = False
    ) -> list[Scored]:
        collection, counts = self.manifest.groups[group], self.manifest.filters or {}
        passing = (
            sum(counts[field][value].get(group, 0) for value in where[field])
            for field in where.keys() & counts.keys()
        )
        small = collection.points <= (_LEAN_EXACT_SEARCH_POINTS if lean else _EXACT_SEARCH_POINTS)
        exact = small or any(count <= _EXACT_SEARCH_POINTS for count in passing)
        return self._store.search(self._whole(collection), vectors, limit, where, exact, lean)

    @property
    def has_gazetteer(self) -> bool:
        return GAZETTEER in self.manifest.artifacts or OLD_GAZETTEER in self.manifest.additions

    def gazetteer(self) -> Hashes:
        if not self.has_gazetteer:
            raise self.manifest.lacks("gazetteer")
        if stored := self.manifest.artifacts.get(GAZETTEER):
            return np.frombuffer(stored.open(self._store).read(0, stored.size), "<u4")
        points = self._scan(self.manifest.additions[OLD_GAZETTEER], ["hashes"])
        return np.frombuffer(b"".join(base64.b64decode(p.payload["hashes"]) for p in points), "<u4")

    def tagger(self) -> StoredTagger | None:
        name = self.manifest.tagger
        return StoredTagger.read(self._store, name) if name else None

    def retired(self, cuis: Iterable[str]) -> dict[str, Json]:
        """The `successor` or the `related` concepts of each of `cuis` that has been retired."""
        if self.manifest.lean:
            return Payloads(self.table).retired(cuis)
        if self.manifest.retired is None:
            return {}
        fields = ["cui", "successor", "related"]
        name = self._whole(self.manifest.retired)
        points = self._store.find(name, "cui", sorted(set(cuis)), fields)
        return {point.payload["cui"]: point.payload for point in points}

    def _write_table(self, file: BinaryIO) -> None:
        log.info(
            "release %s has no name table, so one is made for this machine's cache; "
            "`loader ingest` on its sources stores it in the index",
            self.name,
        )
        lexicon = self.manifest.additions[OLD_LEXICON] if self.manifest.lexical else None
        points = self._scan(lexicon, Entry.__slots__) if lexicon else ()
        names = {group: self._names(group) for group in self.groups}
        write_name_table(file, self.manifest, names, (Entry(**p.payload) for p in points))

    def _names(self, group: str) -> Iterator[tuple[int, IndexedName]]:
        for point in self._scan(self.manifest.groups[group], NAME_FIELDS):
            yield point.id, IndexedName(group, **point.payload)

    def _scan(self, collection: Collection, fields: Sequence[str]) -> Iterator[Point]:
        for page in self._store.scan(self._whole(collection), fields):
            yield from page

    def _whole(self, collection: Collection) -> str:
        """The collection's name, once a recent check has found no damage in it."""
        self._recheck(
            collection.name, partial(self._store.check, collection.name, collection.points)
        )
        return collection.name

    def _recheck(self, name: str, check: Callable[[], None]) -> None:
        checked = self._checked_at.get(name)
        if checked is None or time.monotonic() - checked > _RECHECK_SECONDS:
            check()
            self._checked_at[name] = time.monotonic()
