"""The table of keys that is stored with the user's corrections, since making keys is slow."""

from collections.abc import Iterable
from functools import lru_cache
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from linker.text.stored.normalisers import newest_normaliser

KeyTable = NDArray[np.uint32]
"""A row for each key of each text: the key's hash, and the text's position."""


def key_table(texts: Iterable[str]) -> KeyTable:
    pairs = sorted(
        (key_hash(key), position) for position, text in enumerate(texts) for key in all_keys(text)
    )
    return np.array(pairs, "<u4").reshape(-1, 2)


def key_hash(key: str) -> int:
    return crc32(key.encode(errors="surrogatepass"))


@lru_cache(maxsize=100_000)
def all_keys(text: str) -> frozenset[str]:
    """The normal form, and the keys of the text both as a name and as a mention."""
    normaliser = newest_normaliser()
    keys = *normaliser.name_keys(text), *normaliser.mention_keys(text)
    return frozenset((normaliser.norm(text), *keys))
