"""RTF, by striprtf. It gives no offsets, so each run of text is numbered before it is parsed."""

import re

from striprtf.striprtf import rtf_to_text

from linker.text.markup.view import CELL, PARAGRAPH, View

_RUN = re.compile(
    r"(\\u-?\d{1,5} ?(?:\\'[0-9a-f]{2}|[^\\{}\r\n])?|(?:\\'[0-9a-f]{2})+|[^\\{}\r\n]+)"
    r"|\\[a-z]{1,32}(?:-?\d{1,10})? ?|\\.",
    re.IGNORECASE | re.DOTALL,
)
_OPEN, _CLOSE = "\ue000", "\ue001"
_NUMBERED = re.compile(f"{_OPEN}([0-9]+) ([^{_OPEN}{_CLOSE}]*){_CLOSE}|[^{_OPEN}]")
_NOT_TEXT = re.compile(f"[\ud800-\udfff{_OPEN}{_CLOSE}]")
_BOUNDARIES = {"\n": PARAGRAPH, "|": CELL, "\xa0": " "}
_LINK = re.compile("HYPERLINK", re.IGNORECASE)


def is_rtf(text: str) -> bool:
    return text[:100].lstrip().startswith("{\\rtf")


def read_rtf(text: str) -> View:
    extents: list[tuple[int, int]] = []

    def numbered(token: re.Match[str]) -> str:
        if not token[1]:
            return token[0]
        extents.append(token.span())
        return f"{_OPEN}{len(extents) - 1} {_NOT_TEXT.sub(' ', token[1])}{_CLOSE}"

    # striprtf would add a link's address to the text, by a pattern that takes quadratic time.
    marked = _RUN.sub(numbered, _LINK.sub(lambda word: "-" * len(word[0]), text))
    view, at = View(), 0
    plain = rtf_to_text(marked, errors="replace")  # type: ignore[no-untyped-call]
    for piece in _NUMBERED.finditer(plain):
        if piece[1] and int(piece[1]) < len(extents):
            start, at = extents[int(piece[1])]
            view.add(_NOT_TEXT.sub(" ", piece[2]), start, at)
        elif not piece[1]:
            view.add(_BOUNDARIES.get(piece[0], _NOT_TEXT.sub(" ", piece[0])), at, at)
    return view
