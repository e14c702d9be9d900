"""A name table for a release of version 0.1 or 0.2, made from its payloads and its lexicon."""

import hashlib
from array import array
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, BinaryIO

import msgspec
import numpy as np

from linker.index.columns import ColumnWriter, hashes_of
from linker.index.lexical import Entry, spelling_trigrams
from linker.index.manifest import Manifest
from linker.index.name_table import (
    NORM_MARK,
    OLD_NAME_TABLE,
    Facts,
    NameRecord,
    concept_record,
    keys_of_word,
    marks_hash,
)
from linker.index.postings import PostingsWriter
from linker.index.schema import FILTER_FIELDS, OLD_LEXICON, IndexedName
from linker.progress import progress
from linker.text.similarity.likeness import marks
from linker.text.similarity.opposites import sides_of
from linker.text.similarity.spelling import headword, words_of
from linker.text.similarity.words import FUNCTION_WORDS

_BATCH = 32_768
_LONGEST_ACRONYM = 5
_packed = msgspec.msgpack.Encoder().encode


def made_from(manifest: Manifest) -> str:
    """A digest of all that decides the content of a release's name table."""
    parts = manifest.groups | {OLD_LEXICON: manifest.additions.get(OLD_LEXICON)}
    digests = sorted((purpose, part.digest) for purpose, part in parts.items() if part)
    facts = OLD_NAME_TABLE, Facts._fields, digests, sorted(manifest.doubted_sources)
    return hashlib.blake2b(repr(facts).encode(), digest_size=16).hexdigest()


def write_name_table(
    file: BinaryIO,
    manifest: Manifest,
    names: Mapping[str, Iterable[tuple[int, IndexedName]]],
    entries: Iterable[Entry],
) -> None:
    """`names` gives each group's points with their ids, in any order."""
    columns, rows = ColumnWriter(file), _Rows(manifest.doubted_sources)
    with progress("writing the name table", "names", manifest.names) as bar:
        for points in map(iter, names.values()):
            while batch := list(islice(points, _BATCH)):
                rows.add(batch)
                bar.update(len(batch))
        about = rows.write(columns)
        about["entries"] = _write_lexicon(columns, entries, rows.words)
    columns.finish(about | {"groups": {group: manifest.groups[group].points for group in names}})


class _Numbers(dict[str, int]):
    def __missing__(self, key: str) -> int:
        self[key] = len(self)
        return self[key]


class _Lists:
    def __init__(self, code: str) -> None:
        self._sizes: array[int] = array("I")
        self._items: array[int] = array(code)

    def add(self, packed: bytes) -> int:
        """Returns the list's row."""
        self._sizes.append(len(packed) // self._items.itemsize)
        self._items.frombytes(packed)
        return len(self._sizes) - 1

    def write(self, columns: ColumnWriter, name: str) -> None:
        """This empties it, which frees its memory for the next column."""
        columns.lists(name, np.asarray(self._sizes), np.asarray(self._items))
        del self._sizes[:], self._items[:]


class _Rows:
    def __init__(self, doubted: Collection[str]) -> None:
        self._doubted = doubted
        self.words, self._cuis = _Numbers(), _Numbers()
        self._count = 0
        self._facts, self._preferred_words, self._key_rows = array("I"), array("I"), array("I")
        self._key_hashes = bytearray()
        self._concepts: list[bytes] = []
        self._sort_keys: list[Any] = []
        self._filters: dict[tuple[str, str], array[int]] = {}
        self._names, self._texts, self._spellings = _Lists("B"), _Lists("I"), PostingsWriter()

    def add(self, points: Sequence[tuple[int, IndexedName]]) -> None:
        import pyarrow

        keys: list[str] = []
        for row, (id_, name) in enumerate(points, self._count):
            self._facts.extend(self._facts_of(id_, name))
            self._names.add(_packed(NameRecord(name.norm, name.lang, name.names)))
            keys += NORM_MARK + name.norm, *name.keys
            self._key_rows.extend([row] * (len(name.keys) + 1))
            for field in ("langs", *FILTER_FIELDS):
                for value in getattr(name, field):
                    if (field, value) not in self._filters:
                        self._filters[field, value] = array("I")
                    self._filters[field, value].append(row)
        self._count += len(points)
        self._key_hashes += hashes_of(keys).data
        self._spellings.add([spelling_trigrams(name.group, name.norm) for _, name in points])
        places = [f"{name.norm}\0{name.order:09}{name.group}" for _, name in points]
        self._sort_keys.append(pyarrow.array(places, pyarrow.large_string()))

    def write(self, columns: ColumnWriter) -> dict[str, Any]:
        """Returns what a reader must know about the columns."""
        import pyarrow.compute

        facts = np.frombuffer(self._facts, np.int32).reshape(-1, len(Facts._fields))
        order = pyarrow.compute.sort_indices(pyarrow.concat_arrays(self._sort_keys)).to_numpy()
        facts[order, Facts._fields.index("place")] = np.arange(len(order))
        self._sort_keys, self._cuis = [], _Numbers()
        columns.column("facts", facts)
        columns.hash_index("ids", facts[:, :2].copy().view("<i8")[:, 0], np.arange(len(facts)))
        concepts, filters = _Lists("B"), _Lists("I")
        for record in self._concepts:
            concepts.add(record)
        self._concepts.clear()
        for rows in self._filters.values():
            filters.add(rows.tobytes())
        lists = {
            "concepts": concepts,
            "filters": filters,
            "names": self._names,
            "texts": self._texts,
        }
        for name, each in lists.items():
            each.write(columns, name)
        self._spellings.write(columns, "spellings")
        columns.hash_index(
            "keys", np.frombuffer(self._key_hashes, "<i8"), np.asarray(self._key_rows)
        )
        return {"facts": Facts._fields, "filters": list(self._filters)}

    def _facts_of(self, id_: int, name: IndexedName) -> Facts:
        words, sides = self._text(name.norm), sides_of(name.norm)
        preferred = name.preferred.get("ENG", name.norm).lower()
        concept = self._concept(name, preferred)
        return Facts(
            id_low=id_ & 0xFFFFFFFF,
            id_high=id_ >> 32,
            sides_low=sides & 0xFFFFFFFF,
            sides_high=sides >> 32,
            concept=concept,
            place=0,
            listed=name.listed,
            documents=self._documents(name.counts),
            concept_listed=name.concept_listed,
            concept_documents=self._documents(name.concept_counts),
            is_preferred=name.is_preferred,
            is_ascii=name.norm.isascii(),
            is_acronym=len(name.norm) <= _LONGEST_ACRONYM and name.names[0].isupper(),
            marks=marks_hash(marks(name.norm)),
            words=words,
            preferred_words=self._preferred_words[concept] if "ENG" in name.preferred else words,
            preferred_length=len(preferred),
        )

    def _concept(self, name: IndexedName, preferred: str) -> int:
        """Its record is taken from a point that has all the codes."""
        if (number := self._cuis[name.cui]) == len(self._concepts):
            self._concepts.append(b"")
            self._preferred_words.append(self._text(preferred))
        if not self._concepts[number] and name.codes_at is None:
            self._concepts[number] = _packed(concept_record(name))
        return number

    def _text(self, text: str) -> int:
        words = map(self.words.__getitem__, words_of(text) or [""])
        return self._texts.add(array("I", words).tobytes())

    def _documents(self, counts: Mapping[str, int]) -> int:
        return (
            sum(n for source, n in counts.items() if source not in self._doubted) if counts else 0
        )


def _write_lexicon(columns: ColumnWriter, entries: Iterable[Entry], words: Iterable[str]) -> int:
    """The entries, and the columns of the names' words. Returns the number of entries."""
    records, spellings, left = _Lists("B"), PostingsWriter(), iter(entries)
    hashes, concepts = bytearray(), dict[str, int]()
    while batch := list(islice(left, _BATCH)):
        for entry in batch:
            records.add(_packed(entry))
        headwords = [headword(entry.word) for entry in batch]
        concepts.update(zip(headwords, (entry.concepts for entry in batch), strict=True))
        hashes += hashes_of(headwords).data
        spellings.add([spelling_trigrams("", entry.word) for entry in batch])
    count = len(hashes) // 8
    records.write(columns, "entries")
    spellings.write(columns, "entry_spellings")
    columns.hash_index("headwords", np.frombuffer(hashes, "<i8"), np.arange(count))
    keys, uses = _Lists("I"), array("i")
    for word in words:
        keys.add(keys_of_word(word))
        uses.append(concepts.get(headword(word), 0) if word and word not in FUNCTION_WORDS else -1)
    keys.write(columns, "word_keys")
    columns.column("word_concepts", np.asarray(uses))
    return count
