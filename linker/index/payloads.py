"""The payloads of a release's points, made from its name table.

The loader writes a server's points from them, and the linker reads concepts through them, so both
stores give the same facts.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import orjson

from linker.index.columns import hashes_of
from linker.index.name_table import ConceptRecord, NameRecord, NameTable
from linker.index.schema import code_key
from linker.store.protocol import Json, Point
from linker.types import Ints

CODES_ON_EVERY_POINT = 50
_MOST_COPIED_CODES = 20_000
_PAGE = 10_000


class Payloads:
    """A concept's first row in each group is its holder, which alone has its `details`."""

    def __init__(self, table: NameTable) -> None:
        self._table = table
        self._file = table.file

    def rows_with(self, group: str, field: str, values: Sequence[str]) -> Ints:
        """The group's rows whose `field` holds one of the values, by ascending id."""
        if field in ("cui", "all_codes"):
            concepts = np.unique(self._file.hash_index(field).find(hashes_of(values))[1])
            rows = self._file.lists("concept_rows").take(concepts)[1].astype(np.int64)
        else:
            rows = np.flatnonzero(np.asarray(self._table.passing({field: values})))
        rows = rows[self._table.group_of(rows) == self._table.groups.index(group)]
        return np.take(rows, np.argsort(self._table.ids(rows)))

    def pages(self, group: str, fields: Sequence[str]) -> Iterator[list[Point]]:
        rows = self._table.rows_of_group(group)
        return (self.points(rows[at : at + _PAGE], fields) for at in range(0, len(rows), _PAGE))

    def searched(self, rows: Ints) -> list[Json]:
        """Only what Qdrant itself needs, for mode paper and for filters.

        A list of one value is that value, which filters alike and is quicker to write.
        """
        numbers, of_row = np.unique(self._table.facts(rows)["concept"], return_inverse=True)
        concepts = list(map(_filtered_fields, self._table.concepts(numbers)))
        payloads = (
            {"norm": name.norm, "lang": name.lang, "langs": name.langs, **concepts[at]}
            for name, at in zip(self._table.names(rows), of_row.tolist(), strict=True)
        )
        return [{f: v[0] if len(v) == 1 else v for f, v in each.items()} for each in payloads]

    def points(self, rows: Ints, fields: Sequence[str]) -> list[Point]:
        """Empty fields are left out. Points of one concept share its lists and objects."""
        names, wanted = self._table.names(rows), frozenset(fields)
        orders = self._file.column("orders").take(rows).tolist()
        payloads = (
            _name_fields(name, annotations) | concept | {"order": order}
            for name, annotations, concept, order in zip(
                names, self._records("annotations", rows), self._concepts(rows), orders, strict=True
            )
        )
        return [
            Point(id_, {f: v for f, v in payload.items() if f in wanted and (v or f == "order")})
            for id_, payload in zip(self._table.ids(rows).tolist(), payloads, strict=True)
        ]

    def retired(self, cuis: Iterable[str]) -> dict[str, Json]:
        rows = self._file.hash_index("retired_cuis").find(hashes_of(cuis))[1]
        return {fate["cui"]: fate for fate in self._records("retired", rows)}

    def _concepts(self, rows: Ints) -> Iterator[Json]:
        """What each row says of its concept."""
        numbers, of_row = np.unique(self._table.facts(rows)["concept"], return_inverse=True)
        numbers = numbers.astype(np.int64)
        runs, siblings = self._file.lists("concept_rows").take(numbers)
        # Rows come by group, so these keys ascend, and the first of equal ones is a holder's.
        keys = runs.owner * len(self._table.groups) + self._table.group_of(siblings)
        own = of_row * len(self._table.groups) + self._table.group_of(rows)
        holders = siblings[np.searchsorted(keys, own)].astype(np.int64)
        records, details = self._table.concepts(numbers), self._records("details", numbers)
        fewer = list(map(_first_codes, (record.codes for record in records), runs.sizes.tolist()))
        shared = list(map(_concept_fields, records))
        for row, at, holder in zip(rows.tolist(), of_row.tolist(), holders.tolist(), strict=True):
            if row == holder:
                yield shared[at] | details[at] | {"all_codes": _all_codes(records[at], details[at])}
            elif fewer[at]:
                (name,) = self._table.names(np.array([holder]))
                yield shared[at] | {"codes": fewer[at], "codes_at": name.norm, "term_types": None}
            else:
                yield shared[at]

    def _records(self, column: str, rows: Ints) -> list[Json]:
        return [
            orjson.loads(each) if each else {} for each in self._file.lists(column).records(rows)
        ]


def _name_fields(name: NameRecord, annotations: Json) -> Json:
    fields = {"norm": name.norm, "lang": name.lang, "langs": name.langs, "names": name.spellings}
    if not annotations:
        return fields
    places = {text: place for place, text in enumerate(name.spellings)}
    uses = [(source, document, places[text]) for source, document, text in annotations["uses"]]
    counts = dict(sorted(Counter(source for source, _ in {use[:2] for use in uses}).items()))
    return fields | annotations | {"uses": uses, "counts": counts}


def _filtered_fields(concept: ConceptRecord) -> Json:
    fields = {"cui": concept.cui, "semantic_types": concept.semantic_types}
    return {f: value for f, value in (fields | {"sources": list(concept.codes)}).items() if value}


def _concept_fields(concept: ConceptRecord) -> Json:
    shown = {"preferred": concept.preferred, "codes": concept.codes}
    return _filtered_fields(concept) | shown | {"term_types": concept.term_types}


def _all_codes(concept: ConceptRecord, details: Json) -> list[str]:
    pairs = (*concept.codes.items(), *(details.get("obsolete_codes") or {}).items())
    return sorted({code_key(source, code) for source, codes in pairs for code in codes})


def _first_codes(codes: dict[str, list[str]], points: int) -> dict[str, list[str]] | None:
    """A few codes of each source, if a copy of them all on every point would be too much."""
    count = sum(map(len, codes.values()))
    if count <= CODES_ON_EVERY_POINT or count * points <= _MOST_COPIED_CODES:
        return None
    sources = list(codes)[:CODES_ON_EVERY_POINT]
    return {source: codes[source][: CODES_ON_EVERY_POINT // len(sources)] for source in sources}
