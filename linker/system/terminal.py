"""Users' text on a terminal, where control characters would be commands."""

import re

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return _CONTROLS.sub(" ", text)


def printable_json(line: str) -> str:
    """JSON escapes only the first 32 control characters by itself."""
    return _CONTROLS.sub(lambda control: f"\\u{ord(control[0]):04x}", line)
