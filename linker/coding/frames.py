"""Coding a pandas or an Arrow table."""

from typing import Any

from linker.coding.answers import Coder
from linker.coding.terms import Terms
from linker.errors import InputError


def code_frame(coder: Coder, frame: Any, column: str, group: str | None) -> Any:
    is_arrow = hasattr(frame, "append_column")
    if not (is_arrow or (hasattr(frame, "iloc") and hasattr(frame, "columns"))):
        raise InputError(f"link_frame takes a pandas or Arrow table, not {type(frame).__name__}")
    labels = list(frame.column_names if is_arrow else frame.columns)
    header = list(map(str, labels))
    if labels.count(column) != 1:
        raise InputError(f"the table needs one column named {column!r}; it has {', '.join(header)}")
    terms = Terms(header, labels.index(column), group)

    def values(at: int) -> list[Any]:
        if at not in terms.places.values():
            return [None] * len(frame)
        if is_arrow:
            return list(frame.column(at).to_pylist())
        return list(frame.iloc[:, at].to_numpy(dtype=object, na_value=None))

    rows = list(zip(*map(values, range(max(terms.places.values()) + 1)), strict=True))
    terms.read(rows)
    answers = coder.answers(terms.mentions)
    terms.remarks.warn("the table")
    coder.warn()
    added = [coder.rows(answers[terms.of_row(row)]) for row in rows]
    cells = [answer.cells for answers_of_row in added for answer in answers_of_row]
    if len(cells) > len(rows):
        frame = frame.take([number for number in range(len(rows)) for _ in added[number]])
    for at, (name, kind) in enumerate(coder.columns(header).items()):
        frame = _with_column(frame, is_arrow, name, [row[at] for row in cells], kind)
    return frame


def _with_column(frame: Any, is_arrow: bool, name: str, values: list[Any], kind: type) -> Any:
    if is_arrow:
        import pyarrow

        return frame.append_column(
            name, pyarrow.array(values, "double" if kind is float else "string")
        )
    extended = frame.assign(**{name: values})
    return extended.astype({name: float}) if kind is float else extended
