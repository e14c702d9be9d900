"""The dose, form and route that people write beside a drug's name."""

import re
from decimal import Decimal
from functools import lru_cache

_NUMBER = r"(?:[0-9]{1,3}(?:[ ,]000)+|[1-9][0-9]{0,2}[ ][0-9]00|[0-9]{0,7}[.,]?[0-9]{1,7})"
_UNITS = {
    "mg": "mg|мг", "mcg": "mcg|[µμu]g|мкг", "g": "gr?|гр?", "ml": "ml|мл", "%": "%",
    "iu": "iu|units?|u|ме|ед", "mmol": "mmol|meq|ммоль",
    "million iu": "(?:million|млн[.]?) ?(?:iu|units?|ме|ед)", "thousand iu": "тыс[.]? ?(?:ме|ед)",
}  # fmt: skip
_UNIT = "|".join(_UNITS.values())
_PER_UNIT = "kg|кг|m[2²]|м[2²]|day|d|h|hr|dose|доз[ау]?|сут(?:ки)?|ч"
_PER = rf"(?: ?/ ?(?:{_NUMBER} ?)?(?:{_UNIT}|{_PER_UNIT}))*"
DOSE = re.compile(
    rf"(?<![\d.,])(?<!\b[^\W\d])(?:по )?(?:{_NUMBER} ?[-/+] ?){{0,3}}"
    rf"({_NUMBER}) ?({_UNIT}){_PER}(?!\w)\.?",
    re.IGNORECASE,
)
_AMOUNT = re.compile(
    rf"((?:{_NUMBER} ?[-/+] ?){{0,3}}(?:{_NUMBER} ?)?)((?:{_UNIT})(?![^\W\d])|[^\W\d]+[2²]?)", re.I
)
_FORM_WORDS = r"""
    tab(?:let)?s? | cap(?:sule|let)?s? | pills? | syrup | suspension | solution | soln? | drops
    | inj(?:ection)?s? | infusion | cream | ointment | gel | spray | patch | suppositor(?:y|ies)
    | inhaler | inhaled | puffs? | granules? | sachets? | lozenges? | powder
    | vials? | ampoules? | (?:film|enteric)[- ]coated | chewable
    | (?:extended|prolonged|delayed)[- ]release | oral(?:ly)? | by[ ]mouth | topical | nasal
    | intravenous(?:ly)? | intramuscular(?:ly)? | subcutaneous(?:ly)? | p\.?o | i\.?[vm]
    | sublingual(?:ly)? | s\.?l
    | s\.?c | sub-?q | daily | nightly | weekly | monthly | at[ ](?:night|bedtime) | as[ ]needed
    | (?:once|twice|(?:[1-6]|two|three|four)[ ]?(?:times|x))[ ](?:daily|weekly|(?:a|per)[ ]\w+)
    | in[ ]the[ ](?:morning|evening)
    | every[ ](?:[0-9-]{1,5}[ ]?|other[ ])?(?:h|hours?|days?|weeks?)
    | [btq]\.?i\.?d | [bt]ds? | q[0-9-]{1,5}h(?:rs?)? | q(?:d|hs|am|pm|ds) | prn
    | таб(?:л(?:ет(?:к\w{1,3}|ок))?)? | капс(?:ул\w{0,3})? | драже | сироп\w{0,2}
    | сусп(?:ензи\w{1,2})? | раствор\w{0,2} | р-р\w? | капл(?:и|ях) | амп(?:ул\w{0,3})?
    | инъекци\w{1,3} | укол\w{0,3} | крем\w{0,2} | маз[ьи]ю? | гел[ьяе] | спре[йяе] | пластыр[ьяе]
    | свеч(?:и|ах) | супп(?:озитори\w{1,3})? | порош(?:ок|к\w{1,2}) | фл(?:акон\w{0,2})? | д/[а-я]+
    | покрыт\w{2,3}[ ](?:(?:пл[её]ночной|кишечнорастворимой|сахарной)[ ])?оболочкой
    | под[ ]язык | сублингвально | п/пл?/о
    | п/п?о | в/[вм] | п/к | внутрь | перорально | внутривенно | внутримышечно | подкожно | наружно
    | гранул\w{0,3} | саше | аэрозол[ьяе] | ингаляци\w{1,3} | вдох\w{0,2} | капельно | струйно
    | ежедневно | однократно | утром | вечером | на[ ]ночь | (?:до|после|во[ ]время)[ ]еды
    | (?:[0-9]-)?[0-9][ ]?р(?:аза?|\.)?[ ]?(?:в[ ]|/)(?:день|сут(?:ки)?|нед(?:елю)?|д|с)
    | каждые[ ][0-9-]{1,5}[ ]?ч(?:ас\w{1,2})? | по[ ](?:необходимости|требованию)
"""
_COUNTED = "tab|cap|pill|puff|drop|sachet|таб|капс|капл|вдох|амп|саше|свеч"
_FORM = re.compile(
    rf"(?<![\w-])(?:(?:в|для|по|for)[ ])?(?:[0-9][0-9/-]{{0,3}}[ ]?(?={_COUNTED}))?"
    rf"(?:{_FORM_WORDS})(?![\w-])\.?"
    r"|(?<!\w)(?:№|N|[xх])[ ]?[0-9]{2,3}(?!\w)(?![ ](?:day|дн))",
    re.IGNORECASE | re.VERBOSE,
)
_GRAMS = re.compile(r"(?<=[а-яё] )[0-9],[0-9]{1,3}(?=$|, | [^\W\d])", re.IGNORECASE)
"""A Russian prescription gives grams as a bare decimal: `цефтриаксон 1,0`."""
_DURATION = re.compile(
    r"(?<![\w-])(?:(?:for|[xх]|в течение|курс(?:ом)?|на) ?)?[0-9][0-9-]{0,4} ?"
    r"(?:days?|weeks?|months?|д(?:ень|н(?:я|ей)?)|сут(?:ок|ки)?|нед\w{0,4}|мес\w{0,5})(?!\w)\.?",
    re.IGNORECASE,
)
_COURSE = re.compile(
    rf"{_DURATION.pattern}|(?<![\w-])(?:for|if|when|при|от) [^\W\d][^,;+.]*", re.IGNORECASE
)
"""A duration or a purpose. It counts as dosing only if it follows a dose."""
_SCHEDULE = re.compile(
    r"(?:(?:по|[xх]) ?)?(?:[0-9½¼][0-9/.,-]{0,4} ?(?:т|кап|к|доз\w?|пак\w{0,5}|р/д|р"
    r"|(?:ч|ст)\.? ?л)"
    r"|[0-9] ?раза?(?: в (?:день|сутки|неделю))?|(?:в|a|per) (?:день|сутки|day)|в дозе|at a dose of"
    r"|длительно|постоянно|once|twice)(?!\w)\.?",
    re.IGNORECASE,
)
"""These count as dosing only in a note, after a drug."""
_BETWEEN_PIECES = re.compile(r"[ \t,:()—–-]{0,4}(?:[xх×] (?=[0-9]))?")
_WORD_START = re.compile(r"(?<![\w.,/])\w")
_OPENS_DOSING = re.compile(
    r"(?:^|[,:;(]|\b(?:and|on|with|given|tak\w+|start\w*|received"
    r"|и|\w+[ае][лнт][аоы]?))$"
)
_MOST_PIECES = 12
_LONGEST_BEFORE = 30
_THOUSANDS = re.compile(r" |(?<=[1-9]),(?=000)|(?<=[0-9]0),(?=000)")
_DIGIT = re.compile("[0-9]")
_LEFTOVERS = re.compile(r"\([ ,;+]*\)|[,;+](?=[ ,;+]*(?:[,;+]|$))(?<!\w\+)")


def shorter_forms(text: str) -> list[str]:
    """The text without its form and route, without its dose, and without both."""
    plain = _without_form(text)
    if plain == text and not doses(text):
        return []
    forms = map(_tidied, (plain, DOSE.sub(" ", text), DOSE.sub(" ", plain)))
    shorter = list(dict.fromkeys(form for form in forms if form != _tidied(text)))
    return shorter if shorter and any(map(str.isalpha, shorter[-1])) else []


def without_dosing(text: str, between: str = " ") -> str:
    return DOSE.sub(between, _without_form(text))


def course_spans(text: str) -> list[tuple[int, int]]:
    """Where the text says for how long or for what a dose is taken."""
    dose = DOSE.search(text) or _GRAMS.search(text)
    return [course.span() for course in _COURSE.finditer(text, dose.end())] if dose else []


def dosing_after(text: str, start: int, limit: int) -> str:
    """The run of doses, forms, routes and durations that follows a drug's name."""
    end = start
    for _ in range(_MOST_PIECES):
        at = gap.end() if (gap := _BETWEEN_PIECES.match(text, end, limit)) else end
        patterns = DOSE, _FORM, _GRAMS, _SCHEDULE, *[_DURATION] * (end > start)
        pieces = [piece.end() for p in patterns if (piece := p.match(text, at, limit))]
        if not pieces:
            break
        end = max(pieces)
    words = text[start:end].lstrip(" ,:—–-").rstrip(".")
    return words + ")" * (words.count("(") > words.count(")"))


def dosing_before(text: str, limit: int, end: int) -> str:
    """As in `500 mg of aspirin` and `таб. аспирин`. After a comma it is another drug's."""
    near = max(end - _LONGEST_BEFORE, limit)
    for word in _WORD_START.finditer(text, near, end):
        run = dosing_after(text, word.start(), end)
        rest = text[word.start() + len(run) : end].strip(" .")
        before = text[near : word.start()].rstrip().lower()
        if run and rest in ("", "of"):
            return run if "," not in run and _OPENS_DOSING.search(before) else ""
    return ""


def _without_form(text: str) -> str:
    for start, end in reversed(course_spans(text)):
        text = f"{text[:start]} {text[end:]}"
    for grams in reversed(list(_GRAMS.finditer(text))):
        if not DOSE.match(text, grams.start()):
            text = f"{text[: grams.start()]} {text[grams.end() :]}"
    return _FORM.sub(" ", text)


@lru_cache(maxsize=100_000)
def doses(text: str) -> frozenset[tuple[Decimal, str]]:
    """Each amount with its unit, the same in either language."""
    if not _DIGIT.search(text):
        return frozenset()
    return frozenset((_number(number), _unit(unit)) for number, unit in DOSE.findall(text))


def amounts_of(dose: str) -> list[tuple[list[Decimal], str]]:
    """The numbers and the unit of each part of a match of `DOSE`, as in `25-100 mg/5 ml`."""
    return [
        (list(map(_number, re.findall(_NUMBER, numbers))), _unit(unit))
        for numbers, unit in _AMOUNT.findall(re.sub("(?i)^по ", "", dose))
    ]


def _number(text: str) -> Decimal:
    return Decimal(_THOUSANDS.sub("", text).replace(",", "."))


def _unit(text: str) -> str:
    known = (unit for unit, pattern in _UNITS.items() if re.fullmatch(pattern, text, re.IGNORECASE))
    return next(known, text.lower())


def _tidied(text: str) -> str:
    return " ".join(_LEFTOVERS.sub(" ", text).split()).strip(" ,;.-")
