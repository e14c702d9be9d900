"""A mention's offsets in its text. A discontinuous mention has several pairs."""

import re

from linker.errors import InputError

Spans = tuple[tuple[int, int], ...]

_SPAN = re.compile(r"\s*([0-9]{1,12})\s*[-–]\s*([0-9]{1,12})\s*")


def parse_spans(spans: str) -> Spans:
    """`"472-476,492-500"` as pairs of offsets."""
    parsed = []
    for part in re.split("[,;]", spans):
        offsets = _SPAN.fullmatch(part)
        if not offsets or int(offsets[1]) > int(offsets[2]):
            raise InputError(f"malformed spans {spans[:40]!r}; write 12-20 or 12-20,31-35")
        parsed.append((int(offsets[1]), int(offsets[2])))
    return tuple(parsed)
