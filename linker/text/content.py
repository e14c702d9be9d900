"""The words of a term that carry its meaning, and when two words are forms of one."""

import re
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

from linker.text.stored import russian
from linker.text.stored.function_words import FUNCTION_WORDS
from linker.text.stored.lexemes import Kind, Lexeme, is_label, lexemes
from linker.text.stored.spelling import as_heard
from linker.text.stored.stems import family

_EMPTY_WORDS = (FUNCTION_WORDS | {"with", "с", "со", "up", "both", "моя", "мои", "моей"}) - {
    *("after", "or", "if", "all", "или", "если", "до", "после", "над", "про"),
    *("like", "about", "could", "will", "как", "бы"),
}
_NOT_OF_THEIR_FAMILY = re.compile(
    "(?:sui|homi)cidal|суицидальный|deathly|irritation|sedative"
    "|(?:depress|irrit|stimul|convuls|intoxic)ant"
)
"""Words of one family usually mean the same, but a suicidal patient has not died by suicide."""
_SIDES = {
    "right": re.compile("right|справа|прав(?:ый|осторонний)"),
    "left": re.compile("left|слева|лев(?:ый|осторонний)"),
}
_VERB_FORMS = {"VERB", "INFN", "GRND", "PRTS"}
_VERB_ENDING = re.compile("(?<=...)(?:[аеияу](?:л[аои]?|ть|ет|ют|н[аоы]?)|[иеяу]т|[юу])(?:с[яь])?$")
_RUSSIAN_ENDING = re.compile(
    "(?<=...)(?:(?:[ея]?нн?|[ое]в|ск|ическ|[ае]льн|лив|ист)?(?:ый|ий|ой|ость)|[аея]н[иь]е"
    "|[аеиоуыэюяйь]{1,2})$"
)
_FLEETING_VOWEL = re.compile("(?<=..[^аеиоуыюя])[оеь](?=[кцнл]$)")
_HEARD_ENDING = re.compile("(?:[aeiou]+s?|um)$")
_SHORTEST_LOAN_WORD = 5


class ContentWord(NamedTuple):
    """Forms of one word share a stem. `sound` is what a loan word keeps in the other script."""

    text: str
    lemma: str
    stems: frozenset[str]
    sound: str
    is_degree: bool


@lru_cache(maxsize=100_000)
def content_words(text: str) -> tuple[ContentWord, ...]:
    """Without articles, pronouns and the like. Numbers, letters and signs carry meaning."""
    words = lexemes(text)
    return tuple(
        _content_word(word.text, word.forms, at + 1 < len(words))
        for at, word in enumerate(words)
        if not _is_empty(words, at)
    )


def stems_of(english: str) -> set[str]:
    return {stem for word in content_words(english) for stem in word.stems}


def _is_empty(words: tuple[Lexeme, ...], at: int) -> bool:
    """`A` is an article, but a letter in `type A aortic dissection` and in `hepatitis A`."""
    word = words[at]
    if word.text == "s" and at and word.gap != " ":
        return True
    if word.kind in (Kind.LETTER, Kind.NUMBER) and at:
        before = words[at - 1]
        is_named = is_label(before) or before.text.startswith(("hepat", "vitam", "гепат", "витам"))
        if is_named or at + 1 == len(words) or words[at + 1].kind == Kind.NUMBER:
            return False
    return word.text in _EMPTY_WORDS


@lru_cache(maxsize=200_000)
def _content_word(text: str, forms: tuple[str, ...], is_followed: bool) -> ContentWord:
    lemma = forms[0]
    sides = {side for side, pattern in _SIDES.items() if any(map(pattern.fullmatch, forms))}
    stems = sides or {family(form) if form.isascii() else _russian_stem(form) for form in forms}
    stems = {lemma} if _NOT_OF_THEIR_FAMILY.fullmatch(lemma) else stems
    sound = _HEARD_ENDING.sub("", as_heard(lemma))
    # `легкое` is "slight" before a noun, and "lung" at the end.
    is_degree = bool(_degrees().fullmatch(text)) and (is_followed or not text.startswith("легк"))
    is_loan = lemma.isalpha() and len(sound) >= _SHORTEST_LOAN_WORD
    return ContentWord(text, lemma, frozenset(stems), sound * is_loan, is_degree)


def _russian_stem(lemma: str) -> str:
    """It keeps the suffixes that tell diseases apart, as in `нефрит` and `нефроз`."""
    is_verb = russian.analyse(lemma).known and not _VERB_FORMS.isdisjoint(russian.grammar(lemma))
    return _FLEETING_VOWEL.sub("", (_VERB_ENDING if is_verb else _RUSSIAN_ENDING).sub("", lemma))


@cache
def _degrees() -> re.Pattern[str]:
    lines = files(__package__).joinpath("degrees.txt").read_text("utf-8").splitlines()
    words = (word for line in lines if not line.startswith("#") for word in line.split())
    return re.compile("|".join(words).replace("*", r"\w*"))
