"""The forms under which an English word matches another: its singulars and American spelling."""

import re
from functools import lru_cache

from linker.text.stored.acronyms import is_plural_acronym, is_under_five_capitals

_IRREGULAR = {
    "feet": "foot", "teeth": "tooth", "lice": "louse", "calves": "calf", "corpora": "corpus",
    "femora": "femur", "viscera": "viscus", "crura": "crus", "vasa": "vas", "irides": "iris",
    "epididymides": "epididymis", "women": "woman", "children": "child", "mice": "mouse",
}  # fmt: skip
_NO_SINGULAR = {"aids", "hives", "shingles", "piles", "bends", "graves", "ards", "sars", "sids"}
# Most words in -a are singular, and ammonia is not ammonium, so the neuter plurals are listed.
_NEUTERS = (
    "diverticul|atri|sept|ov|gangli|bacteri|mitochondri|cili|labi|flagell|acetabul|crani|osti"
    "|haustr|strat|spermatozo|phenomen|theli|ili|ischi|cerebell|hil|frenul|infundibul|ser|cav"
    "|dors|ligament|retinacul|opercul|hilari|pudend|cornu|sput|inocul|condylomat|rect|ile"
)
_PLURALS = [
    (re.compile(pattern), endings.split("|"))
    for pattern, endings in [
        (r"(?<=..[^siu])s$", ""),
        (r"(?<=..)ies$", "y"),
        (r"(?:(?<=..[sxzo])|(?<=.[cs]h))es$", ""),
        (r"(?:(?<=...s)|(?<=.x)|(?<=test)|(?<=pelv))es$", "is"),
        (r"(?<=...)ae$", "a"),
        (r"(?<=..[^aeo])i$|(?<=..le)i$", "us"),
        (r"(?<=...)ices$", "ex|ix"),
        (r"(?<=.ap)ices$|(?<=^ap)ices$", "ex"),
        (r"(?<=..n)ges$", "x"),
        (r"(?<=..[aiy])ces$", "x"),
        (r"(?<=..ma)ta$", ""),
        (r"(?<=..m)ina$", "en"),
        (r"(?<=..iti)des$", "s"),
    ]
]
_NEUTER = re.compile(rf"(?:{_NEUTERS})a$")
_AMERICAN = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"[ao]+e(?=...|a|ic)", "e"),
        (r"(?<=...)our(?=$|s$|al|ed|ing|less|ful|able|ant|ig)|(?<=^od)our", "or"),
        (r"(?<=..[bt])re$", "er"),
        (r"(?<=...[iy])s(?=e$|e[dr]$|ing$|ation|able$)", "z"),
        (r"(?<=..og)ue$", ""),
        (r"(?<=...e)ll(?=ed$|ing$|er$)", "l"),
        (r"(?<=..[fe][fe][ne]n)ce$|(?<=defen)ce$", "se"),
        (r"(?<=[mbt][eo]s)il(?=ate$)", "yl"),
        (r"gramme$", "gram"),
        (r"^aluminium$", "aluminum"),
        (r"^grey", "gray"),
        (r"^mould", "mold"),
        (r"^ageing$", "aging"),
        (r"sulph", "sulf"),
        (r"leuc(?=[oea])", "leuk"),
    ]
]
# Each of the patterns above needs one of these, and most words have none.
_MAY_BE_BRITISH = re.compile(
    r"[ao]e|our|[rucm]e$|[iy]s[eia]|ell|sil|alumin|grey|mould|ageing|sulph|leuc"
)
_TWO_LETTERS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "å": "aa"})
_ONE_LETTER = str.maketrans("äöüå", "aoua")


@lru_cache(maxsize=300_000)
def forms(word: str) -> tuple[str, ...]:
    """The likeliest singular comes first."""
    lower = word.lower()
    if len(word) > 2 and is_plural_acronym(word):
        return lower[:-1], lower
    if len(word) < 4 or is_under_five_capitals(word):
        return ("ova", "ovum") if lower == "ova" else (lower.translate(_ONE_LETTER),)
    spellings = dict.fromkeys([lower.translate(_ONE_LETTER), lower.translate(_TWO_LETTERS)])
    numbers = (form for spelling in spellings for form in (*_singulars(spelling), spelling))
    return tuple(dict.fromkeys(map(_american, numbers)))


def _singulars(word: str) -> list[str]:
    if word in _IRREGULAR:
        return [_IRREGULAR[word]]
    if word[-1] == "a" and _NEUTER.search(word):
        return [word[:-1] + "um", word[:-1] + "on"]
    if word[-1] not in "seia" or word in _NO_SINGULAR:
        return []
    matches = ((pattern.search(word), endings) for pattern, endings in _PLURALS)
    return [word[: match.start()] + end for match, endings in matches if match for end in endings]


def _american(word: str) -> str:
    for pattern, replacement in _AMERICAN if _MAY_BE_BRITISH.search(word) else ():
        word = pattern.sub(replacement, word)
    return word
