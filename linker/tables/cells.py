"""What every table format yields, and how a cell's value becomes text."""

import json
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from linker.system.notices import LEFT_OUT

log = logging.getLogger(__name__)

SHOWN_PROBLEMS = 5
_FORMULA = re.compile(
    r"(?![+-](?:[0-9]+(?:[.,][0-9]+)?(?:[eE][+-]?[0-9]+|%)?)?\Z)'*[=+\-@\t\r]",
)

Values = Sequence[Any]
Records = Iterator[tuple[int, Values, str | None]]
"""Each row's number and values, and the reason if it cannot be read."""


@dataclass(frozen=True)
class FileOptions:
    """The user's options for reading files. An option that is None is worked out from each file.

    `columns` maps a role to its column's header, and `labels` a corpus's label to a semantic group.
    """

    encoding: str | None = None
    sheet: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)


class Nested(str):
    """A list or an object, as JSON, in a cell where text is expected."""


class Binary(str):
    """Bytes that are not UTF-8, in hexadecimal, in a cell where text is expected."""


class Shown(str):
    """A workbook's number, date or truth value as its format shows it."""

    value: Any

    @classmethod
    def of(cls, text: str, value: Any) -> "Shown":
        shown = cls(text)
        shown.value = value
        return shown


class Margin(list[Any]):
    """A row that is not data, such as a table's totals. It is written back, but not coded."""


class Remark(NamedTuple):
    places: str
    text: str
    is_loss: bool


class Remarks:
    """Warnings about a file, each with the first places where it applies. Repeats are ignored."""

    def __init__(self) -> None:
        self._places: dict[str, dict[str, None]] = {}
        self._losses: set[str] = set()

    def add(self, remark: str, place: str, is_loss: bool = False) -> None:
        """With `is_loss`, what the place held is missing from the output."""
        places = self._places.setdefault(remark, {})
        if len(places) <= SHOWN_PROBLEMS:
            places[place] = None
        if is_loss:
            self._losses.add(remark)

    def __iter__(self) -> Iterator[Remark]:
        for remark, places in self._places.items():
            more = " and others" * (len(places) > SHOWN_PROBLEMS)
            shown = ", ".join([*places][:SHOWN_PROBLEMS]) + more
            yield Remark(shown, remark, remark in self._losses)

    def warn(self, file: object, fails_the_run: bool = True) -> None:
        """Unless the caller accounts for them in another way, a loss gives exit status 3."""
        for places, remark, is_loss in self:
            extra = LEFT_OUT if is_loss and fails_the_run else None
            log.warning("%s: %s: %s", file, places, remark, extra=extra)


def as_text(value: object) -> str:
    if value is None or value != value:  # NaN stands for an empty cell
        return ""
    if isinstance(value, list | dict):
        return Nested(json.dumps(value, ensure_ascii=False, default=as_text))
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return Binary(f"0x{value.hex()}")
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


def as_id(value: object) -> str:
    """Different ids give different texts. Bytes that hold control characters are no text."""
    text = str(as_text(value))
    return f"0x{value.hex()}" if isinstance(value, bytes) and not text.isprintable() else text


def guarded(text: str) -> str:
    """Prefix a `'` to text that a spreadsheet would run as a formula. A signed number is not."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
