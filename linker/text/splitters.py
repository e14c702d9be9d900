"""The ways of splitting a text into words that may change.

`linker.text.stored.splitters` has those that stored forms depend on.
"""

import re

from linker.text.shortenings import known_shortening
from linker.text.stored.splitters import WORD_WITH_MARKS

BARE_WORD = re.compile(r"[^\W_]+")
"""For typos: letters and digits, of any length."""

WORD_WITH_UNDERSCORES = re.compile(r"\w+")
"""For abbreviations and their initials."""

WORD_OR_PUNCTUATION = re.compile(
    r"[^\W_](?:[^\W_]|[\u0300-\u036f\xad]|['’](?=[tT]\b))*|[^\s¶_\"«»“”'’]"
)
"""For cues. It keeps `don't` whole, and finds every sign but quotation marks."""

HYPHEN_AT_LINE_END = re.compile(
    r"(?<=[^\W\d_]{2})[-\xad‐][ \t]*\r?\n[ \t]*(?=[a-zа-яё]{2})(?!(?:and|or|или)\b)"
)
WORD_OF_NOTE = re.compile(
    rf"(?=[А-я]{{1,6}}[-./\\]){known_shortening().pattern}"
    rf"|{WORD_WITH_MARKS.pattern}(?:{HYPHEN_AT_LINE_END.pattern}{WORD_WITH_MARKS.pattern})?"
)
"""For finding mentions. It keeps a shortening such as `ш/м` whole, and a word on two lines."""
