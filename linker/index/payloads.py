"""The payloads that the loader writes, made from the name table. See docs/direct-read.md."""

from collections import Counter
from collections.abc import Iterator, Sequence

import msgspec
import numpy as np

from linker.index.name_table import (
    Annotations,
    ConceptDetails,
    ConceptRecord,
    NameRecord,
    NameTable,
)
from linker.index.schema import code_key
from linker.store.protocol import Json, Point
from linker.types import Ints

CODES_ON_EVERY_POINT = 50
_MOST_COPIED_CODES = 20_000


class Payloads:
    """A concept's first row in each group is its holder, which alone has its details."""

    def __init__(self, table: NameTable) -> None:
        self._table = table

    def searched(self, rows: Ints) -> list[Json]:
        """Only what Qdrant itself needs, for mode paper and for filters.

        A list of one value is that value, which filters alike and is quicker to write.
        """
        numbers, of_row = np.unique(self._table.facts(rows)["concept"], return_inverse=True)
        concepts = list(map(_filtered_fields, self._table.concepts(numbers)))
        payloads = (
            {"norm": name.norm, "lang": name.lang, "langs": name.langs, **concepts[concept]}
            for name, concept in zip(self._table.names(rows), of_row.tolist(), strict=True)
        )
        return [{f: v[0] if len(v) == 1 else v for f, v in payload.items()} for payload in payloads]

    def points(self, rows: Ints, fields: Sequence[str]) -> list[Point]:
        """Empty fields are left out. Points of one concept share its lists and objects."""
        table, wanted = self._table, frozenset(fields)
        names = map(_name_fields, table.names(rows), table.annotations(rows))
        orders = table.file.column("orders").take(rows).tolist()
        payloads = (
            name | concept | {"order": order}
            for name, concept, order in zip(names, self._concepts(rows), orders, strict=True)
        )
        return [
            Point(id_, {f: v for f, v in payload.items() if f in wanted and (v or f == "order")})
            for id_, payload in zip(table.ids(rows).tolist(), payloads, strict=True)
        ]

    def _concepts(self, rows: Ints) -> Iterator[Json]:
        """What each row says of its concept."""
        table = self._table
        numbers, of_row = np.unique(table.facts(rows)["concept"], return_inverse=True)
        runs, siblings = table.rows_of_concepts(numbers)
        # Rows come by group, so these keys ascend, and the first of equal ones is a holder's.
        sibling_keys = runs.owner * len(table.groups) + table.group_of(siblings)
        row_keys = of_row * len(table.groups) + table.group_of(rows)
        holders = siblings[np.searchsorted(sibling_keys, row_keys)].tolist()
        records, details = table.concepts(numbers), table.details(numbers)
        fewer = list(map(_first_codes, (record.codes for record in records), runs.sizes.tolist()))
        shared = list(map(_concept_fields, records))
        for row, concept, holder in zip(rows.tolist(), of_row.tolist(), holders, strict=True):
            if row == holder:
                yield shared[concept] | _holder_fields(records[concept], details[concept])
            elif codes := fewer[concept]:
                (name,) = table.names(np.array([holder]))
                yield shared[concept] | {"codes": codes, "codes_at": name.norm, "term_types": None}
            else:
                yield shared[concept]


def _name_fields(name: NameRecord, annotations: Annotations) -> Json:
    fields: Json = {"norm": name.norm, "lang": name.lang, "langs": name.langs}
    fields["names"] = name.spellings
    if annotations.uses:
        documents = {(source, document) for source, document, _ in annotations.uses}
        fields["counts"] = dict(sorted(Counter(source for source, _ in documents).items()))
    return fields


def _filtered_fields(concept: ConceptRecord) -> Json:
    fields = {"cui": concept.cui, "semantic_types": concept.semantic_types}
    return {f: value for f, value in (fields | {"sources": list(concept.codes)}).items() if value}


def _concept_fields(concept: ConceptRecord) -> Json:
    return msgspec.structs.asdict(concept) | {"sources": list(concept.codes)}


def _holder_fields(concept: ConceptRecord, details: ConceptDetails) -> Json:
    by_source = (*concept.codes.items(), *(details.obsolete_codes or {}).items())
    all_codes = {code_key(source, code) for source, codes in by_source for code in codes}
    return msgspec.structs.asdict(details) | {"all_codes": sorted(all_codes)}


def _first_codes(codes: dict[str, list[str]], points: int) -> dict[str, list[str]] | None:
    """A few codes of each source, if a copy of them all on every point would be too much."""
    count = sum(map(len, codes.values()))
    if count <= CODES_ON_EVERY_POINT or count * points <= _MOST_COPIED_CODES:
        return None
    sources = list(codes)[:CODES_ON_EVERY_POINT]
    return {source: codes[source][: CODES_ON_EVERY_POINT // len(sources)] for source in sources}
