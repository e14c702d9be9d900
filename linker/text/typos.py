"""Telling a slip of the keyboard from the name of another drug."""

import re
from os.path import commonprefix

from linker.text.splitters import BARE_WORD

_SHORTEST_WORD = 6
_CHEMICAL_ENDING = re.compile("(?:[aeiy]ne|[ai]te|ide|one|ol|al|ат|ит|ид|ан|ен|ол|аль)$")


def is_typo_of(mention: str, name: str) -> bool:
    """One letter of one long word is wrong, missing, added or swapped with the next.

    The first letter and a chemical ending tell substances apart: `methanol`, `sulfite`.
    """
    ours, theirs = (BARE_WORD.findall(text.lower().replace("ё", "е")) for text in (mention, name))
    pairs = [(typed, right) for typed, right in zip(ours, theirs, strict=False) if typed != right]
    if len(ours) != len(theirs) or len(pairs) != 1:
        return ours == theirs
    [(typed, right)] = pairs
    if not (typed + right).isalpha() or len(right) < _SHORTEST_WORD or typed[0] != right[0]:
        return False
    endings = {ending[0] for ending in map(_CHEMICAL_ENDING.search, (typed, right)) if ending}
    shared = len(commonprefix([typed, right]))  # noqa: RUF071
    typed, right = typed[shared:], right[shared:]
    is_one_edit = (
        typed[1:] in (right, right[1:]) or typed == right[1:] or typed == right[1::-1] + right[2:]
    )
    return is_one_edit and len(endings) < 2
