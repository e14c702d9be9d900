"""What every table format yields, and how a cell's value becomes text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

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
    """A placeholder for a list or an object in a cell where text is expected."""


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


class Remarks:
    """Warnings about a file, each with the first places where it applies. Repeats are ignored."""

    def __init__(self) -> None:
        self._places: dict[str, dict[str, None]] = {}

    def add(self, remark: str, place: str) -> None:
        places = self._places.setdefault(remark, {})
        if len(places) <= SHOWN_PROBLEMS:
            places[place] = None

    def __iter__(self) -> Iterator[str]:
        for remark, places in self._places.items():
            more = " and others" * (len(places) > SHOWN_PROBLEMS)
            yield f"{', '.join([*places][:SHOWN_PROBLEMS])}{more}: {remark}"


def as_text(value: object) -> str:
    if value is None or value != value:  # NaN stands for an empty cell
        return ""
    if isinstance(value, list | dict):
        return Nested("...")
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


def guarded(text: str) -> str:
    """Prefix a `'` to text that a spreadsheet would run as a formula. A signed number is not."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
