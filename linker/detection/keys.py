"""Look-up's loose keys for every run of a text, put together from those of its words.

The gazetteer knows a name's words only as they are written. These keys find its other spellings,
such as `COVID19` and `type II`. They only choose the runs that are worth a real look-up.
"""

import re
from collections.abc import Iterator

from linker.detection.words import Words
from linker.text import joined_key, key_parts, label_number

_ORDINAL_ENDING = re.compile("[ое]?го|[оыие]?й|[ое]?му?|[аь]?я|[оыь]?е|[уь]?ю|ы?х")
_SILENT = "", ""


def keys_of_runs(words: Words) -> Iterator[str]:
    """Two for each of `words.runs`: one that ignores word order, and one that ignores spaces."""
    parts = [_parts(words, at) for at in range(len(words.written))]
    stems, pieces = [own for own, _ in parts], [own for _, own in parts]
    for first, last in zip(*(ends.tolist() for ends in words.runs), strict=True):
        yield " ".join(sorted(" ".join(stems[first : last + 1]).split()))
        yield joined_key("".join(pieces[first : last + 1]))


def _parts(words: Words, at: int) -> tuple[str, str]:
    word = words.written[at]
    if len(word) > 5 or not at:
        return key_parts(word)
    before, gap = words.written[at - 1], words.gaps[at]
    if (word == "s" and gap in ("'", "’")) or word.lower() in ("of", "the"):
        return _SILENT
    if gap == "-" and before[-1] in "0123456789IVX" and _ORDINAL_ENDING.fullmatch(word):
        return _SILENT
    if gap in (".", ",") and word[0].isdigit() and before[-1].isdigit():
        return key_parts(word)[0], gap + key_parts(word)[1]
    if word in ("в", "с", "к", "и", "у") and words.gaps[at + 1] == " ":
        return word, word
    number = label_number(word, (before, *words.written[at + 1 : at + 2]))
    return key_parts(number or word)
