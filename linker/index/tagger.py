"""The record in which a fit stores what it learned of spans. A manifest names it by its digest."""

import base64
import hashlib
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from linker.errors import DamagedError
from linker.store.protocol import Reader, Writer

KIND = "tagger"


@dataclass(frozen=True)
class StoredTagger:
    groups: list[str]
    arrays: dict[str, NDArray[Any]]

    def write(self, store: Writer) -> str:
        """Returns its name."""
        arrays = {
            name: [array.dtype.str, array.shape, base64.b64encode(array.tobytes()).decode()]
            for name, array in self.arrays.items()
        }
        store.write(f"{KIND}/{self._digest}", {"groups": self.groups, "arrays": arrays})
        return self._digest

    @classmethod
    def read(cls, store: Reader, name: str) -> Self:
        record = store.read(f"{KIND}/{name}") or {}
        try:
            arrays = {
                key: np.frombuffer(base64.b64decode(data), kind).reshape(shape)
                for key, (kind, shape, data) in record["arrays"].items()
            }
            if (tagger := cls(record["groups"], arrays))._digest == name:
                return tagger
        except (KeyError, ValueError, TypeError, AttributeError):
            pass
        raise DamagedError(
            f"the tagger at {store.location} is missing or damaged; run `loader fit` again"
        )

    @property
    def _digest(self) -> str:
        content = b"".join(array.tobytes() for array in self.arrays.values())
        return hashlib.blake2b(content + " ".join(self.groups).encode(), digest_size=8).hexdigest()
