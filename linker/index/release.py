"""A release opened for reading: its collections by group, its normaliser and its encoder."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Self

import numpy as np

from linker.encoder.backends import Encoder
from linker.encoder.lazy import LazyEncoder, approximate
from linker.index.columns import ColumnFile
from linker.index.gazetteer import GAZETTEER, Hashes
from linker.index.lexical import LEXICON
from linker.index.manifest import Collection, Manifest
from linker.index.name_table import NAME_TABLE, NameTable
from linker.index.payloads import Payloads
from linker.index.tagger import StoredTagger
from linker.index.terms import TERMS, TermTable
from linker.store.protocol import Json, Point, Reader, Scored, Where
from linker.types import Vectors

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
        stored = [self.manifest.artifacts[purpose] for purpose in (NAME_TABLE, LEXICON)]
        for artifact in stored:
            self._recheck(self._store.check_artifact, artifact.name, artifact.size)
        with self._opening:
            if self._table is None:
                names, lexicon = (ColumnFile(artifact.open(self._store)) for artifact in stored)
                self._table = NameTable(names, lexicon)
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

        Qdrant is asked only for `norm`. Other payloads are made from the name table.
        """
        if field != "norm":
            payloads = Payloads(self.table)
            points = payloads.points(payloads.rows_with(group, field, values), fields)
            stored = self.vectors(group, [point.id for point in points]) if vectors else {}
            return [Point(point.id, point.payload, stored.get(point.id)) for point in points]
        collection = self.manifest.groups[group]
        return self._store.find(self._whole(collection), field, values, fields, vectors)

    def scan(self, group: str, fields: Sequence[str]) -> Iterator[list[Point]]:
        """Every point of a group, in pages."""
        return Payloads(self.table).pages(group, fields)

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

    def gazetteer(self) -> Hashes:
        stored = self.manifest.artifacts[GAZETTEER]
        return np.frombuffer(stored.open(self._store).read(0, stored.size), "<u4")

    def tagger(self) -> StoredTagger | None:
        name = self.manifest.tagger
        return StoredTagger.read(self._store, name) if name else None

    def retired(self, cuis: Iterable[str]) -> dict[str, Json]:
        """The `successor` or the `related` concepts of each of `cuis` that has been retired."""
        return Payloads(self.table).retired(cuis)

    def _whole(self, collection: Collection) -> str:
        """The collection's name, once a recent check has found no damage in it."""
        self._recheck(self._store.check, collection.name, collection.points)
        return collection.name

    def _recheck(self, check: Callable[[str, int], None], name: str, size: int) -> None:
        checked = self._checked_at.get(name)
        if checked is None or time.monotonic() - checked > _RECHECK_SECONDS:
            check(name, size)
            self._checked_at[name] = time.monotonic()
