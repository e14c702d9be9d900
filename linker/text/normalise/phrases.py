"""A hash of a phrase that ignores inflection and word order, and is quick enough for running text.

Indexes store it, so a change needs new versions of the gazetteer and the tagger.
"""

import re
import unicodedata
import zlib
from functools import lru_cache

from linker.text import english, script

WORD = re.compile(r"[^\W_](?:[^\W_]|[\u0300-\u036f\xad\u200b-\u200d\ufeff]){0,99}")
"""A word, with the marks and the invisible characters inside it."""

_UNSEEN = re.compile("[\u0300-\u036f\xad\u200b-\u200d\ufeff]")
_RUSSIAN_ENDINGS = re.compile("(?<=..)(?:[ое]г|[аяыи]х|[аяоеыи]м|[ое]в|[аеиоуыюяйь])+$")
_FLEETING_VOWEL = re.compile("(?<=.[^аеиоуыюя])[оеь](?=[кцнлбм]$)")
_ENGLISH_ENDING = re.compile("(?<=...)[aeiouys]{1,4}$")
_SILENT = frozenset({"of", "the", "s"})


@lru_cache(maxsize=300_000)
def plain_word(word: str) -> str:
    if not word.isascii():
        word = script.mend(_UNSEEN.sub("", unicodedata.normalize("NFC", word)))
    return word.lower().replace("ё", "е")


@lru_cache(maxsize=300_000)
def word_hash(word: str) -> int:
    if (plain := plain_word(word)) in _SILENT:
        return 0
    if script.CYRILLIC.search(plain):
        stem = _FLEETING_VOWEL.sub("", _RUSSIAN_ENDINGS.sub("", plain))
    else:
        stem = _ENGLISH_ENDING.sub("", english.forms(plain)[0])
    # A checksum is linear, so sums of them would collide; squaring breaks that.
    return (zlib.crc32(stem.encode()) | 1 << 32) ** 2 >> 16 & 0xFFFFFFFF


def phrase_hash(text: str) -> int:
    """The sum of its words' hashes, so that running sums give that of every span of a text."""
    return sum(map(word_hash, WORD.findall(text))) & 0xFFFFFFFF
