"""Tables in JSON Lines."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from linker.errors import InputError
from linker.tables.cells import Records
from linker.tables.reading.delimited import CLOSING_LINES, Lines, cut_short
from linker.tables.streams import TOO_LONG
from linker.types import MAX_TEXT_LENGTH

_MOST_KEYS = 1000


def opens_object(line: str) -> bool:
    return re.match(r"""\s*\{\s*(["'}]|$)""", line) is not None


def keys(path: Path, reopen: Lines, first: int) -> list[str]:
    """Any object may bring a new key, so a pass over the whole file collects the header."""
    by_folded: dict[str, str] = {}
    for number, record, _ in _objects(reopen, first):
        by_folded |= {_folded(key): key for key in record or () if _folded(key) not in by_folded}
        if len(by_folded) > _MOST_KEYS:
            raise InputError(
                f"{path}, row {number}: over {_MOST_KEYS:,} different keys so far; "
                "write one object a line, with the column names as its keys"
            )
    if not by_folded:
        raise InputError(f"{path}, row {first}: not JSON Lines; write one whole object a line")
    return list(by_folded.values())


def records(path: Path, reopen: Lines, first: int, header: Sequence[str]) -> Records:
    folded = [*map(_folded, header)]
    for number, record, line in _objects(reopen, first):
        if record is not None:
            values = {_folded(key): value for key, value in record.items()}
            yield number, [*map(values.get, folded)], None
        elif len(line) > MAX_TEXT_LENGTH:
            yield number, [], TOO_LONG
        elif line[-1] in "\r\n":
            yield number, [], "not a valid JSON object; write one whole object a line"
        else:
            raise cut_short(path, number)


def _objects(reopen: Lines, first: int) -> Iterator[tuple[int, dict[str, Any] | None, str]]:
    """Each line's number, its object if it has one, and its text."""
    lines = reopen()
    for number, line in islice(enumerate(lines, 1), first - 1, None):
        if len(line) > MAX_TEXT_LENGTH:
            yield number, None, line
            while line and line[-1] not in "\r\n":
                line = next(lines, "")
        elif line.strip() not in ("", *CLOSING_LINES):
            yield number, _object(line.removeprefix("\ufeff")), line


def _folded(key: str) -> str:
    return key.strip().lower()


def _object(line: str) -> dict[str, Any] | None:
    try:
        record = json.loads(line)
        if "\\u" in line:
            json.dumps(record, ensure_ascii=False).encode()  # refuses half a surrogate pair
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None
