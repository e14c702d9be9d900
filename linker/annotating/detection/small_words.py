"""Articles, prepositions and units that only look like a name, or like its last letter."""

import re

from linker.annotating.detection.words import SplitText
from linker.text.stored.lexemes import UNITS
from linker.text.stored.russian import possible_grammar

_CASES = {
    "в": {"loct", "loc2", "accs"},
    "с": {"gent", "gen2", "ablt"},
    "к": {"datv"},
    "у": {"gent"},
}
_AFTER_A_LETTER = re.compile(
    "infect.*|vaccin.*|vir.*|antibod.*|antigen.*|deficien.*|level.*|supplement.*|ig.|and|or|in|at|on"
    "|is|was|with|for|since|as|but|from|after|daily|positive|negative|[0-9]+"
)


def is_misread(words: SplitText, first: int, last: int) -> bool:
    """As in `81 MG`, `hepatitis a year ago` and `гепатит в анамнезе`."""
    word = words.written[last]
    if first == last:
        number = words.written[last - 1] if last and words.gaps[last] == " " else ""
        is_unit = word.lower() in UNITS or (word.lower() == "ms" and len(number) < 4)
        return is_unit and number[-1:].isdigit()
    if words.written[first] in ("a", *_CASES) and words.gaps[first + 1] == " ":
        return True
    if len(word) > 1 or words.gaps[last + 1] != " " or last + 1 == len(words.written):
        return False
    following = words.written[last + 1]
    if word.isupper() and not (following.isupper() and words.written[first].isupper()):
        return False
    word, following = word.lower(), following.lower()
    if word == "a":
        return not _AFTER_A_LETTER.fullmatch(following)
    tags = possible_grammar(following) if word in _CASES else frozenset()
    is_date = word in _CASES and following[0].isdigit() and len(following) > 1
    return is_date or not tags.isdisjoint(_CASES.get(word, ()))
