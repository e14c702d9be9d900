"""Telling how a note is stored. Text with a stray `<` or `*` in it stays plain."""

import re
from html import unescape

from linker.text.markup.rich import is_rtf, read_rtf
from linker.text.markup.view import CELL, PARAGRAPH, View
from linker.text.markup.web import is_html, read_html

_HL7 = {"F": "|", "S": "^", "T": "&", "R": "~", "E": "\\", "H": "", "N": ""}
_ESCAPE_OR_MARKDOWN = re.compile(
    r"(?P<line>\\\.(?:br|sp ?\d?|ce)\\|\\X0D(?:0A|\\\\X0A)?\\|\\X0A\\"
    r"|(?:\\r)?\\n(?![a-z])|_x000D_(?:_x000A_|\n)?|_x000A_)"
    r"|(?P<hl7>\\[FSTREHN]\\)|(?P<tab>_x0009_)"
    r"|(?P<entity>&(?:nbsp|amp|lt|gt|quot|apos|#[0-9]{2,5});)"
    r"|(?P<rule>^\|?(?: ?:?-{3,}+:? ?\|)+(?: ?:?-{3,}+:?)?[ \r]*$\n?)"
    r"|(?P<row>^\|[^\n]*\|[ \r]*$\n?)"
    r"|(?P<heading>^#{1,6} (?=[^\n]{1,80}$))"
    r"|(?P<emphasis>(?<![\w*])(?P<marks>\*\*|__)(?P<words>[^\W_][^\n*_]{0,200})(?P=marks)(?![*_]))",
    re.MULTILINE,
)
_MAY_BE_MARKED = re.compile(r"[\\&|#*_]")
_CELL = re.compile(r"[^|*\s][^|*\r\n]*|\|")


def view_of(text: str) -> View | None:
    """None for plain text."""
    if is_rtf(text):
        return read_rtf(text)
    if is_html(text):
        return read_html(text)
    if not (_MAY_BE_MARKED.search(text) and (marks := list(_ESCAPE_OR_MARKDOWN.finditer(text)))):
        return None
    view, at = View(), 0
    for mark in marks:
        view.add(text[at : mark.start()], at, mark.start())
        _add_mark(view, mark)
        at = mark.end()
    view.add(text[at:], at, len(text))
    return view


def _add_mark(view: View, mark: re.Match[str]) -> None:
    if mark["row"]:
        for cell in _CELL.finditer(mark.string, mark.start() + 1, mark.end()):
            view.close(CELL, cell.start()) if cell[0] == "|" else view.add(cell[0], *cell.span())
        view.close(PARAGRAPH, mark.end())
    elif mark["emphasis"]:
        view.add(mark["words"], *mark.span("words"))
    elif mark["entity"]:
        view.add(unescape(mark[0]).replace("\xa0", " "), *mark.span())
    elif mark["hl7"]:
        view.add(_HL7[mark[0][1]], *mark.span())
    elif not mark["rule"]:
        view.add("\t" if mark["tab"] else "\n", *mark.span())
