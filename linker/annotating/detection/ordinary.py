"""Words that a vocabulary lists, but that are seldom mentions in running text."""

import re
from functools import cache, lru_cache
from importlib.resources import files

from linker.text.acronyms import is_plain_acronym
from linker.text.frequency import frequency_of
from linker.text.stored.phrases import phrase_hash, plain_word
from linker.text.stored.russian import grammar, parses_of, possible_grammar
from linker.text.stored.script import language
from linker.text.stored.splitters import WORD_WITH_MARKS

# These are Zipf frequencies: 3 is once in a million words, and 6 once in a thousand.
_NEVER_A_NAME = 5.55
_NEEDS_SUPPORT = 4.0
_WORD_IN_CAPITALS = 4.9
_LIKELIEST_PARSE_DECIDES = 4.0
_ADJECTIVE = re.compile("(?:н|ов)(?:ый|ая|ое|ые|ого|ую|ых|ыми)$|(?:ск|ющ)(?:ий|ая|ое|ие|ого|их)$")
_MEASURE = re.compile(r"\d+[а-я]{1,3}")


@lru_cache(maxsize=100_000)
def is_ordinary(phrase: str, is_supported: bool, among_capitals: bool) -> bool:
    """`is_supported` says that the sources make it a usual name of its concept."""
    if sum(map(str.isalpha, phrase)) < 2 or phrase_hash(phrase) in _broad_words():
        return among_capitals or not is_plain_acronym(phrase)
    if not WORD_WITH_MARKS.fullmatch(phrase):
        return False
    word = plain_word(phrase)
    frequency = frequency_of(word)
    if is_plain_acronym(phrase):
        return among_capitals and frequency >= _WORD_IN_CAPITALS
    if frequency >= (_NEVER_A_NAME if is_supported else _NEEDS_SUPPORT):
        return True
    return language(word) == "RUS" and not _may_be_a_noun(word, frequency)


def _may_be_a_noun(word: str, frequency: float) -> bool:
    """`отеки` and `бисопролол` only look like verbs, while `стали` nearly always is one."""
    likeliest, possible = grammar(word), possible_grammar(word)
    if not possible:
        return not (_ADJECTIVE.search(word) or _MEASURE.fullmatch(word))
    if "ADJF" in likeliest:
        return any({"NOUN", "inan", "neut"} <= parse.tag.grammemes for parse in parses_of(word))
    return "NOUN" in (possible if frequency < _LIKELIEST_PARSE_DECIDES else likeliest)


@cache
def _broad_words() -> frozenset[int]:
    lines = files(__package__).joinpath("broad.txt").read_text("utf-8").splitlines()
    listed = (word for line in lines if not line.startswith("#") for word in line.split(", "))
    return frozenset(map(phrase_hash, listed))
