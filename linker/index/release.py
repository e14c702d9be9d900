"""A release opened for reading: its collections by group, its normaliser and its encoder."""

import threading
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Self

import numpy as np

from linker.encoder.backends import Encoder
from linker.encoder.lazy import LazyEncoder, approximate
from linker.index.columns import ColumnFile
from linker.index.gazetteer import GAZETTEER, Hashes
from linker.index.lexical import LEXICON
from linker.index.manifest import Manifest
from linker.index.name_table import NAME_TABLE, NameTable
from linker.index.tagger import StoredTagger
from linker.index.terms import TERMS, TermTable
from linker.store.protocol import Reader, Scored, Where
from linker.types import Ints, Vectors

_EXACT_SEARCH_POINTS = 50_000
"""A search among up to so many points is a scan, so that every store agrees."""
_FAST_EXACT_SEARCH_POINTS = 4_000
"""Above this the graph is faster than a scan, unless a filter keeps few of its points."""
_RECHECK_SECONDS = 2.0


class Release:
    def __init__(self, store: Reader, manifest: Manifest, encoder: Encoder) -> None:
        self._store = store
        self.encoder = encoder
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

    @property
    def is_terminology(self) -> bool:
        """Whether its concepts are codes that a coder files, and not only those of UMLS."""
        return self.manifest.ontology_ids or bool(self.terms.levels)

    def check(self) -> None:
        """Raise unless every part looks whole now."""
        self._checked_at.clear()
        self.manifest.check(self._store)

    def encode(self, norms: Sequence[str], exact: bool = True) -> Vectors:
        """Vectors that need not be `exact` may come from a faster, quantised model."""
        return (self.encoder if exact else approximate(self.encoder)).encode(norms)

    def ids_of_norms(self, group: str, norms: Sequence[str]) -> list[tuple[str, int]]:
        """The normal form and the id of each point that Qdrant's index has under one of `norms`."""
        points = self._store.find(self._collection(group), "norm", norms, ["norm"])
        return [(point.payload["norm"], point.id) for point in points]

    def vectors(self, group: str, ids: Sequence[int]) -> dict[int, Vectors]:
        points = self._store.fetch(self._collection(group), ids, [], vectors=True)
        return {point.id: np.asarray(point.vector) for point in points}

    def vectors_of_rows(self, rows: Ints) -> list[Vectors]:
        """The stored vector of each of the name table's `rows`."""
        table, vectors = self.table, dict[int, Vectors]()
        groups, ids = table.group_of(rows), table.ids(rows)
        for group in np.unique(groups).tolist():
            vectors |= self.vectors(table.groups[group], np.unique(ids[groups == group]).tolist())
        return [vectors[id_] for id_ in ids.tolist()]

    def search(
        self, group: str, vectors: Vectors, limit: int, where: Where, fast: bool = False
    ) -> list[Scored]:
        """A `fast` search, which mode best uses, looks at fewer vectors."""
        counts = self.manifest.filters
        passing = (
            sum(counts[field][value].get(group, 0) for value in where[field])
            for field in where.keys() & counts.keys()
        )
        most_scanned = _FAST_EXACT_SEARCH_POINTS if fast else _EXACT_SEARCH_POINTS
        is_small = self.manifest.groups[group].points <= most_scanned
        exact = is_small or any(count <= _EXACT_SEARCH_POINTS for count in passing)
        return self._store.search(self._collection(group), vectors, limit, where, exact, fast)

    def gazetteer(self) -> Hashes:
        stored = self.manifest.artifacts[GAZETTEER]
        return np.frombuffer(stored.open(self._store).read(0, stored.size), "<u4")

    def tagger(self) -> StoredTagger | None:
        name = self.manifest.tagger
        return StoredTagger.read(self._store, name) if name else None

    def _collection(self, group: str) -> str:
        """The name of the group's collection, once a recent check has found no damage in it."""
        collection = self.manifest.groups[group]
        self._recheck(self._store.check, collection.name, collection.points)
        return collection.name

    def _recheck(self, check: Callable[[str, int], None], name: str, size: int) -> None:
        checked = self._checked_at.get(name)
        if checked is None or time.monotonic() - checked > _RECHECK_SECONDS:
            check(name, size)
            self._checked_at[name] = time.monotonic()
