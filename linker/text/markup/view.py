"""A note's plain text, with the way back to the offsets of the note as it was given."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field

from linker.text.sentences import ANSWER

PARAGRAPH = "\u2029\n"
"""A line break that is never taken for the wrapping of a long line."""
CELL = "\x1f\x1f"

_BEFORE_ANSWER = re.compile(
    rf"{CELL}(?=\s*(?:{ANSWER}|[-+–—]|(?i:absent|present))[\s.]*?(?:{CELL}|\n|$))"
)


@dataclass
class View:
    """It is made of pieces. Within one, each plain character takes as much of the note."""

    _pieces: list[str] = field(default_factory=list)
    _plain_starts: list[int] = field(default_factory=list)
    _extents: list[tuple[int, int]] = field(default_factory=list)
    _length: int = 0

    def add(self, plain: str, start: int, end: int) -> None:
        if plain:
            self._pieces.append(plain)
            self._plain_starts.append(self._length)
            self._extents.append((start, end))
            self._length += len(plain)

    def close(self, boundary: str, at: int) -> None:
        """Add a boundary, unless one stands there already. A paragraph's replaces a cell's."""
        last = self._pieces[-1] if self._pieces else PARAGRAPH
        if last == CELL:
            self._pieces[-1] = boundary
        elif not (last.endswith("\n") or self.is_in_empty_item):
            self.add(boundary, at, at)

    @property
    def is_in_empty_item(self) -> bool:
        return self._pieces[-1:] == ["• "]

    @property
    def is_at_boundary(self) -> bool:
        return not self._pieces or self._pieces[-1].endswith(("\n", CELL, "• "))

    def text(self) -> str:
        """A cell such as `No` answers the cell before it. Any other starts a line."""
        return _BEFORE_ANSWER.sub(": ", "".join(self._pieces)).replace(CELL, PARAGRAPH)

    def given(self, start: int, end: int) -> tuple[int, int]:
        """The offsets in the note of a stretch of the plain text."""
        return self._given(start, start), self._given(end, end - 1)

    def plain(self, start: int, end: int) -> tuple[int, int]:
        """The other way, for a mention that the caller has found."""
        return self._plain(start), self._plain(end)

    def _given(self, offset: int, within: int) -> int:
        piece = bisect_right(self._plain_starts, within) - 1
        start, end = self._extents[piece]
        return start + (offset - self._plain_starts[piece]) * (end - start) // len(
            self._pieces[piece]
        )

    def _plain(self, offset: int) -> int:
        piece = bisect_right(self._extents, offset, key=lambda extent: extent[0]) - 1
        if piece < 0:
            return 0
        (start, end), size = self._extents[piece], len(self._pieces[piece])
        return self._plain_starts[piece] + min((offset - start) * size // max(end - start, 1), size)
