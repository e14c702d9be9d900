"""Telling a slip of the keyboard from the name of another drug."""

import re

_SHORTEST_WORD = 6
_WORD = re.compile(r"[^\W_]+")
_CHEMICAL_ENDING = re.compile("(?:[aeiy]ne|[ai]te|ide|one|ol|al|ат|ит|ид|ан|ен|ол|аль)$")


def is_typo_of(mention: str, name: str) -> bool:
    """One letter of one long word is wrong, missing, added or swapped with the next.

    The first letter and a chemical ending tell substances apart: `methanol`, `sulfite`.
    """
    ours, theirs = (_WORD.findall(text.lower().replace("ё", "е")) for text in (mention, name))
    pairs = [(a, b) for a, b in zip(ours, theirs, strict=False) if a != b]
    if len(ours) != len(theirs) or len(pairs) != 1:
        return ours == theirs
    [(a, b)] = pairs
    if not (a + b).isalpha() or len(b) < _SHORTEST_WORD or a[0] != b[0]:
        return False
    endings = {ending[0] for ending in map(_CHEMICAL_ENDING.search, (a, b)) if ending}
    at = next(
        (at for at, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b))
    )
    a, b = a[at:], b[at:]
    is_one_edit = a[1:] in (b, b[1:]) or a == b[1:] or a == b[1::-1] + b[2:]
    return is_one_edit and len(endings) < 2
