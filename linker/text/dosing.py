"""The dose, form and route that people write beside a drug's name."""

import re
from decimal import Decimal
from functools import lru_cache

_NUMBER = r"[0-9]{0,7}[.,]?[0-9]{1,7}"
_UNITS = {
    "mg": "mg|мг", "mcg": "mcg|[µμu]g|мкг", "g": "gr?|гр?", "ml": "ml|мл", "%": "%",
    "iu": "iu|units?|u|ме|ед", "mmol": "mmol|meq|ммоль",
}  # fmt: skip
_UNIT = "|".join(_UNITS.values())
_PER = rf"(?: ?/ ?(?:{_NUMBER} ?)?(?:{_UNIT}|kg|кг|day|d|h|hr|dose|доз[ау]?|сут(?:ки)?|ч))*"
DOSE = re.compile(
    rf"(?<![\d.,])(?<!\b[^\W\d])(?:по )?(?:{_NUMBER} ?[-/+] ?){{0,3}}"
    rf"({_NUMBER}) ?({_UNIT}){_PER}(?!\w)\.?",
    re.IGNORECASE,
)
_FORM_WORDS = r"""
    tab(?:let)?s? | cap(?:sule|let)?s? | pills? | syrup | suspension | solution | soln? | drops
    | inj(?:ection)?s? | infusion | cream | ointment | gel | spray | patch | suppositor(?:y|ies)
    | inhaler | powder | vials? | ampoules? | (?:film|enteric)[- ]coated | chewable
    | (?:extended|prolonged|delayed)[- ]release | oral(?:ly)? | by[ ]mouth | topical | nasal
    | intravenous(?:ly)? | intramuscular(?:ly)? | subcutaneous(?:ly)? | p\.?o | i\.?[vm]
    | s\.?c | daily | (?:once|twice)[ ](?:daily|a[ ]day) | [btq]id | qd | prn
    | таб(?:л(?:ет(?:к\w{1,3}|ок))?)? | капс(?:ул\w{0,3})? | драже | сироп\w{0,2}
    | сусп(?:ензи\w{1,2})? | раствор\w{0,2} | р-р\w? | капл(?:и|ях) | амп(?:ул\w{0,3})?
    | инъекци\w{1,3} | укол\w{0,3} | крем\w{0,2} | маз[ьи]ю? | гел[ьяе] | спре[йяе] | пластыр[ьяе]
    | свеч(?:и|ах) | супп(?:озитори\w{1,3})? | порош(?:ок|к\w{1,2}) | фл(?:акон\w{0,2})? | д/[а-я]+
    | п/п?о | в/[вм] | п/к | внутрь | перорально | внутривенно | внутримышечно | подкожно | наружно
    | ежедневно | [0-9][ ]?р(?:аза?)?[ ]?(?:в[ ]|/)(?:день|сутки|д)
"""
_FORM = re.compile(
    rf"(?<![\w-])(?:(?:в|для|по|for)[ ])?(?:[0-9]{{1,2}}[ ]?(?=tab|cap|таб|капс))?"
    rf"(?:{_FORM_WORDS})(?![\w-])\.?"
    r"|(?<!\w)(?:№|N|[xх])[ ]?[0-9]{2,3}(?!\w)",
    re.IGNORECASE | re.VERBOSE,
)
_DIGIT = re.compile("[0-9]")
_LEFTOVERS = re.compile(r"\([ ,;]*\)|[,;](?=[ ,;]*(?:[,;]|$))")


def shorter_forms(text: str) -> list[str]:
    """The text without its form and route, without its dose, and without both."""
    plain = _FORM.sub(" ", text)
    if plain == text and not doses(text):
        return []
    forms = map(_tidied, (plain, DOSE.sub(" ", text), DOSE.sub(" ", plain)))
    found = list(dict.fromkeys(form for form in forms if form != _tidied(text)))
    return found if found and any(map(str.isalpha, found[-1])) else []


def without_dosing(text: str) -> str:
    return DOSE.sub(" ", _FORM.sub(" ", text))


@lru_cache(maxsize=100_000)
def doses(text: str) -> frozenset[tuple[Decimal, str]]:
    """Each amount with its unit, the same in either language."""
    if not _DIGIT.search(text):
        return frozenset()
    return frozenset(
        (Decimal(number.replace(",", ".")), unit)
        for number, written in DOSE.findall(text)
        for unit, pattern in _UNITS.items()
        if re.fullmatch(pattern, written, re.IGNORECASE)
    )


def _tidied(text: str) -> str:
    return " ".join(_LEFTOVERS.sub(" ", text).split()).strip(" ,;.-")
