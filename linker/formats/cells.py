"""What every table format yields, and how a cell's value becomes text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

SHOWN_PROBLEMS = 5
_FORMULA = re.compile(
    r"(?![+-](?:[0-9]+(?:[.,][0-9]+)?(?:[eE][+-]?[0-9]+|%)?)?\Z)'*[=+\-@\t\r]",
)

Named = Mapping[str, str]
"""The header that the user gave for each of some roles."""

Values = Sequence[Any]
Records = Iterator[tuple[int, Values, str | None]]
"""Each row's number and values, and the reason if it cannot be read."""


@dataclass(frozen=True)
class FileOptions:
    """What the user said of the files. What is None is worked out from each file."""

    encoding: str | None = None
    sheet: str | None = None
    columns: Named = field(default_factory=dict)
    labels: Named = field(default_factory=dict)


class Nested(str):
    """Stands for a list or an object, which no column of ours can hold."""


class Shown(str):
    """A workbook's number, date or truth value as its format shows it."""

    value: Any

    @classmethod
    def of(cls, text: str, value: Any) -> "Shown":
        shown = cls(text)
        shown.value = value
        return shown


class Margin(list[Any]):
    """A row that holds no case, such as a table's totals. It is given back, but not coded."""


class Remarks:
    """What a reader of the file should be warned of, each with the first places where it occurs.

    Reading the file again adds nothing.
    """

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
    """A `'` keeps a spreadsheet from running the text. A signed number is no formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
