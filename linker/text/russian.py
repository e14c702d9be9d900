"""Russian lemmas, chosen for medical terms rather than for running prose."""

import re
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

_TERM_PARTS = {"NOUN", "ADJF", "PRTF"}
_FUNCTION_PARTS = {"PREP", "CONJ", "PRCL", "NPRO"}
_NOT_TERMS = {"Name", "Surn", "Patr", "Geox", "Orgn", "Abbr", "Apro"}
_ENDING = re.compile(
    r"(?<=.{5})(?:[ая]ми|[ое]го|[ое]му|[ыи]ми|[аяыи]х|[аяоеыи]м|[ое]в|[аеиоуыюяйь])$"
)


@dataclass(frozen=True, slots=True)
class Word:
    """`readings` holds every plausible lemma, `lemma` first."""

    lemma: str
    readings: tuple[str, ...]
    known: bool


@cache
def analyser() -> Any:
    import pymorphy3

    return pymorphy3.MorphAnalyzer()


@lru_cache(maxsize=200_000)
def analyse(word: str) -> Word:
    """Lemmas of a lower-case word.

    A noun that is already in its dictionary form stays, so `железа` (gland) is not turned into
    `железо` (iron). Readings as a verb, pronoun or proper name count only if there is no other.
    """
    parses = analyser().parse(word)
    known = bool(analyser().word_is_known(word))
    terms = [p for p in parses if p.tag.POS in _TERM_PARTS and not p.tag.grammemes & _NOT_TERMS]
    if parses[0].tag.POS in _FUNCTION_PARTS and (parses[0].tag.POS == "PREP" or not terms):
        return Word(word, (word,), known)
    terms = terms or [p for p in parses if p.tag.POS in _TERM_PARTS]
    lemmas = [_lemma(parse) for parse in terms] or [word]
    if known and any(p.tag.POS == "NOUN" and _lemma(p) == word for p in terms):
        lemmas.insert(0, word)
    return Word(lemmas[0], tuple(dict.fromkeys(lemmas)), known)


def stem(word: str) -> str:
    """Strip case endings. Guessed lemmas of words outside the dictionary differ form by form."""
    while (shorter := _ENDING.sub("", word)) != word:
        word = shorter
    return word


def _lemma(parse: Any) -> str:
    # A participle's normal form is its verb, which no term uses.
    participle = parse.inflect({"masc", "sing", "nomn"}) if parse.tag.POS == "PRTF" else None
    return str(participle.word if participle else parse.normal_form).replace("ё", "е")
