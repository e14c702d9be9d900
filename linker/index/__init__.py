"""What is stored: the points' schema, manifests, the name table, and an open release."""

from linker.index.artifacts import Artifact, digest_of
from linker.index.columns import ColumnFile, ColumnWriter, hashes_of
from linker.index.corrections import Correction, append_to_log, in_force, log_size, read_log
from linker.index.filters import NO_FILTER, Filter
from linker.index.gazetteer import GAZETTEER, Hashes
from linker.index.lexical import LEXICON, Entry, spelling_query, spelling_trigrams, trigram_hash
from linker.index.manifest import (
    FIT_VERSION,
    FORMAT,
    LEAN,
    Collection,
    FilterCounts,
    Fit,
    Manifest,
    Pointer,
    Source,
)
from linker.index.name_table import (
    NAME_TABLE,
    NORM_MARK,
    ConceptRecord,
    Facts,
    NameRecord,
    NameTable,
    concept_record,
    keys_of_word,
    marks_hash,
    whole_fact,
)
from linker.index.pages import PagedFile, checksums_of
from linker.index.payloads import CODES_ON_EVERY_POINT, Payloads
from linker.index.postings import PostingsWriter
from linker.index.release import Release
from linker.index.schema import (
    CONCEPT_FIELDS,
    DOCUMENTED_FIELDS,
    FILTER_FIELDS,
    FOLDER_INDEXES,
    NAME_FIELDS,
    SERVER_INDEXES,
    IndexedName,
    code_key,
    point_id,
)
from linker.index.tagger import StoredTagger

__all__ = [
    "CODES_ON_EVERY_POINT",
    "CONCEPT_FIELDS",
    "DOCUMENTED_FIELDS",
    "FILTER_FIELDS",
    "FIT_VERSION",
    "FOLDER_INDEXES",
    "FORMAT",
    "GAZETTEER",
    "LEAN",
    "LEXICON",
    "NAME_FIELDS",
    "NAME_TABLE",
    "NORM_MARK",
    "NO_FILTER",
    "SERVER_INDEXES",
    "Artifact",
    "Collection",
    "ColumnFile",
    "ColumnWriter",
    "ConceptRecord",
    "Correction",
    "Entry",
    "Facts",
    "Filter",
    "FilterCounts",
    "Fit",
    "Hashes",
    "IndexedName",
    "Manifest",
    "NameRecord",
    "NameTable",
    "PagedFile",
    "Payloads",
    "Pointer",
    "PostingsWriter",
    "Release",
    "Source",
    "StoredTagger",
    "append_to_log",
    "checksums_of",
    "code_key",
    "concept_record",
    "digest_of",
    "hashes_of",
    "in_force",
    "keys_of_word",
    "log_size",
    "marks_hash",
    "point_id",
    "read_log",
    "spelling_query",
    "spelling_trigrams",
    "trigram_hash",
    "whole_fact",
]
