"""A row for each mention: as Parquet, as CSV, or as OMOP's table NOTE_NLP."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from importlib.metadata import version
from itertools import chain, count
from pathlib import Path
from typing import Any

from linker.errors import InputError
from linker.tables.cells import guarded
from linker.tables.writing.grids import write_csv
from linker.tables.writing.outputs import replacing_bytes
from linker.text.assertion.cues import FLAGS

FLAT_SUFFIXES = (".parquet", ".csv")

_ROWS_IN_A_GROUP = 32_768
_LONGEST_TEXT = 250
_NOTE_NLP = [
    *("note_nlp_id", "note_id", "section_concept_id", "snippet", "offset", "lexical_variant"),
    *("note_nlp_concept_id", "note_nlp_source_concept_id", "nlp_system", "nlp_date"),
    *("nlp_datetime", "term_exists", "term_temporal", "term_modifiers"),
]
_MODIFIERS = ("section", "confidence", "drug_status", "value_cui", "dosing", "cues")
_LONGEST_MODIFIERS = 2000


def write_flat(output: Path, batches: Iterator[Any]) -> None:
    """There must be one batch at least, for the columns."""
    with replacing_bytes(output) as file:
        first = next(batches)
        batches = chain([first], batches)
        if output.suffix.lower() == ".csv":
            write_csv(file, chain([first.schema.names], _rows(batches)), for_excel=True)
            return
        from pyarrow import Table, parquet

        with parquet.ParquetWriter(file, first.schema, compression="zstd") as writer:
            group, size = [], 0
            for batch in batches:
                group.append(batch)
                if (size := size + len(batch)) >= _ROWS_IN_A_GROUP:
                    writer.write_table(Table.from_batches(group))
                    group, size = [], 0
            writer.write_table(Table.from_batches(group, first.schema))


def write_note_nlp(output: Path, batches: Iterable[Any], shard: tuple[int, int]) -> None:
    """Programs read the file, so it has no byte-order mark."""
    with replacing_bytes(output) as file:
        write_csv(file, chain([_NOTE_NLP], _note_nlp_rows(batches, *shard)), line_end="\n")


def _note_nlp_rows(batches: Iterable[Any], shard: int, shards: int) -> Iterator[list[object]]:
    """No two shards give the same id."""
    ids = count(shard + 1, shards)
    now = datetime.now().replace(microsecond=0)
    program = f"biomedical-linker {version('biomedical-linker')}"
    for mention in (row for batch in batches for row in batch.to_pylist()):
        prefix, _, code = (mention["cui"] or "").partition(":")
        concept = code if prefix == "OMOP" and not mention["abstained"] else 0
        modifiers = [f"{flag}=true" for flag in FLAGS if mention[flag]]
        modifiers += [f"{k}={str(mention[k]).replace(';', ',')}" for k in _MODIFIERS if mention[k]]
        yield [
            *(next(ids), note_id(mention["document_id"]), 0, _cell(mention["snippet"])),
            *(mention["start"], _cell(mention["text"]), concept, 0),
            *(f"{program}, release {mention['release']}", now.date(), now),
            "Y" if mention["present"] else "N",
            "historical" if mention["historical"] else "",
            _cell(";".join(modifiers))[:_LONGEST_MODIFIERS],
        ]


def note_id(document_id: str) -> int:
    if not (document_id.isascii() and document_id.isdigit() and len(document_id) < 19):
        raise InputError(
            f"NOTE_NLP needs a whole number for each note, and {document_id[:40]!r} is none; fill "
            "in any blank id, or name the ids' column with --column document_id=HEADER"
        )
    return int(document_id)


def _cell(text: str) -> str:
    return guarded(" ".join(text.replace("\0", " ").split()))[:_LONGEST_TEXT]


def _rows(batches: Iterable[Any]) -> Iterator[tuple[Any, ...]]:
    for batch in batches:
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)
