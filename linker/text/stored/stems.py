"""The stemmers. Each cuts words for one purpose, and indexes store the output of all of them."""

import re
from functools import lru_cache

from linker.text.stored import english
from linker.text.stored.script import language

_CASE_ENDING = re.compile(
    r"(?<=.{5})(?:[ая]ми|[ое]го|[ое]му|[ыи]ми|[аяыи]х|[аяоеыи]м|[ое]в|[аеиоуыюяйь])$"
)
_LONGEST_CASE_ENDING = 3
_CASE_ENDINGS_OF_ANY_WORD = re.compile("(?<=..)(?:[ое]г|[аяыи]х|[аяоеыи]м|[ое]в|[аеиоуыюяйь])+$")
_FLEETING_VOWEL = re.compile("(?<=.[^аеиоуыюя])[оеь](?=[кцнлбм]$)")
_LAST_VOWELS_AND_S = re.compile("(?<=...)[aeiouys]{1,4}$")
_ENGLISH_LEMMA_ENDING = re.compile("(?<=....)(?:ie|is|[ey])$")
_RUSSIAN_LEMMA_ENDING = re.compile("(?<=....)[аеиоуыэюяйь]{1,2}$")
_ENGLISH_SUFFIXES = re.compile(
    r"(?<=[a-z]{4})(?:ing|i?ed|i?ness|i?ly|ful|ety|i?ous|ity|ab(?:le|ility)|(?:at)?i(?:on|ve)"
    r"|ate|ment|[ae]n(?:t|ce|cy)|tic|ic(?:al)?|i?al|a[rc]|ism|s?is|ia|[aeys]|u[sm]){1,3}$"
)


def without_case_endings(word: str) -> str:
    """Keeps at least five letters of a Russian word. It needs no dictionary."""
    while ending := _CASE_ENDING.search(word, max(len(word) - _LONGEST_CASE_ENDING, 0)):
        word = word[: ending.start()]
    return word


@lru_cache(maxsize=300_000)
def key_stem(lemma: str) -> str:
    """For the keys of look-up."""
    return _LAST_VOWELS_AND_S.sub("", lemma) if lemma.isascii() else without_case_endings(lemma)


def phrase_stem(word: str) -> str:
    """For the hashes of phrases. The word is not lemmatised, so short ones are cut too."""
    if language(word) == "RUS":
        return _FLEETING_VOWEL.sub("", _CASE_ENDINGS_OF_ANY_WORD.sub("", word))
    return _LAST_VOWELS_AND_S.sub("", english.forms(word)[0])


@lru_cache(maxsize=200_000)
def headword(word: str) -> str:
    """For the lexicon, which lists a word of a normal form under this stem. It cuts the least."""
    if word and language(word) == "ENG":
        return _ENGLISH_LEMMA_ENDING.sub("", english.forms(word)[0])
    return _RUSSIAN_LEMMA_ENDING.sub("", word)


@lru_cache(maxsize=200_000)
def family(word: str) -> str:
    """For ranking. It cuts English suffixes too, so `dizzy` and `dizziness` share it."""
    return _ENGLISH_SUFFIXES.sub("", word)
