"""Results out: JSON Lines, and the shared task's submission table."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TextIO

import msgspec

from linker.system.terminal import printable_json
from linker.tables.cells import guarded
from linker.tables.writing.grids import write_csv
from linker.terminology.umls import CUILESS
from linker.types import Mention, Result


def as_json(result: Result, **first: str | None) -> str:
    return printable_json(json.dumps(first | msgspec.to_builtins(result), ensure_ascii=False))


def write_json_lines(file: TextIO, linked: Iterable[tuple[Mention, Result]]) -> None:
    for mention, result in linked:
        print(as_json(result, document_id=mention.document_id, spans=mention.spans), file=file)


def write_submission(file: TextIO, linked: Iterable[tuple[Mention, Result]], ranks: int) -> None:
    header = ["document_id", "spans", "rank", "prediction"]
    rows = (row for mention, result in linked for row in _ranked_rows(mention, result, ranks))
    write_csv(file.buffer, chain([header], rows), "\t", line_end="\n")


def _ranked_rows(mention: Mention, result: Result, ranks: int) -> Iterator[list[object]]:
    """A short list repeats its last CUI. An abstention or an empty list is CUILESS throughout."""
    cuis = [c.cui for c in result.candidates if not result.abstained] or [CUILESS]
    document_id = guarded(mention.document_id or "")
    for rank in range(ranks):
        yield [document_id, mention.spans, rank + 1, cuis[min(rank, len(cuis) - 1)]]
