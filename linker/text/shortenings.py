"""Words that people cut short, such as `хр.` and `abd.`."""

import re
from functools import cache
from importlib.resources import files

from linker.text.acronyms import RUSSIAN_ACRONYM
from linker.text.stored import russian

_SHORTENINGS = frozenset(
    """
    abd abdom acc approx bilat caps chron dept diff diag dist excl gastr hist incl inf insuff lat
    med mod neg neph oint pos post prev prob prox pulm recur resp sev spp subsp supp susp synd syr
    tabs unspec var vasc лев прав остр бол ост нач сер ум пост гор пер сист прим син мин пол рез
    """.split()  # noqa: SIM905
)
_SHORT_WORD = re.compile("arm|cut|ear|eye|flu|fog|gas|hip|hot|ill|jaw|leg|lip|pus|red|sad|tic|toe")
_PAIRED = (
    "(?:upper |lower )?(?:shoulder|arm|forearm|elbow|wrist|hand|thumb|finger|hip|thigh|knee|leg"
    "|calf|ankle|foot|heel|toe|eye|ear|breast|lung|lobe|kidney|ovar|flank|chest|side|inguinal"
    "|femur|femoral|tibia|humer|radi|extremit|limb|quadrant|ventric|atri|hemi)"
)
_SIDE = re.compile(
    rf"(?<![\w/-])(?:[RrLl]t\b\.?(?!-)|\([RL]\)(?!-)|[RL]T?\.?(?= (?i:{_PAIRED}))"
    r"|(?i:справа|слева)\b)"
)
_SIDES = {"r": "right", "l": "left", "справа": "правый", "слева": "левый"}


def is_shortening(word: str) -> bool:
    lower = word.lower()
    if lower in _SHORTENINGS or not word.isalpha():
        return word.isalpha()
    if word.isupper() and len(word) > 2:
        return False
    if word.isascii():
        return len(word) < 4 and not _SHORT_WORD.fullmatch(lower) and not word.isupper()
    if len(word) < 3:
        return not word.isupper() or lower in ("хр", "ст")
    if russian.analyse(lower).known:
        return "Abbr" in russian.grammar(lower)
    # A Russian shortening is cut after a consonant, which otherwise ends only a few suffixes.
    return lower[-1] not in "аеёиоуыэюяйь" and not lower.endswith(("ит", "оз", "ин", "изм", "ом"))


def written_out(text: str) -> str:
    """`хр. гастрит` as `хронический гастрит`."""
    if text.isascii() or not any(sign in text for sign in ".-/\\"):
        return text
    return known_shortening().sub(_in_full, text)


def with_acronyms_written_out(text: str) -> str:
    """Like `written_out`, and it also spells out the listed acronyms."""
    forms = _full_forms()
    return RUSSIAN_ACRONYM.sub(lambda match: forms.get(match[0], match[0]), written_out(text))


def with_sides_written_out(text: str) -> str:
    """`Rt shoulder` as `right shoulder`, and `справа` as the adjective that names have."""
    return _SIDE.sub(lambda side: _SIDES[side[0].strip("(.)").lower().removesuffix("t")], text)


def _in_full(match: re.Match[str]) -> str:
    touches = match.string[match.end() : match.end() + 1].isalpha()
    return _full_forms()[match[0].lower().replace("\\", "/")] + " " * touches


@cache
def known_shortening() -> re.Pattern[str]:
    """Finds listed shortenings. One with a full stop must precede a word, and be no initial."""
    forms = sorted(filter(str.islower, _full_forms()), key=len, reverse=True)
    stopped = "|".join(re.escape(form) for form in forms if form[-1] == ".")
    others = "|".join(form.replace("/", r"[/\\]") for form in forms if form[-1] != ".")
    return re.compile(
        rf"(?<![\w/-])(?<!\b\w\.)(?i:(?:{stopped})(?= ?[а-яё]{{3}})|(?:{others})(?![\w/]))"
    )


@cache
def _full_forms() -> dict[str, str]:
    lines = files(__package__).joinpath("shortenings.txt").read_text("utf-8").splitlines()
    pairs = (line.split(": ") for line in lines if not line.startswith("#"))
    return {short: full for shorts, full in pairs for short in shorts.split()}
