"""Concepts, their codes and what became of them; facts about UMLS."""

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
)

__all__ = [
    "CUILESS",
    "GROUP_OF_TYPE",
    "GROUP_TITLES",
    "LEVEL_TYPES",
    "TERM_TYPES",
    "concept_of",
    "concepts_by_code",
    "current_concepts",
    "identified",
    "is_cuiless",
    "one_concept",
    "parse_cui",
    "parse_group",
    "parse_label",
    "parse_language",
    "preferred_names",
    "shown_name",
    "successors",
]
