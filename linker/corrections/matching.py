"""Finding the user's correction for a mention.

The look-up keys of a large record are stored beside it, since they take long to make. Keys that are
missing, damaged or of another version are made again, and no error is reported.
"""

import base64
import hashlib
import time
from collections.abc import Collection, Mapping
from functools import cached_property

import numpy as np

from linker.corrections.log import (
    Correction,
    Log,
    entries_of,
    in_force,
    log_size,
    missing_message,
    missing_records,
    read_records,
    with_checksum,
)
from linker.errors import DamagedError, StoreError
from linker.index.gazetteer import Hashes
from linker.store.protocol import Json, Reader, Writer
from linker.text.equivalence.equivalents import Equivalents
from linker.text.stored.key_tables import KeyTable, key_table
from linker.text.stored.normalisers import newest_normaliser
from linker.text.stored.phrases import phrase_hash

_RECHECK_SECONDS = 0.5
_KEYS, _KEYS_VERSION = "correction_keys", 1
_FEWEST_ENTRIES_WITH_KEYS = 50


class Corrections:
    """The whole log at one moment. `tables` holds the keys of each of its records.

    `digest` stands for it in a cache's keys, which would otherwise keep every such log in memory.
    """

    def __init__(self, records: Log, tables: Mapping[str, KeyTable]) -> None:
        self.records, self.tables = records, tables
        self.digest = hashlib.blake2b(" ".join(records).encode(), digest_size=16).digest()
        entries = entries_of(records)
        self.in_force = {entry.id for entry in in_force(entries)}
        parts, start = [key_table(())], 0
        for name, record in records.items():
            parts.append(tables[name] + np.array([0, start], np.uint32))
            start += len(record.entries)
        self.terms = Equivalents([(entry.text, entry) for entry in entries], np.concatenate(parts))

    @classmethod
    def read(
        cls,
        store: Reader,
        earlier: "Corrections | None" = None,
        only: Collection[str] | None = None,
    ) -> "Corrections":
        """Only the records that are new since `earlier` are read. `only` names those to apply."""
        whole = read_records(store, earlier.records if earlier is not None else None)
        if only is not None and not whole.keys() >= set(only):
            raise StoreError(
                f"the index at {store.location} lacks corrections that the job began with; give "
                "every machine a copy of the same index"
            )
        records = whole if only is None else {name: whole[name] for name in only}
        tables = dict(earlier.tables) if earlier is not None else {}
        for name in records.keys() - tables.keys():
            entries = records[name].entries
            table = _stored_keys(store, name) if len(entries) >= _FEWEST_ENTRIES_WITH_KEYS else None
            tables[name] = key_table(entry.text for entry in entries) if table is None else table
        if missing := missing_records(store, whole):
            raise DamagedError(missing_message(store, missing))
        return cls(records, tables)

    def __len__(self) -> int:
        return len(self.in_force)

    @cached_property
    def phrase_hashes(self) -> Hashes:
        """A gazetteer of the terms, by which a text is scanned for them."""
        texts = (entry.text for entry in entries_of(self.records) if entry.id in self.in_force)
        return np.unique(np.fromiter(map(phrase_hash, texts), np.uint32))

    def find(self, text: str, group: str | None) -> Correction | None:
        """The latest one for an equivalent term, unless the two have different types."""
        alike = (c for c in reversed(self.terms.find(text)) if c.id in self.in_force)
        return next((c for c in alike if None in (c.type, group) or c.type == group), None)

    def store_missing_keys(self, store: Writer) -> None:
        for name, record in self.records.items():
            is_large = len(record.entries) >= _FEWEST_ENTRIES_WITH_KEYS
            if is_large and _stored_keys(store, name) is None:
                store_keys(store, name, self.tables[name])


class FollowedCorrections:
    """An index's corrections, read again soon after they change, unless the records are `fixed`."""

    def __init__(self, store: Reader, fixed: Collection[str] | None = None) -> None:
        self._fixed = fixed
        self._store = store
        self._current = Corrections({}, {})
        self._size: int | None = None
        self._checked_at = -_RECHECK_SECONDS

    def current(self) -> Corrections:
        if self._fixed is not None:
            if self._fixed and not self._current.records:
                self._current = Corrections.read(self._store, only=self._fixed)
            return self._current
        if (now := time.monotonic()) - self._checked_at >= _RECHECK_SECONDS:
            if (size := log_size(self._store)) != self._size:
                self._current, self._size = Corrections.read(self._store, self._current), size
            self._checked_at = now
        return self._current


def store_keys(store: Writer, name: str, table: KeyTable) -> None:
    if table[:, 1].max(initial=0) + 1 >= _FEWEST_ENTRIES_WITH_KEYS:
        packed = base64.b64encode(table.astype("<u4").tobytes()).decode()
        store.write(f"{_KEYS}/{name}", _keys_record(name, packed))


def _stored_keys(store: Reader, name: str) -> KeyTable | None:
    record = store.read(f"{_KEYS}/{name}") or {}
    if record != _keys_record(name, str(record.get("table"))):
        return None
    return np.frombuffer(base64.b64decode(record["table"]), "<u4").reshape(-1, 2)


def _keys_record(name: str, packed: str) -> Json:
    versions = {"version": _KEYS_VERSION, "normaliser": newest_normaliser().version}
    return with_checksum({**versions, "record": name, "table": packed})
