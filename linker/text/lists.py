"""Splitting a cell that holds several findings or drugs."""

import re

from linker.text.dosing import DOSE, without_dosing

MOST_PARTS = 12

_SEPARATOR = re.compile(
    r"[;\n]|(?<!\d),|,(?!\d)|\s(?:and/or|and|or|&|и|или|а также|\+|/)\s"
    r"|(?<=\w\w)[/+](?=[^\W\d]{2})",
    re.IGNORECASE,
)
_MAY_SEPARATE = re.compile(r"[;\n,&+/]|\s(?:and|or|и|или|а также)\s", re.IGNORECASE)
_BRACKETED = re.compile(r"\([^()]*\)")


def parts_of(text: str) -> list[str]:
    """Empty unless there are several parts. Brackets, numbers and doses are never split."""
    if not _MAY_SEPARATE.search(text):
        return []
    masked = text
    for whole in (_BRACKETED, DOSE):
        masked = whole.sub(lambda found: "_" * len(found[0]), masked)
    edges = [0, *(at for found in _SEPARATOR.finditer(masked) for at in found.span()), len(text)]
    pieces = (
        text[start:end].strip(" .") for start, end in zip(edges[::2], edges[1::2], strict=True)
    )
    parts = [p for p in map(str.strip, pieces) if sum(map(str.isalpha, without_dosing(p))) > 1]
    return parts[:MOST_PARTS] if len(parts) > 1 else []
