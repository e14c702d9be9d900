"""Concepts, their codes, levels and hierarchy, and what became of them; facts about UMLS."""

from linker.terminology.choices import NONE, PARTS, choices_of, followed, written
from linker.terminology.concepts import (
    concept_of,
    concepts_by_code,
    current_concepts,
    identified,
    one_concept,
    preferred_names,
    shown_name,
    successors,
)
from linker.terminology.hierarchy import descendants, filter_of, path_above
from linker.terminology.levels import MEDDRA, MEDDRA_TERM_TYPES, Leveller, Place, levels_of
from linker.terminology.umls import (
    CUILESS,
    GROUP_OF_TYPE,
    GROUP_TITLES,
    LEVEL_TYPES,
    TERM_TYPES,
    is_cuiless,
    parse_cui,
    parse_group,
    parse_label,
    parse_language,
    with_prefix,
)

__all__ = [
    "CUILESS",
    "GROUP_OF_TYPE",
    "GROUP_TITLES",
    "LEVEL_TYPES",
    "MEDDRA",
    "MEDDRA_TERM_TYPES",
    "NONE",
    "PARTS",
    "TERM_TYPES",
    "Leveller",
    "Place",
    "choices_of",
    "concept_of",
    "concepts_by_code",
    "current_concepts",
    "descendants",
    "filter_of",
    "followed",
    "identified",
    "is_cuiless",
    "levels_of",
    "one_concept",
    "parse_cui",
    "parse_group",
    "parse_label",
    "parse_language",
    "path_above",
    "preferred_names",
    "shown_name",
    "successors",
    "with_prefix",
    "written",
]
