"""From the name table to finished collections: compare, embed, write, verify."""

from loader.indexing.builder import Builder
from loader.indexing.changes import IngestReport, check_update, compare, report_of
from loader.indexing.verify import CollectionCheck, check_artifact, check_collection
from loader.indexing.writing import drafted_table

__all__ = [
    "Builder",
    "CollectionCheck",
    "IngestReport",
    "check_artifact",
    "check_collection",
    "check_update",
    "compare",
    "drafted_table",
    "report_of",
]
