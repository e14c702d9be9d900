"""A coded sheet as a mapping set of SSSOM. A row in review is never more than a related match."""

import json
import re
import uuid
from collections.abc import Iterator
from datetime import date
from importlib.metadata import version
from typing import IO
from urllib.parse import quote

from linker.coding.answers import Answer, name_of
from linker.coding.omop import MappingFile, SourceCode, source_codes
from linker.coding.sheets import CodedSheet
from linker.coding.sssom_reading import BY_A_PERSON, CUI_PREFIX, NO_CONCEPT
from linker.tables.cells import guarded
from linker.tables.writing.grids import write_csv
from linker.text.dosing import without_dosing
from linker.text.products import product_of

SSSOM = "sssom"
_COLUMNS = (
    "subject_id", "subject_label", "subject_type", "subject_category", "predicate_id", "object_id",
    "object_label", "object_source", "mapping_justification", "confidence", "author_label",
    "mapping_date", "comment", "other",
)  # fmt: skip
_IRIS = {
    CUI_PREFIX: "https://uts.nlm.nih.gov/uts/umls/concept/",
    "SCT": "http://snomed.info/id/",
    "MDR": "http://purl.bioontology.org/ontology/MEDDRA/",
    "OMOP": "https://athena.ohdsi.org/search-terms/terms/",
    **{prefix: f"http://purl.obolibrary.org/obo/{prefix}_" for prefix in ("HP", "MONDO", "DOID")},
}
_UNKNOWN_IRI = "http://w3id.org/sssom/unknown_prefix/{}/"
_INDEX = "index"

_Row = dict[str, object]


def write_mapping_set(file: IO[bytes], coded: CodedSheet, mapping: MappingFile) -> None:
    prefix = re.sub(r"\W", "_", mapping.source_vocabulary, flags=re.ASCII).strip("_0123456789")
    release = coded.coder.read(lambda chosen: chosen.name)
    prefix = f"{prefix or 'source'}{'_own' * (prefix in _IRIS)}"
    sources = source_codes(coded, mapping.code_header)
    rows = [row for source in sources for row in _rows(source, prefix)]
    ids = (str(row[name]) for row in rows for name in ("subject_id", "object_id") if row.get(name))
    prefixes = sorted({_INDEX, *(curie.partition(":")[0] for curie in ids)} - {"sssom"})
    about = {
        "mapping_set_id": f"https://w3id.org/sssom/mappings/{uuid.uuid4()}",
        "license": "https://w3id.org/sssom/license/unspecified",
        "mapping_tool": "biomedical-linker",
        "mapping_tool_version": version("biomedical-linker"),
        "object_source_version": release,
    }
    lines = [f"{key}: {json.dumps(value)}" for key, value in about.items()] + ["curie_map:"]
    lines += [f"  {json.dumps(p)}: {_IRIS.get(p) or _UNKNOWN_IRI.format(p)}" for p in prefixes]
    file.write("".join(f"#{line}\n" for line in lines).encode())
    used = [c for c in _COLUMNS if not rows or any(row.get(c) is not None for row in rows)]
    write_csv(file, [used, *([row.get(column) for column in used] for row in rows)], "\t")


def _rows(source: SourceCode, prefix: str) -> Iterator[_Row]:
    subject: _Row = {"subject_label": guarded(source.text) or None}
    if source.is_own_code:
        subject["subject_id"] = f"{prefix}:{quote(source.code, safe='')}"
    else:
        subject["subject_type"] = "rdfs literal"
    whole = source.answer
    subject["subject_category"] = whole.result.type if whole.result else None
    for answer in whole.parts or [whole]:
        yield subject | _object(answer, whole)


def _object(answer: Answer, whole: Answer) -> _Row:
    result = answer.result
    is_decided = bool(whole.result and whole.result.corrected)
    first = next(iter(result.candidates), None) if result else None
    is_by_name = not first or first.match != "search"
    method = "semapv:LexicalMatching" if is_by_name else "semapv:CompositeMatching"
    row: _Row = {
        "mapping_justification": BY_A_PERSON if is_decided else method,
        "mapping_date": ((result and result.decided_at) or date.today().isoformat())[:10],
        "author_label": guarded(result.decided_by).replace("|", " ")
        if result and result.decided_by
        else None,
        "comment": answer.reason,
        "object_source": f"{_INDEX}:vocabulary",
    }
    if not (result and first):
        predicate = "skos:exactMatch" if is_decided else "skos:relatedMatch"
        return row | {"predicate_id": predicate, "object_id": NO_CONCEPT}
    prefix, _, code = (first.chosen_code or first.cui).rpartition(":")
    return row | {
        "predicate_id": f"skos:{_predicate(answer, whole)}",
        "object_id": f"{prefix or CUI_PREFIX}:{quote(code, safe='')}",
        "object_label": guarded(name_of(first, result)),
        "confidence": result.confidence,
        "other": "|".join(f"value={value.cui}" for value in result.values) or None,
    }


def _predicate(answer: Answer, whole: Answer) -> str:
    """A concept is broader than a cell of several things, a name with a value, or a dosed drug."""
    assert answer.result is not None
    text, first = answer.result.text, answer.result.candidates[0]
    if answer.status == "review":
        return "relatedMatch"
    is_dosed = first.match == "variant" and first.type == "CHEM" and without_dosing(text) != text
    lacks_dosing = is_dosed and not product_of(text).is_named_by(product_of(first.name))
    if whole.parts or answer.result.values or lacks_dosing:
        return "broadMatch"
    return "closeMatch" if first.match == "search" else "exactMatch"
