"""Words that people cut short, such as `хр.` and `abd.`."""

import re

from linker.text import russian

_SHORTENINGS = frozenset(
    """
    abd abdom acc approx bilat caps chron dept diff diag dist excl gastr hist incl inf insuff lat
    med mod neg neph oint pos post prev prob prox pulm recur resp sev spp subsp supp susp synd syr
    tabs unspec var vasc лев прав остр бол ост нач сер ум пост гор пер сист прим син мин пол рез
    """.split()  # noqa: SIM905
)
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
