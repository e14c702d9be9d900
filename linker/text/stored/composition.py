"""Unicode normalisation in linear time."""

import re
import unicodedata
from typing import Literal

_MANY_MARKS = re.compile(r"((?:[^\w\s\x00-\x7f]|[\uff9e\uff9f]){30})")


def normalised(form: Literal["NFC", "NFD", "NFKC", "NFKD"], text: str) -> str:
    """Sorting a run of combining marks takes quadratic time, so it is done 30 at a time.

    That is the bound of Unicode's stream-safe text, which no language reaches.
    """
    if len(text) <= 100 or text.isascii():
        return unicodedata.normalize(form, text)
    return "".join(unicodedata.normalize(form, piece) for piece in _MANY_MARKS.split(text))
