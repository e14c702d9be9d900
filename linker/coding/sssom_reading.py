"""The rows of an SSSOM file that a person has curated, as decisions."""

import csv
import io
import logging
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from linker.corrections.choices import NONE
from linker.errors import InputError
from linker.tables import charsets
from linker.tables.cells import unguarded
from linker.tables.reading.roles import tidy

log = logging.getLogger(__name__)

BY_A_PERSON = "semapv:ManualMappingCuration"
NO_CONCEPT = "sssom:NoTermFound"
CUI_PREFIX = "UMLS"
_CODING_PREDICATES = ("skos:exactMatch", "skos:closeMatch", "skos:broadMatch")
_HEADER = re.compile(r"[^\r\n]*predicate_id", re.IGNORECASE)
_METADATA = re.compile(r"(?:\"?#[^\r\n]*(?:\r\n?|\n)|\s*\n)*")


def is_mapping_set(path: Path, encoding: str | None) -> bool:
    return path.suffix.lower() == ".tsv" and bool(_HEADER.match(_table(path, encoding)[1]))


def curated_rows(path: Path, encoding: str | None) -> Iterator[dict[str, Any]]:
    """The fields of a `Decision` for each subject. Its rows together name its concepts."""
    (skipped, table), decisions, passed_over = _table(path, encoding), dict[object, Any](), 0
    reader = csv.DictReader(io.StringIO(table, newline=""), delimiter="\t", restval="", strict=True)
    try:
        reader.fieldnames = [title.strip().lower() for title in reader.fieldnames or ()]
        if "predicate_id" not in reader.fieldnames:
            raise InputError(
                f"{path}, row {skipped + 1}: the header has no column predicate_id; save the "
                "mapping set with tabs between its columns"
            )
        for cells in reader:
            row = {title: tidy(unguarded(cell)) for title, cell in cells.items() if title}
            where = f"{path}, row {skipped + reader.line_num}"
            if not _is_curated(row):
                passed_over += 1
            elif earlier := decisions.get(key := (row.get("subject_id"), row.get("subject_label"))):
                earlier["choice"] += f"; {_choice(where, row)}"
            else:
                decisions[key] = {
                    "where": where,
                    "text": row.get("subject_label", ""),
                    "type": row.get("subject_category") or None,
                    "choice": _choice(where, row),
                    "who": row.get("reviewer_label") or row.get("author_label", ""),
                    "when": row.get("mapping_date", ""),
                }
    except csv.Error as error:
        raise InputError(
            f"{path}, row {skipped + reader.line_num}: {error}; mend its quotes"
        ) from None
    if passed_over:
        log.info("passed over %d rows that no person curated as a code for their term", passed_over)
    return iter(decisions.values())


def _table(path: Path, encoding: str | None) -> tuple[int, str]:
    """How many lines of metadata there are, and the table under them."""
    text = charsets.text_of(path, encoding)
    start = metadata.end() if (metadata := _METADATA.match(text)) else 0
    return text.count("\n", 0, start), text[start:]


def _is_curated(row: Mapping[str, str]) -> bool:
    is_reviewed = row.get("reviewer_label") or row.get("reviewer_id")
    is_code = row["predicate_id"] in _CODING_PREDICATES and not row.get("predicate_modifier")
    return is_code and bool(row.get("mapping_justification") == BY_A_PERSON or is_reviewed)


def _choice(where: str, row: Mapping[str, str]) -> str:
    if not (row.get("subject_label") and row.get("object_id")):
        raise InputError(f"{where}: a decision needs subject_label and object_id; fill them in")
    if row["object_id"] == NO_CONCEPT:
        return NONE
    values = re.findall(r"value=([^|]+)", row.get("other", ""))
    return " = ".join([unquote(row["object_id"]).removeprefix(f"{CUI_PREFIX}:"), *values])
