"""What is stored: the points' schema, manifests, the name table, and a release opened for reading."""

from linker.index.artifacts import Artifact
from linker.index.corrections import Correction, append_to_log, in_force, log_size, read_log
from linker.index.filters import NO_FILTER, Filter
from linker.index.gazetteer import GAZETTEER, Hashes, gazetteer_payloads
from linker.index.lexical import (
    LEXICAL_INDEXES,
    LEXICON,
    SPELLINGS,
    Entry,
    entry_id,
    spelling_query,
    spelling_vector,
)
from linker.index.manifest import (
    FIT_VERSION,
    FORMAT,
    Collection,
    FilterCounts,
    Fit,
    Manifest,
    Pointer,
    Source,
)
from linker.index.name_table import NAME_TABLE, NORM_MARK, ConceptRecord, NameRecord, NameTable, keys_of_word, marks_hash, whole_fact
from linker.index.name_table_writer import concept_record, made_from, write_name_table
from linker.index.release import Release
from linker.index.schema import (
    CONCEPT_FIELDS,
    FILTER_FIELDS,
    FORMAT_1_INDEXES,
    INDEXED_FIELDS,
    NAME_FIELDS,
    IndexedName,
    code_key,
    point_id,
)
from linker.index.tagger import StoredTagger

__all__ = [
    "Artifact",
    "spelling_query",
    "NAME_TABLE",
    "NORM_MARK",
    "ConceptRecord",
    "NameRecord",
    "NameTable",
    "keys_of_word",
    "marks_hash",
    "whole_fact",
    "concept_record",
    "made_from",
    "write_name_table",
    "CONCEPT_FIELDS",
    "FILTER_FIELDS",
    "FIT_VERSION",
    "FORMAT",
    "FORMAT_1_INDEXES",
    "GAZETTEER",
    "INDEXED_FIELDS",
    "LEXICAL_INDEXES",
    "LEXICON",
    "NAME_FIELDS",
    "NO_FILTER",
    "SPELLINGS",
    "Collection",
    "Correction",
    "Entry",
    "Filter",
    "FilterCounts",
    "Fit",
    "Hashes",
    "IndexedName",
    "Manifest",
    "Pointer",
    "Release",
    "Source",
    "StoredTagger",
    "append_to_log",
    "code_key",
    "entry_id",
    "gazetteer_payloads",
    "in_force",
    "log_size",
    "point_id",
    "read_log",
    "spelling_vector",
]
