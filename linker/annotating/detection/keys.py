"""Look-up's loose keys for every run of a text, put together from those of its words.

The gazetteer knows a name's words only as they are written. These keys find its other spellings,
such as `COVID19` and `type II`. They only choose the runs that are worth a real look-up.
"""

import re
from collections.abc import Iterator

import numpy as np

from linker.annotating.detection.words import SplitText
from linker.text.stored.keys import KeyParts, joined_key, key_parts
from linker.text.stored.tokens import label_number
from linker.types import Ints

_ORDINAL_ENDING = re.compile("[ое]?го|[оыие]?й|[ое]?му?|[аь]?я|[оыь]?е|[уь]?ю|ы?х")
_SILENT = KeyParts("", "", "")


def keys_of_runs(words: SplitText) -> tuple[list[int], list[str]]:
    """Places in `words.runs`, and for each a key that ignores spaces or one that ignores order.

    A long run of plain words seldom has a spelling that the gazetteer would miss.
    """
    parts = [_parts(words, index) for index in range(len(words.written))]
    stems, pieces, skeletons = ([part[index] for part in parts] for index in range(3))
    is_special = [len(word) < 4 or not word.isalpha() for word in words.written]
    special = np.append(0, np.cumsum(is_special))
    firsts, lasts = words.runs
    sizes, specials = lasts - firsts + 1, special[lasts + 1] - special[firsts]
    # No name is mostly numbers and single letters, as a row of measurements is.
    has_special = (specials > 0) & (2 * specials <= sizes + 1)
    joined = np.flatnonzero(has_special | (sizes <= 4))
    ordered = np.flatnonzero((has_special & (sizes > 2)) | (specials + sizes == 1))
    keys = [
        joined_key("".join(pieces[a:b]), "".join(skeletons[a:b])) for a, b in _ranges(words, joined)
    ]
    keys += [" ".join(sorted(" ".join(stems[a:b]).split())) for a, b in _ranges(words, ordered)]
    return [*joined.tolist(), *ordered.tolist()], keys


def _ranges(words: SplitText, runs: Ints) -> Iterator[tuple[int, int]]:
    return zip(words.runs[0][runs].tolist(), (words.runs[1][runs] + 1).tolist(), strict=True)


def _parts(words: SplitText, at: int) -> KeyParts:
    word = words.written[at]
    if len(word) > 5 or not at:
        return key_parts(word)
    before, gap = words.written[at - 1], words.gaps[at]
    if (word == "s" and gap in ("'", "’")) or word.lower() in ("of", "the"):
        return _SILENT
    if gap == "-" and before[-1] in "0123456789IVX" and _ORDINAL_ENDING.fullmatch(word):
        return _SILENT
    if gap in (".", ",") and word[0].isdigit() and before[-1].isdigit():
        decimals = key_parts(word)
        return KeyParts(decimals.stem, gap + decimals.joined, gap + decimals.skeleton)
    if word in ("в", "с", "к", "и", "у") and words.gaps[at + 1] == " ":
        return KeyParts(word, word, word.strip("иу"))
    number = label_number(word, (before, *words.written[at + 1 : at + 2]))
    return key_parts(number or word)
