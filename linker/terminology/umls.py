"""UMLS's identifiers, semantic groups and language codes, and the ways people write them."""

import re
from functools import lru_cache

from linker.errors import InputError

CUILESS = "CUILESS"

GROUP_TITLES = {
    "ACTI": "Activities & Behaviors",
    "ANATOMY": "Anatomy",
    "CHEM": "Chemicals & Drugs",
    "CONC": "Concepts & Ideas",
    "DEVI": "Devices",
    "DISO": "Disorders",
    "GENE": "Genes & Molecular Sequences",
    "GEOG": "Geographic Areas",
    "LIVB": "Living Beings",
    "OBJC": "Objects",
    "OCCU": "Occupations",
    "ORGA": "Organizations",
    "PHEN": "Phenomena",
    "PHYS": "Physiology",
    "PROC": "Procedures",
}
_GROUPS = {"ANAT": "ANATOMY"} | {
    spelling.upper(): group for group, title in GROUP_TITLES.items() for spelling in (group, title)
}

# NLM's semantic groups, with the chemical types that only older releases use.
_TYPES = {
    "ACTI": "051 052 053 054 055 056 057 064 066",
    "ANATOMY": "017 018 021 022 023 024 025 026 029 030 031",
    "CHEM": "103 104 109 110 111 114 115 116 118 119 120 121 122 123 124 125 126 127 129 130 131 "
    "192 195 196 197 200",
    "CONC": "077 078 079 080 081 082 089 102 169 170 171 185",
    "DEVI": "074 075 203",
    "DISO": "019 020 033 037 046 047 048 049 050 184 190 191",
    "GENE": "028 085 086 087 088",
    "GEOG": "083",
    "LIVB": "001 002 004 005 007 008 010 011 012 013 014 015 016 096 097 098 099 100 101 194 204",
    "OBJC": "071 072 073 167 168",
    "OCCU": "090 091",
    "ORGA": "092 093 094 095",
    "PHEN": "034 038 067 068 069 070",
    "PHYS": "032 039 040 041 042 043 044 045 201",
    "PROC": "058 059 060 061 062 063 065",
}
GROUP_OF_TYPE = {f"T{n}": group for group, numbers in _TYPES.items() for n in numbers.split()}

TERM_TYPES = ("PT", "MH", "NM", "IN", "PN", "FN", "HT", "HG", "OS")
"""A source's preferred terms, the level at which users report first."""
LEVEL_TYPES = frozenset({"LLT", "OL", "IT", "HT", "HG", "OS"})
"""A source that uses one of these has levels of terms."""

_LANGUAGE_NAMES = """
    ARA AR Arabic, BAQ EU Basque, CHI ZH Chinese, CZE CS Czech, DAN DA Danish, DUT NL Dutch,
    ENG EN English, EST ET Estonian, FIN FI Finnish, FRE FR French, GER DE German, GRE EL Greek,
    HEB HE Hebrew, HUN HU Hungarian, ISL IS Icelandic, ITA IT Italian, JPN JA Japanese,
    KOR KO Korean, LAV LV Latvian, LIT LT Lithuanian, NOR NO NB Norwegian, POL PL Polish,
    POR PT Portuguese, RUS RU Russian, SCR HR Croatian, SLK SK Slovak, SLV SL Slovenian,
    SPA ES Spanish, SWE SV Swedish, TUR TR Turkish, UKR UK Ukrainian
"""
_LANGUAGES = {
    spelling: spellings[0]
    for spellings in map(str.split, _LANGUAGE_NAMES.upper().split(","))
    for spelling in spellings
}

_CUI = re.compile(r"(?:UMLS(?:_CUI)?:)?(C[0-9]{7})", re.IGNORECASE)
# A bare C and six digits is more often a CUI with a digit missing.
_MESH_ID = re.compile(r"(?:ME?SH:|(?=D))([CD][0-9]{6}(?:[0-9]{3})?)", re.IGNORECASE)
_NO_CONCEPT = re.compile(r"(\w+:)?(CUI-?LESS|NULL|NIL)|UMLS:(UNKNOWN|NONE|-1)", re.IGNORECASE)
# What corpora call the sources that UMLS abbreviates otherwise.
_SOURCE_NAMES = {"MIM": "OMIM", "MEDDRA": "MDR", "SCTID": "SNOMEDCT_US", "SNOMEDCT": "SNOMEDCT_US"}
_ONTOLOGY_ID = re.compile(r"[^\W\d_][\w.-]{0,39}:(?!//)\w[^\x00-\x1f\x7f-\x9f]{0,99}")


@lru_cache(maxsize=256)
def parse_group(text: str) -> str:
    """`anat`, `Anatomy` and `ANATOMY` are one group."""
    try:
        return _GROUPS[text.strip().upper()]
    except KeyError:
        raise InputError(
            f"unknown type {text[:40]!r}; use one of {', '.join(GROUP_TITLES)}"
        ) from None


@lru_cache(maxsize=256)
def parse_language(text: str) -> str:
    """`ru`, `ru-RU` and `Russian` are UMLS's `RUS`."""
    try:
        return _LANGUAGES[re.split("[-_]", text.strip().upper())[0]]
    except KeyError:
        raise InputError(
            f"unknown language {text[:40]!r}; use a UMLS code such as ENG or RUS"
        ) from None


def parse_cui(text: str, *, ontology_ids: bool = False) -> str:
    """A CUI in its usual form or, where allowed, an ontology's own id such as `HP:0001250`."""
    text = text.strip()
    if match := _CUI.fullmatch(text):
        return match[1].upper()
    if ontology_ids and _ONTOLOGY_ID.fullmatch(text):
        return text
    raise InputError(f"malformed CUI {text[:40]!r}; write a C and seven digits")


def with_prefix(text: str, prefix: str | None) -> str:
    """A bare number is a code of the terminology that has this prefix, if there is one."""
    return f"{prefix}:{text.strip()}" if prefix and text.strip().isdecimal() else text


def parse_label(text: str, *, ontology_ids: bool = False) -> str:
    """An annotation's concept: a CUI, an ontology's id, or a code that is yet to be resolved.

    `D003693` and `MESH:D003693` are `MSH:D003693`.
    """
    if match := _MESH_ID.fullmatch(text.strip()):
        return f"MSH:{match[1].upper()}"
    source, _, code = text.strip().partition(":")
    if ontology_ids or not code or source.upper() in ("UMLS", "UMLS_CUI"):
        return parse_cui(text, ontology_ids=ontology_ids)
    return parse_cui(f"{_SOURCE_NAMES.get(source.upper(), source)}:{code}", ontology_ids=True)


def is_cuiless(label: str) -> bool:
    return _NO_CONCEPT.fullmatch(label.strip()) is not None
