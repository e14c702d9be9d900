"""Abbreviations that a document defines: `long form (LF)`, `LF (long form)`, `LF: long form`.

Letters are aligned from the right, after Schwartz and Hearst (2003). Word order is free in Russian
(`артериальная гипертензия`, `гипертензия артериальная`), so a run of words with the same initials
in any order counts as well.
"""

import re
from collections.abc import Iterator, Mapping

from linker.text.acronyms import may_be_defined
from linker.text.splitters import WORD_WITH_UNDERSCORES
from linker.text.stored.acronyms import is_plural_acronym
from linker.text.stored.script import mend, to_latin

_BRACKETS = re.compile(r"[(\[]([^()\[\]\n]{2,120})[)\]]")
_CLAUSE_END = re.compile(r"[.;:,]\s|[()\[\]\n]")
# A pattern that starts with a character, not with a look-behind, is much quicker to search for.
_WRAPPED = re.compile(r"-(?<=\w-)[ \t]*\r?\n[ \t]*(?=\w)(?!(?:and|or|и|или)\b)")
_SPACE = re.compile(r"\s(?:\s+|(?<! ))")
_CITATION = re.compile(r" ?\[\d[\d,;– -]{0,30}\](?= ?\()")
_QUOTES = " \"'«»“”„‘’"
_INTRODUCTION = (
    r"(?:(?:hereafter|hereinafter|henceforth|also|commonly|often) )?"
    r"(?:(?:referred to|known|abbreviated|denoted) (?:as|to)|abbreviated|abbr\.|called|termed)"
    r"|aka|or|hereafter|hereinafter|henceforth"
    r"|далее(?: по тексту| в тексте)?|сокр\.|сокращ[её]нно|или"
)
_INTRODUCED = re.compile(rf"^ ?(?:{_INTRODUCTION})(?:[ :—–-]+|$)", re.IGNORECASE)
_ASIDE = re.compile(
    rf"(?:, (?:{_INTRODUCTION})[ :—–-]+| [—–] )[«\"“]?([\w-]{{2,10}})[»\"”]?(?=[,.;]|$)"
)
_LEGEND = re.compile(
    r"(?<![^\s(;])(\w[\w-]{1,9})( [—–-] | ?[—–=] ?|: |, | (?:stands for|means|означает) )"
    r"(?=([^.,;:()\n=]{5,120})(;?))"
)
_LOOK_BACK = 200
_LONGEST_EXPANSION = 1000


def short_key(short: str) -> str:
    """One key for `AED` and `AEDs`, in whichever script look-alike letters were typed."""
    return to_latin(_singular(short.strip()))


def _singular(short: str) -> str:
    return short[:-1] if is_plural_acronym(short) else short


def definitions(text: str) -> dict[str, str]:
    """Long forms by `short_key`. The first definition in the text wins."""
    long_forms: dict[str, str] = {}
    for short, long in _candidates(text):
        if long and len(long) > len(short) + 1 and short not in long.split():
            long_forms.setdefault(short_key(short), long)
    return long_forms


def expand(mention: str, defined: Mapping[str, str]) -> str | None:
    """The mention with its abbreviations spelt out, or None if it has none."""
    expanded = defined.get(short_key(mention)) or WORD_WITH_UNDERSCORES.sub(
        lambda word: defined.get(short_key(word[0]), word[0]), mention
    )
    # In `heart failure (HF)` the long form is there already.
    unchanged = expanded == mention or "(" in mention
    return None if unchanged or len(expanded) > _LONGEST_EXPANSION else expanded


def _candidates(text: str) -> Iterator[tuple[str, str | None]]:
    # A single line break counts as a space. An empty line separates paragraphs.
    text = _SPACE.sub(lambda gap: "\n" if gap[0].count("\n") > 1 else " ", _WRAPPED.sub("-", text))
    text = _CITATION.sub("", text) if "[" in text else text
    for brackets in _BRACKETS.finditer(text):
        words = _words_before(text, brackets.start())
        parts = [
            _INTRODUCED.sub("", part).strip(_QUOTES) for part in re.split("[;,] ", brackets[1])
        ]
        inside = next(filter(None, parts), "")
        if may_be_defined(inside):
            yield inside, _long_form(inside, words)
        if words and may_be_defined(short := words[-1].strip(_QUOTES)):
            yield short, _long_form(short, inside.split())
    for aside in _ASIDE.finditer(text):
        if may_be_defined(short := aside[1]):
            yield short, _long_form(short, _words_before(text, aside.start()))
    for legend in _LEGEND.finditer(text):
        # A comma introduces a long form only in a list of them, such as a table's footnote.
        listed = legend[4] == ";" or text.endswith(("; ", ": "), 0, legend.start())
        if may_be_defined(short := legend[1]) and (listed or legend[2] != ", "):
            yield short, _legend_long_form(short, legend[3].split())


def _words_before(text: str, end: int) -> list[str]:
    return _CLAUSE_END.split(text[max(end - _LOOK_BACK, 0) : end])[-1].split()


def _legend_long_form(short: str, words: list[str]) -> str | None:
    """The long form in a legend: its first words by their initials, or else the whole phrase."""
    letters = [character for character in _singular(short).lower() if character.isalnum()]
    for count in range(1, min(len(words), len(letters)) + 1):
        if _initials(words[:count]) == letters:
            return " ".join(words[:count])
    phrase = " ".join(words)
    fits = len(words) <= len(letters) + 1 and _long_form(short, words) == phrase
    return phrase if fits else None


def _long_form(short: str, words: list[str]) -> str | None:
    """The words at the end of `words` that `short` abbreviates."""
    short = _singular(short)
    words = words[-min(len(short) + 5, len(short) * 2) :]
    for spelling in dict.fromkeys([mend(short), to_latin(short)]):
        letters = [character for character in spelling.lower() if character.isalnum()]
        if long := _same_initials(letters, words) or _align(letters, " ".join(words)):
            return long.strip(_QUOTES)
    return None


def _initials(words: list[str]) -> list[str]:
    return [part[0].lower() for part in WORD_WITH_UNDERSCORES.findall(" ".join(words))]


def _same_initials(letters: list[str], words: list[str]) -> str | None:
    for count in range(1, len(words) + 1):
        if sorted(_initials(words[-count:])) == sorted(letters):
            return " ".join(words[-count:])
    return None


def _align(letters: list[str], phrase: str) -> str | None:
    """Find the letters in order, right to left, with the first at the start of a word."""
    lowered = "".join(character.lower()[0] for character in phrase)
    at = len(phrase)
    for letter in reversed(letters[1:]):
        at = lowered.rfind(letter, 0, at)
        if at < 0:
            return None
    while (at := lowered.rfind(letters[0], 0, at)) > 0 and lowered[at - 1].isalnum():
        pass
    return phrase[lowered.rfind(" ", 0, at) + 1 :] if at >= 0 else None


def initials(phrase: str) -> str:
    return "".join(_initials([phrase])).upper()
