"""What differs between a group's rows of the name table and its live collection."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from linker.index.name_table import NameTable
from linker.store.protocol import Inspector

_PAIR = np.dtype([("id", "<u8"), ("digest", "<u8")])


@dataclass(frozen=True)
class Contents:
    """The id and payload digest of every point."""

    pairs: NDArray[np.void]

    @classmethod
    def of(cls, pairs: Iterable[tuple[int, int]]) -> Self:
        return cls(np.fromiter(pairs, _PAIR))

    @classmethod
    def listed(cls, table: NameTable, group: str, whole_payloads: bool) -> Self:
        rows = table.rows_of_group(group)
        digests = table.file.column("digests" if whole_payloads else "searched_digests").take(rows)
        pairs = np.empty(len(rows), _PAIR)
        pairs["id"], pairs["digest"] = table.ids(rows), digests.view("<u8")[:, 0]
        return cls(pairs)

    @classmethod
    def stored(cls, store: Inspector, collection: str) -> Self:
        """A collection's points hold no digests, so theirs count as 0."""
        return cls.of((point.id, 0) for page in store.scan(collection, []) for point in page)

    def __len__(self) -> int:
        return len(self.pairs)

    def by_id(self) -> NDArray[np.void]:
        return self.pairs[np.argsort(self.pairs["id"])]

    def digest(self) -> str:
        """The same for the same points in any order."""
        return hashlib.blake2b(self.by_id().tobytes(), digest_size=16).hexdigest()

    def digest_of_ids(self) -> str:
        return hashlib.blake2b(np.sort(self.pairs["id"]).data, digest_size=16).hexdigest()


@dataclass(frozen=True)
class Diff:
    """`pending` marks the added and the changed among the new points, in their order."""

    added: int
    changed: int
    removed: list[int]
    pending: NDArray[np.bool_]


def diff(old: Contents, new: Contents) -> Diff:
    if not len(old):
        return Diff(len(new), 0, [], np.ones(len(new), dtype=bool))
    before = old.by_id()
    by_id, places = np.argsort(new.pairs["id"]), np.empty(len(new), np.int64)
    places[by_id] = np.searchsorted(before["id"], new.pairs["id"][by_id]).clip(max=len(before) - 1)
    nearest, gone = before[places], np.ones(len(before), bool)
    kept = nearest["id"] == new.pairs["id"]
    changed = kept & (nearest["digest"] != new.pairs["digest"])
    gone[places[kept]] = False
    removed = before["id"][gone]
    return Diff(int((~kept).sum()), int(changed.sum()), removed.tolist(), ~kept | changed)
