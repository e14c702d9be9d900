"""Russian lemmas, chosen for medical terms rather than for running prose."""

from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from linker.text.stored.acronyms import has_several_capitals
from linker.text.stored.script import CYRILLIC

_TERM_PARTS = {"NOUN", "ADJF", "PRTF"}
_FUNCTION_PARTS = {"PREP", "CONJ", "PRCL", "NPRO"}
_PROPER_NAMES = {"Name", "Surn", "Patr", "Geox", "Orgn"}
_NOT_TERMS = {*_PROPER_NAMES, "Abbr", "Apro"}
# The endings of each declension, the dictionary form's first.
_DECLENSIONS = [
    endings.split(",")
    for endings in (
        ",а,у,ом,ем,е,ы,и,ов,ев,ам,ами,ах",
        "а,ы,и,е,у,ой,ей,ою,,ам,ами,ах",
        "о,а,у,ом,е,,ам,ами,ах",
        "ия,ии,ию,ией,ий,иям,иями,иях",
        "ие,ия,ию,ием,ии,ий,иям,иями,иях",
        "ий,ия,ию,ием,ии,иев,иям,иями,иях",
        "ея,еи,ее,ею,еей,ей",
        "ь,я,ю,ем,е,и,ью,ей,ям,ями,ях",
        "ый,ий,ой,ая,яя,ое,ее,ые,ие,ого,его,ому,ему,ым,им,ом,ем,ую,юю,ей,ых,их,ыми,ими",
    )
]
_MOST_PARSES = 24


@dataclass(frozen=True, slots=True)
class Analysis:
    """A word's plausible `lemmas`, `lemma` first. It is `known` if the dictionary has it."""

    lemma: str
    lemmas: tuple[str, ...]
    known: bool


class _TooMuchWorkError(Exception):
    pass


_parses_left: ContextVar[int] = ContextVar("parses_left")


@cache
def _analyser() -> Any:
    import pymorphy3

    class Bounded(pymorphy3.MorphAnalyzer):  # type: ignore[misc]
        def parse(self, word: str) -> Any:
            """The analyser calls this again for each way of cutting a prefix or particle off."""
            _parses_left.set(left := _parses_left.get() - 1)
            if left < 0:
                raise _TooMuchWorkError
            return super().parse(word)

    return Bounded()


def parses_of(word: str) -> list[Any]:
    """pymorphy3's parses. A word of many repeated prefixes would take minutes, and gets none."""
    _parses_left.set(_MOST_PARSES)
    try:
        return list(_analyser().parse(word))
    except _TooMuchWorkError:
        return []


@lru_cache(maxsize=200_000)
def analyse(word: str) -> Analysis:
    """Lemmas of a lower-case word.

    A noun that is already in its dictionary form stays, so `железа` (gland) is not turned into
    `железо` (iron). Parses as a verb, pronoun or proper name count only if there is no other.
    """
    if not (parses := parses_of(word)):
        return Analysis(word, (word,), False)
    known = bool(_analyser().word_is_known(word))
    terms = [p for p in parses if p.tag.POS in _TERM_PARTS and not p.tag.grammemes & _NOT_TERMS]
    if parses[0].tag.POS in _FUNCTION_PARTS and (parses[0].tag.POS == "PREP" or not terms):
        return Analysis(word, (word,), known)
    terms = terms or [p for p in parses if p.tag.POS in _TERM_PARTS]
    lemmas = [_lemma(parse) for parse in terms] or [word]
    if known and any(p.tag.POS == "NOUN" and _lemma(p) == word for p in terms):
        lemmas.insert(0, word)
    return Analysis(lemmas[0], tuple(dict.fromkeys(lemmas)), known)


def is_inflected(word: str) -> bool:
    """A Russian word, as opposed to an acronym, a letter, a code or a word of another language."""
    if word.isascii() or len(word) < 3 or not word.isalpha() or not CYRILLIC.match(word):
        return False
    if not has_several_capitals(word):
        return True
    # Some vocabularies are written wholly in capitals.
    return len(word) > 6 or (len(word) > 3 and analyse(word.lower()).known)


def _lemma(parse: Any) -> str:
    # A participle's normal form is its verb, which no term uses.
    participle = parse.inflect({"masc", "sing", "nomn"}) if parse.tag.POS == "PRTF" else None
    return str(participle.word if participle else parse.normal_form).replace("ё", "е")


def forms(word: str, is_name: bool) -> tuple[str, ...]:
    """The lemmas that a word may have. An unknown word gets every one that its ending allows.

    Merely cutting endings off would make `нейробластома` a form of `нейробласт`.
    """
    analysis = analyse(word)
    if analysis.known:
        return (word,) if is_name and analysis.lemma == word else analysis.lemmas
    guesses = (
        word.removesuffix(ending) + endings[0]
        for endings in _DECLENSIONS
        for ending in endings
        if word.endswith(ending) and (ending or word[-1] not in "аеиоуыэюяйь")
    )
    return tuple(dict.fromkeys([*guesses, word]))


def is_adjective(word: str) -> bool:
    return analyse(word).lemma.endswith(("ый", "ий", "ой"))


@lru_cache(maxsize=200_000)
def grammar(word: str) -> frozenset[str]:
    """The part of speech, case and so on of a word's likeliest parse, in pymorphy3's terms."""
    return next((frozenset(parse.tag.grammemes) for parse in parses_of(word)), frozenset())


@lru_cache(maxsize=200_000)
def possible_grammar(word: str) -> frozenset[str]:
    """The same for all of a word's parses together; empty if the dictionary lacks the word."""
    parses = parses_of(word) if analyse(word).known else ()
    common = [parse for parse in parses if not parse.tag.grammemes & _PROPER_NAMES] or parses
    return frozenset(grammeme for parse in common for grammeme in parse.tag.grammemes)
