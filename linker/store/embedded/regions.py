"""Rough regions of the vector space, by which a shard orders its points on disk.

Without them the engine orders points by id, which is a hash. With neighbours side by side, graph
building stays in the processor's cache, and a search reads few pages. A region is only this
hint, so those of two collections, or of two updates, need not agree.

Russian names are few, so a search for them tests many points. They lie in regions of their own,
and have a flag, which the engine tests much faster than a keyword.
"""

import numpy as np

from linker.store.protocol import Json
from linker.types import Vectors

FIELD = "region"
RUSSIAN = "russian"
_REGIONS = 512
_DIMENSIONS = 128
"""The start of a vector is enough to tell its region."""


def with_region(payload: Json, region: int) -> Json:
    """The payload as it is stored. Its `langs` is one code, or a list of them."""
    if "RUS" in payload.get("langs", ()):
        return payload | {FIELD: region + _REGIONS, RUSSIAN: True}
    return payload | {FIELD: region}


class Regions:
    def __init__(self, sample: Vectors) -> None:
        # Embeddings share a common direction. An anchor along it would be nearest to every point.
        self._centre = sample[:, :_DIMENSIONS].mean(axis=0)
        anchors = sample[:_REGIONS, :_DIMENSIONS] - self._centre
        self._anchors = anchors / np.linalg.norm(anchors, axis=1, keepdims=True).clip(min=1e-6)

    def of(self, vectors: Vectors) -> list[int]:
        likeness = (vectors[:, :_DIMENSIONS] - self._centre) @ self._anchors.T
        nearest: list[int] = likeness.argmax(axis=1).tolist()
        return nearest
