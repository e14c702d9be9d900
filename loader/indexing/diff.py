"""What differs between a group's staged points and its live collection, in 16 bytes a point."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from linker.store import Inspector

_PAIR = np.dtype([("id", "<u8"), ("digest", "<u8")])


@dataclass(frozen=True)
class Contents:
    """The id and payload digest of every point."""

    pairs: NDArray[np.void]

    @classmethod
    def of(cls, pairs: Iterable[tuple[int, int]]) -> Self:
        return cls(np.fromiter(pairs, _PAIR))

    @classmethod
    def stored(cls, store: Inspector, collection: str) -> Self:
        points = (point for page in store.scan(collection, ["digest"]) for point in page)
        return cls.of((point.id, int(point.payload.get("digest", "0"), 16)) for point in points)

    def __len__(self) -> int:
        return len(self.pairs)

    def by_id(self) -> NDArray[np.void]:
        return self.pairs[np.argsort(self.pairs["id"])]

    def digest(self) -> str:
        """The same for the same points in any order."""
        return hashlib.blake2b(self.by_id().tobytes(), digest_size=16).hexdigest()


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
    nearest = before[np.searchsorted(before["id"], new.pairs["id"]).clip(max=len(before) - 1)]
    kept = nearest["id"] == new.pairs["id"]
    changed = kept & (nearest["digest"] != new.pairs["digest"])
    removed = before["id"][~np.isin(before["id"], nearest["id"][kept], assume_unique=True)]
    return Diff(int((~kept).sum()), int(changed.sum()), removed.tolist(), ~kept | changed)
