"""HTML, by the standard library's parser, which tells where each piece stands."""

import re
from html import unescape
from html.parser import HTMLParser

from linker.text.markup.view import CELL, PARAGRAPH, View

_HEADINGS = {f"h{level}" for level in range(1, 7)}
_BLOCKS = _HEADINGS | {
    "p", "div", "table", "tr", "ul", "ol", "li", "dl", "dt", "pre", "blockquote", "section", "hr",
    "article", "header", "footer", "caption", "body", "html", "form", "fieldset", "legend",
}  # fmt: skip
_CELLS = {"td", "th", "dd"}
_UNSEEN = {"script", "style", "svg", "title", "template", "xml", "del", "s", "strike"}
_INLINE = {
    "a", "b", "i", "u", "em", "strong", "span", "font", "sub", "sup", "small", "mark", "code",
    "tt", "ins", "label", "img", "input", "meta", "link", "head", "tbody", "thead", "tfoot", "col",
    "colgroup", "abbr", "nobr", "wbr", "button", "textarea", "br",
}  # fmt: skip
_KNOWN = _BLOCKS | _CELLS | _UNSEEN | _INLINE
_IS_HTML = re.compile(rf"</(?:{'|'.join(_KNOWN)})\s*>|<(?:br ?/?|p|li)>|<(?:html|body)\b", re.I)
_HAS_LINES = re.compile(r"<(?:br|p|div|li|tr)[\s/>]", re.IGNORECASE)
_PIECE = re.compile(r"&#?\w{1,32};|[ \t]*+[\r\n]\s*|[ \t]+|[^&\s]+(?: [^&\s]+)*|.", re.DOTALL)


def is_html(text: str) -> bool:
    return "<" in text and bool(_IS_HTML.search(text))


def read_html(text: str) -> View:
    parser = _Parser(text)
    # What follows an unclosed comment stays text. `close` would take quadratic time over it.
    parser.feed(text)
    parser.take_text(len(text), len(text))
    return parser.view


class _Parser(HTMLParser):
    """Whatever stands between two known tags is text, and so is the `<b` of `a<b`."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self.view, self._text = View(), text
        self._line_starts = [0, *(line.end() for line in re.finditer("\n", text))]
        self._taken, self._unseen = 0, ""
        self._keeps_lines = int(not _HAS_LINES.search(text))

    def handle_starttag(self, tag: str, attributes: list[tuple[str, str | None]]) -> None:
        if not (tag in _KNOWN or ":" in tag or self._unseen or any(v for _, v in attributes)):
            return
        at = self._skip(len(self.get_starttag_text() or ""))
        if self._unseen or tag in _UNSEEN:
            self._unseen = self._unseen or tag
        elif tag == "br":
            self.view.add("\n", at, at)
        elif tag == "input" and dict(attributes).get("type") in ("checkbox", "radio"):
            self.view.add(" ☒ " if "checked" in dict(attributes) else " ☐ ", at, at)
        elif tag in _CELLS:
            self.view.close(CELL, at)
        elif tag in _BLOCKS:
            self._keeps_lines += tag == "pre"
            if not (tag in ("p", "div") and self.view.is_at_boundary and not self._is_empty(at)):
                self._open_block(tag, at)

    def handle_endtag(self, tag: str) -> None:
        at = self._skip_to(">")
        if self._unseen:
            self._unseen *= tag != self._unseen
        elif tag in _BLOCKS:
            self._keeps_lines -= tag == "pre"
            self.view.close(CELL if tag in ("p", "div", "dt") else PARAGRAPH, at)

    def handle_startendtag(self, tag: str, attributes: list[tuple[str, str | None]]) -> None:
        was_unseen = self._unseen
        self.handle_starttag(tag, attributes)
        self._unseen = was_unseen

    def handle_comment(self, _: str) -> None:
        self._skip_to("-->" if self._text.startswith("<!--", self._offset()) else ">")

    def handle_decl(self, decl: str) -> None:
        self.handle_comment(decl)

    def handle_pi(self, data: str) -> None:
        self.handle_comment(data)

    def parse_marked_section(self, start: int, report: int = 1) -> int:
        """Word writes `<![if]>`, and the parser would fail on one that it does not know."""
        return self.parse_bogus_comment(start)

    def take_text(self, end: int, next_start: int) -> None:
        for piece in () if self._unseen else _PIECE.finditer(self._text, self._taken, end):
            is_wrap = piece[0].isspace() and ("\n" in piece[0] or "\r" in piece[0])
            if not (is_wrap and not self._keeps_lines):
                self.view.add(unescape(piece[0]).replace("\xa0", " "), *piece.span())
            elif not self.view.is_at_boundary:
                self.view.add(" ", *piece.span())
        self._taken = max(next_start, self._taken)

    def _open_block(self, tag: str, at: int) -> None:
        self.view.close(PARAGRAPH, at)
        if tag == "li":
            self.view.add("• ", at, at)
        elif tag in _HEADINGS or self._is_empty(at):
            self.view.add("\n", at, at)  # An empty line ends a section that sets a flag.

    def _is_empty(self, at: int) -> bool:
        return self._text.startswith(("<p></p>", "<div></div>"), at)

    def _offset(self) -> int:
        line, column = self.getpos()
        return self._line_starts[line - 1] + column

    def _skip(self, length: int) -> int:
        self.take_text(at := self._offset(), at + length)
        return at

    def _skip_to(self, ending: str) -> int:
        at = self._offset()
        end = self._text.find(ending, at)
        return self._skip((end + len(ending) if end >= 0 else len(self._text)) - at)
