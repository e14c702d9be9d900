"""A hash of a phrase that ignores inflection and word order, and is quick enough for running text.

Indexes store it, so a change needs new versions of the gazetteer and the tagger.
"""

import re
import zlib
from functools import lru_cache

from linker.text.stored.composition import normalised
from linker.text.stored.script import mend
from linker.text.stored.splitters import WORD_WITH_MARKS
from linker.text.stored.stems import phrase_stem

_UNSEEN = re.compile("[\u0300-\u036f\xad\u200b-\u200d\ufeff]")
_SILENT = frozenset({"of", "the", "s"})


@lru_cache(maxsize=300_000)
def plain_word(word: str) -> str:
    if not word.isascii():
        word = mend(_UNSEEN.sub("", normalised("NFC", word)))
    return word.lower().replace("ё", "е")


@lru_cache(maxsize=300_000)
def word_hash(word: str) -> int:
    if (plain := plain_word(word)) in _SILENT:
        return 0
    # A checksum is linear, so sums of them would collide; squaring breaks that.
    return (zlib.crc32(phrase_stem(plain).encode()) | 1 << 32) ** 2 >> 16 & 0xFFFFFFFF


def phrase_hash(text: str) -> int:
    """The sum of its words' hashes, so that prefix sums give the hash of any span of a text."""
    return sum(map(word_hash, WORD_WITH_MARKS.findall(text))) & 0xFFFFFFFF
