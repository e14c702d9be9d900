"""Writing the name table, a column at a time. `linker.index.name_table` says what they mean."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
import pyarrow
import pyarrow.compute
from numpy.typing import NDArray

from linker.index.columns import ColumnWriter, hashes_of
from linker.index.manifest import FilterCounts
from linker.index.name_table import Facts
from linker.index.payloads import CODES_ON_EVERY_POINT
from linker.index.postings import PostingsWriter
from linker.index.runs import Runs
from linker.index.schema import FILTER_FIELDS, code_key, point_id
from linker.text.stored.function_words import FUNCTION_WORDS
from linker.types import Ints
from loader.building.staging.columns import (
    column,
    flat,
    floor_power_of_two,
    numbered,
    rows_of,
    text_bytes,
    text_hashes,
)
from loader.building.staging.merging import Merged
from loader.building.staging.words import NumberedWords

_BATCH = 65_536


@dataclass(frozen=True)
class Written:
    """What building the collections needs beside the table: each row's hash of its normal form."""

    filters: FilterCounts
    norm_hashes: Ints


def write_name_table(file: BinaryIO, merged: Merged, words: NumberedWords) -> Written:
    return _Writer(ColumnWriter(file), merged, words).write()


class _Writer:
    def __init__(self, columns: ColumnWriter, merged: Merged, words: NumberedWords) -> None:
        self._columns = columns
        self._merged = merged
        self._words = words
        self._concept = self._points("concept")
        self._rows = np.arange(len(self._concept))
        self._groups = Runs(np.array([*merged.groups.values()]))

    def write(self) -> Written:
        orders, places = self._places()
        self._columns.column("orders", orders)
        self._write_facts(places)
        self._write_digests(orders)
        self._write_records()
        self._write_concept_indexes()
        self._write_words()
        filters, counts = self._write_filters()
        norm_hashes = self._points("norm_hash")
        runs, keys = flat(self._merged.of_points("keys"))
        hashes = np.concatenate([norm_hashes, keys.to_numpy()])
        self._columns.hash_index("keys", hashes, np.concatenate([self._rows, runs.owner]))
        about: dict[str, Any] = {
            "facts": Facts._fields,
            "filters": filters,
            "groups": self._merged.groups,
        }
        if len(aliases := np.flatnonzero(self._points("is_alias"))):
            self._columns.column("aliases", aliases.astype(np.uint32))
            about["aliases"] = len(aliases)
        self._columns.finish(about)
        return Written(counts, norm_hashes)

    def _points(self, expression: str) -> NDArray[Any]:
        return np.asarray(self._merged.of_points(expression).to_numpy())

    def _concepts(self, expression: str) -> NDArray[Any]:
        """For each row, its concept's value."""
        return np.asarray(self._merged.of_concepts(expression).to_numpy()[self._concept])

    def _places(self) -> tuple[NDArray[np.int32], Ints]:
        """Each row's place among those of its group with its normal form, and the fact `place`."""
        query = 'SELECT position FROM points ORDER BY norm, "group", position'
        position, norm_hash = self._points("position"), self._points("norm_hash")
        row_of_position = np.empty(position.max() + 1, np.int64)
        row_of_position[position] = self._rows
        rows = row_of_position[column(self._merged.db, query).to_numpy()]
        norm, group = Runs.of_equal(norm_hash[rows]).owner, self._groups.owner[rows]
        orders, places = np.empty(len(rows), np.int32), np.empty_like(rows)
        orders[rows] = Runs.of_equal(norm * len(self._merged.groups) + group).place
        places[rows[np.lexsort((orders[rows], norm))]] = self._rows
        return orders, places

    def _write_facts(self, places: Ints) -> None:
        ids, sides = np.fromiter(self._ids(), np.int64), self._points("sides")
        english = self._concepts("coalesce(preferred_length, 0)")
        copied = "listed", "documents", "is_preferred", "is_acronym", "marks"
        values = {name: self._points(name) for name in copied} | {
            "id_low": ids,
            "id_high": ids >> 32,
            "sides_low": sides,
            "sides_high": sides >> 32,
            "concept": self._concept,
            "place": places,
            "concept_listed": floor_power_of_two(self._concepts("listed")),
            "concept_documents": self._concepts("documents"),
            "is_ascii": self._points("length(norm) = strlen(norm)"),
            "words": self._rows,
            "preferred_words": np.where(english, len(self._rows) + self._concept, self._rows),
            "preferred_length": np.where(english, english, self._points("length(norm)")),
        }
        facts = np.empty((len(ids), len(Facts._fields)), np.int32)
        for place, name in enumerate(Facts._fields):
            facts[:, place] = values.pop(name)
        self._columns.column("facts", facts)
        self._columns.hash_index("ids", ids, self._rows)

    def _ids(self) -> Iterator[int]:
        query = 'SELECT norm, cui FROM points WHERE "group" = ?'
        for group in self._merged.groups:
            for norm, cui in rows_of(self._merged.db, query, group):
                yield point_id(group, norm, cui)

    def _write_digests(self, orders: NDArray[np.int32]) -> None:
        """Of all that a row's payload is made from, and of the part that a folder's point holds.

        An update compares them with those of the live release.
        """
        of_name = self._points("digest")
        whole = of_name + orders.astype(np.uint64) + self._concepts("md5_number_lower(record)")
        in_group = Runs.of_equal(
            self._concept * np.int64(len(self._merged.groups)) + self._groups.owner
        )
        held = self._concepts("if(details != '' OR code_count > 0, md5_number_lower(details), 0)")
        whole[in_group.starts] += held[in_group.starts]
        # Codes that may be cut short depend on the concept's holder and its number of points.
        cut = self._concepts(f"code_count > {CODES_ON_EVERY_POINT}")
        points = np.bincount(self._concept)[self._concept].astype(np.uint64)
        whole[cut] += (of_name[in_group.starts][in_group.owner] + (points << 32))[cut]
        filtered = self._concepts("md5_number_lower(json_array(sources, semantic_types))")
        searched = self._points("searched_digest") + filtered
        for name, digests in (("digests", whole), ("searched_digests", searched)):
            self._columns.column(name, digests.view(np.int32).reshape(-1, 2))

    def _write_records(self) -> None:
        lists, merged = self._columns.lists, self._merged
        lists("names", *text_bytes(merged.of_points("record")))
        lists("annotations", *text_bytes(merged.of_points("annotations")))
        lists("concepts", *text_bytes(merged.of_concepts("record")))
        lists("details", *text_bytes(merged.of_concepts("details")))
        retired = merged.retired()
        lists("retired", *text_bytes(retired["record"]))
        self._columns.hash_index(
            "retired_cuis", text_hashes(retired["cui"]), np.arange(len(retired))
        )

    def _write_concept_indexes(self) -> None:
        rows = np.argsort(self._concept, kind="stable").astype(np.uint32)
        self._columns.lists("concept_rows", np.bincount(self._concept), rows)
        cuis = text_hashes(self._merged.of_concepts("cui"))
        self._columns.hash_index("cui", cuis, np.arange(len(cuis)))
        hashes, concepts = [hashes_of([])], [np.empty(0, np.int32)]
        for batch in self._merged.db.sql("FROM codes").to_arrow_reader(_BATCH):
            keys = map(code_key, batch["source"].to_pylist(), batch["code"].to_pylist())
            hashes.append(hashes_of(keys))
            concepts.append(batch["concept"].to_numpy())
        self._columns.hash_index("all_codes", np.concatenate(hashes), np.concatenate(concepts))

    def _write_words(self) -> None:
        words, spellings = self._words, PostingsWriter()
        self._columns.lists("texts", words.texts.runs.sizes, words.texts.items.view(np.uint32))
        self._columns.lists("word_keys", words.keys.runs.sizes, words.keys.items)
        uses = floor_power_of_two(words.headword_uses[words.headword]).astype(np.int32)
        ignored = pyarrow.array(["", *FUNCTION_WORDS], words.words.type)
        uses[np.asarray(pyarrow.compute.is_in(words.words, ignored))] = -1
        self._columns.column("word_concepts", uses)
        for group, start, size in zip(
            self._merged.groups, self._groups.starts, self._groups.sizes, strict=True
        ):
            of_word = words.trigrams(group)
            for rows in np.array_split(self._rows[start : start + size], size // _BATCH + 1):
                texts = words.texts.take(rows)
                trigrams = of_word.take(texts.items)
                spellings.add_pairs(
                    texts.runs.owner[trigrams.runs.owner], trigrams.items, len(rows)
                )
        spellings.write(self._columns, "spellings")

    def _write_filters(self) -> tuple[list[tuple[str, str]], FilterCounts]:
        """The rows that have each value. Returns the fields and values, and their counts."""
        lists: dict[tuple[str, str], NDArray[np.uint32]] = {}
        counts: FilterCounts = {field: {} for field in FILTER_FIELDS}
        for field in ("langs", "annotated_by", *FILTER_FIELDS):
            of_concept = field in FILTER_FIELDS
            source = self._merged.of_concepts if of_concept else self._merged.of_points
            runs, items = flat(source(field))
            numbers, values = numbered(items)
            for number, value in enumerate(values.to_pylist()):
                has = np.zeros(len(runs.sizes), bool)
                has[runs.owner[numbers == number]] = True
                rows = np.flatnonzero(has[self._concept] if of_concept else has)
                lists[field, value] = rows.astype(np.uint32)
                if of_concept:
                    sizes = np.diff(np.searchsorted(rows, self._groups.offsets)).tolist()
                    pairs = zip(self._merged.groups, sizes, strict=True)
                    counts[field][value] = {group: size for group, size in pairs if size}
        self._columns.lists("filters", np.array([*map(len, lists.values())]), *lists.values())
        return list(lists), counts
