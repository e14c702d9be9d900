"""Words that people cut short, such as `хр.` and `abd.`."""

import re
from functools import cache
from importlib.resources import files

from linker.text import russian

_SHORTENINGS = frozenset(
    """
    abd abdom acc approx bilat caps chron dept diff diag dist excl gastr hist incl inf insuff lat
    med mod neg neph oint pos post prev prob prox pulm recur resp sev spp subsp supp susp synd syr
    tabs unspec var vasc лев прав остр бол ост нач сер ум пост гор пер сист прим син мин пол рез
    """.split()  # noqa: SIM905
)
_ACRONYM = re.compile(r"\b[А-Я]{3,5}\b")
_SHORT_WORD = re.compile("arm|cut|ear|eye|flu|fog|gas|hip|hot|ill|jaw|leg|lip|pus|red|sad|tic|toe")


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
    """The same, with the acronyms that every doctor knows."""
    forms = _full_forms()
    return _ACRONYM.sub(lambda found: forms.get(found[0], found[0]), written_out(text))


def _in_full(found: re.Match[str]) -> str:
    touches = found.string[found.end() : found.end() + 1].isalpha()
    return _full_forms()[found[0].lower().replace("\\", "/")] + " " * touches


@cache
def known_shortening() -> re.Pattern[str]:
    """One that ends in a full stop must have a word after it, and be no initial."""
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
