"""`linker cohort`: the patients whose mentions meet every criterion, with the evidence for each."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import pyarrow
import pyarrow.dataset

from linker.errors import InputError, brief
from linker.tables.cells import FileOptions, as_id, as_text
from linker.tables.reading.columns import places_of
from linker.tables.reading.sheets import read_sheet

EVIDENCE = ("document_id", "start", "end", "text", "cui", "name", "drug_status", "dosing", "cues")
_FLAGS = (
    "abstained",
    "present",
    "historical",
    "negated",
    "uncertain",
    "hypothetical",
    "other_person",
)
_TRUTHS = {"true": True, "истина": True, "1": True, "false": False, "ложь": False, "0": False}

Mention = Mapping[str, Any]


@dataclass(frozen=True)
class Criterion:
    """`concepts` holds those that the user `named`, with their descendants."""

    kind: Literal["has", "takes", "allergic-to", "without"]
    named: str
    concepts: frozenset[str]

    def is_met_by(self, mention: Mention) -> bool:
        if mention["cui"] not in self.concepts or mention["abstained"]:
            return False
        if self.kind == "allergic-to":
            is_doubted = any(mention[flag] for flag in _FLAGS[3:])
            return mention["drug_status"] == "allergy" and not is_doubted
        is_taken = mention["drug_status"] == "taken"
        if self.kind == "takes" or (self.kind == "without" and mention["drug_status"]):
            return bool(mention["present"] and is_taken)
        return bool(mention["present"])


def cohort(
    path: Path, by: str, criteria: Sequence[Criterion], options: FileOptions
) -> dict[str, list[list[object]]]:
    """By patient, a row for each mention that meets a criterion."""
    wanted = frozenset[str]().union(*(criterion.concepts for criterion in criteria))
    required = [criterion for criterion in criteria if criterion.kind != "without"]
    evidence: dict[str, dict[Criterion, list[Mention]]] = {}
    for where, mention in _mentions(path, by, wanted if required else None, options):
        if mention[by] in (None, ""):
            raise InputError(f"{where}: the column {by!r} is blank; give every note its patient")
        met = evidence.setdefault(as_id(mention[by]), {})
        for criterion in (c for c in criteria if c.is_met_by(mention)):
            met.setdefault(criterion, []).append(mention)
    return {
        patient: [
            [patient, f"{criterion.kind} {criterion.named}", *(mention[name] for name in EVIDENCE)]
            for criterion in required
            for mention in met[criterion]
        ]
        or [[patient]]
        for patient, met in evidence.items()
        if met.keys() == set(required)
    }


def _mentions(
    path: Path, by: str, concepts: frozenset[str] | None, options: FileOptions
) -> Iterator[tuple[str, Mention]]:
    """Only those of the `concepts`, if there are some.

    A folder holds the Parquet files of shards.
    """
    columns = list(dict.fromkeys([by, *EVIDENCE, *_FLAGS]))
    if path.is_dir() or path.suffix.lower() == ".parquet":
        try:
            dataset = pyarrow.dataset.dataset(path, partitioning="hive")
            _check_columns(path, dataset.schema.names, columns)
            only = pyarrow.dataset.field("cui").isin(list(concepts)) if concepts else None
            for batch in dataset.to_batches(columns, only):
                yield from ((f"{path}, note {m['document_id']}", m) for m in batch.to_pylist())
        except (OSError, pyarrow.ArrowException) as error:
            raise InputError(
                f"{path}: {brief(error)}; give a table that `annotate` wrote"
            ) from None
        return
    sheet = read_sheet(path, FileOptions(options.encoding, options.sheet, {"text": "text"}))
    places = places_of(sheet.header, columns)
    _check_columns(path, [*places], columns)
    for number, values in sheet.rows():
        cells = {
            n: as_text(values[at]).strip() if at < len(values) else "" for n, at in places.items()
        }
        if any(cells.values()) and (concepts is None or cells["cui"] in concepts):
            where = f"{path}, row {number}"
            yield where, cells | {flag: _truth(where, flag, cells[flag]) for flag in _FLAGS}


def _truth(where: str, column: str, cell: str) -> bool:
    if cell.lower() not in _TRUTHS:
        raise InputError(f"{where}: {column} is {cell[:20]!r}; write true or false")
    return _TRUTHS[cell.lower()]


def _check_columns(path: Path, header: Sequence[str], columns: Sequence[str]) -> None:
    if columns[0] not in header:
        raise InputError(f"{path} has no column {columns[0]!r}; annotate with --keep {columns[0]}")
    if missing := [name for name in columns if name not in header]:
        raise InputError(f"{path} has no column {missing[0]!r}; run `linker annotate` again")
