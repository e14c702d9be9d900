"""The distinct terms of a table's rows."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

from linker.errors import InputError
from linker.tables.cells import Binary, Margin, Nested, Remarks, Values, as_id, as_text
from linker.tables.reading.columns import first_of, plain, positions
from linker.tables.reading.mentions import Texts
from linker.tables.reading.roles import SPREADSHEET_ERRORS, tidy
from linker.terminology.umls import parse_group
from linker.text.spans import parse_spans
from linker.types import MAX_NAME_LENGTH, Mention

CASE_HEADERS = (
    "case", "case id", "case number", "case no", "report id", "safety report id", "случай",
    "номер случая",
)  # fmt: skip
_LEAST_GROUPS = 0.8
"""A column is one of types if this share of its filled cells name a semantic group."""
_ROLES = ("type", "context", "document_id", "spans")

_NO_TERM = (
    f"not coded, since it is no text of up to {MAX_NAME_LENGTH:,} characters; give one term a row"
)
_Key = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class CaseTerm(Mention):
    """A term in the rows of a case that has decisions of its own."""

    case: str = ""


def case_column(header: Sequence[str], named: Mapping[str, str]) -> int | None:
    return next(iter(first_of(header, [named["case"]] if "case" in named else CASE_HEADERS)), None)


def case_in(values: Values, column: int | None) -> str:
    return (
        tidy(as_id(values[column]))
        if column is not None and column < len(values) and values[column] is not None
        else ""
    )


class Terms:
    """Rows with the same term, type and context are one mention. A row may have none."""

    def __init__(
        self,
        header: Sequence[str],
        term: int,
        group: str | None = None,
        named: Mapping[str, str] | None = None,
        texts: Texts | None = None,
        decided_cases: Container[str] = (),
    ) -> None:
        for role, title in (named or {}).items():
            if plain(title) not in map(plain, header):
                raise InputError(f"no column is named {title!r}; check --column {role}={title}")
        columns = {r: at[0] for r, at in positions(header, named or {}).items() if at[0] != term}
        in_context = texts is not None or "context" in columns
        roles = (role for role in (_ROLES if in_context else _ROLES[:1]) if role in columns)
        self.places = {"text": term} | {role: columns[role] for role in roles}
        self.case_column = case_column(header, named or {})
        self._header, self._texts, self._decided_cases = header, texts, decided_cases
        self._group = None if group is None else parse_group(group)
        self._mentions: dict[_Key, Mention | None] = {}
        self.rows: Counter[Mention | None] = Counter()
        self.width = len(header)
        self.remarks = Remarks()

    def read(self, rows: Iterable[Values]) -> None:
        keys: Counter[_Key] = Counter()
        for values in rows:
            if type(values) is not Margin:
                keys[self._key(values)] += 1
            self.width = max(self.width, len(values))
        groups = self._groups(keys) if "type" in self.places else {}
        for key, count in keys.items():
            *cells, case = key
            mention = self._mention(dict(zip(self.places, cells, strict=True)), groups)
            self._mentions[key] = (
                CaseTerm(**asdict(mention), case=case) if mention and case else mention
            )
            self.rows[self._mentions[key]] += count
        if self._texts:
            self._texts.warn_of_missing()

    @property
    def mentions(self) -> list[Mention]:
        return [mention for mention in self.rows if mention]

    def of_row(self, values: Values) -> Mention | None:
        return self._mentions.get(self._key(values))

    def _key(self, values: Values) -> _Key:
        cells = [_text(values[at]) if at < len(values) else "" for at in self.places.values()]
        case = case_in(values, self.case_column) if self._decided_cases else ""
        return *cells, case if case in self._decided_cases else ""

    def _groups(self, keys: Counter[_Key]) -> dict[str, str]:
        """The semantic group that each value of the type column names."""
        cells: Counter[str] = Counter()
        for (_, cell, *_), count in keys.items():
            cells[cell] += count if cell.strip() else 0
        groups = {}
        for cell in cells:
            with suppress(InputError):
                groups[cell] = parse_group(cell)
        title, typed = self._header[self.places["type"]], sum(cells[cell] for cell in groups)
        if typed < _LEAST_GROUPS * cells.total():
            self.remarks.add("it is yours: it holds no semantic groups", f"the column {title!r}")
            return {}
        if others := cells.total() - typed:
            remark = f"{others} of its cells are no group, and count as blank"
            self.remarks.add(remark, f"the column {title!r}")
        return groups

    def _mention(self, cells: Mapping[str, str], groups: Mapping[str, str]) -> Mention | None:
        text = tidy(cells["text"])
        if not any(map(str.isalnum, text)) or text in SPREADSHEET_ERRORS:
            return None
        if len(text) > MAX_NAME_LENGTH or type(cells["text"]) in (Binary, Nested):
            self.remarks.add(_NO_TERM, repr(text[:30]), is_loss=True)
            return None
        group = groups.get(cells.get("type", ""), self._group)
        document, spans = cells.get("document_id") or None, None
        context = cells.get("context") or (self._texts and document and self._texts.get(document))
        if not context:
            return Mention(text, group)
        with suppress(InputError):
            spans = cells["spans"] if parse_spans(cells.get("spans", "")) else None
        return Mention(text, group, context=context, document_id=document, spans=spans)


def _text(value: Any) -> str:
    return value if type(value) is str else as_text(value)
