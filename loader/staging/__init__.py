"""From source rows to merged points, in DuckDB: normalise, judge the sources, merge."""

from loader.staging.aliases import resolve_aliases
from loader.staging.columns import connect
from loader.staging.database import StagedName, Staging
from loader.staging.forms import FORMS, WORD_FORMS
from loader.staging.merging import Merged, gazetteer_hashes
from loader.staging.trust import given_trust, judge_sources
from loader.staging.words import Lists, Words, distinct_owners

__all__ = [
    "FORMS",
    "WORD_FORMS",
    "Lists",
    "Merged",
    "StagedName",
    "Staging",
    "Words",
    "connect",
    "distinct_owners",
    "gazetteer_hashes",
    "given_trust",
    "judge_sources",
    "resolve_aliases",
]
