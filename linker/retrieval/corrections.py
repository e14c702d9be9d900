"""Finding the user's correction for a mention."""

import time
from collections.abc import Iterable

from linker.index import Correction, in_force, log_size, read_log
from linker.store import Reader
from linker.text import Equivalents

_RECHECK_SECONDS = 0.5


class Corrections:
    def __init__(self, corrections: Iterable[Correction] = ()) -> None:
        self._terms = Equivalents[Correction]()
        for correction in corrections:
            self._terms.add(correction.text, correction)

    def __len__(self) -> int:
        return len(self._terms)

    def find(self, text: str, group: str | None) -> Correction | None:
        """The latest one for an equivalent term, unless the two have different types."""
        found = reversed(self._terms.find(text))
        return next((c for c in found if None in (c.type, group) or c.type == group), None)


class FollowedCorrections:
    """An index's corrections, read again soon after they change."""

    def __init__(self, store: Reader) -> None:
        self._store = store
        self._current = Corrections()
        self._size = 0
        self._checked_at = -_RECHECK_SECONDS

    def current(self) -> Corrections:
        if (now := time.monotonic()) - self._checked_at >= _RECHECK_SECONDS:
            if (size := log_size(self._store)) != self._size:
                self._current, self._size = Corrections(in_force(read_log(self._store))), size
            self._checked_at = now
        return self._current
