"""Pure functions on text: normal forms, spelling variants, meaning, likeness and abbreviations."""

from linker.text.abbreviations import definitions, expand, initials, short_key
from linker.text.dosing import doses, shorter_forms, without_dosing
from linker.text.equivalence.equivalents import Equivalents, KeyTable, key_table
from linker.text.equivalence.meaning import same_meaning
from linker.text.headings import is_default, is_residual, names_in_heading, without_qualifiers
from linker.text.lists import parts_of
from linker.text.normalise.keys import JOINED_MARK, KeyParts, joined_key, key_parts
from linker.text.normalise.normalisers import (
    DEFAULT_NORMALISER,
    NORMALISERS,
    Normaliser,
    newest_normaliser,
)
from linker.text.normalise.phrases import WORD, phrase_hash, plain_word, word_hash
from linker.text.normalise.sounds import SOUND_MARK
from linker.text.normalise.tokens import label_number
from linker.text.russian import grammar, parses_of, possible_grammar
from linker.text.script import LANGUAGES, language
from linker.text.sentences import Sentence, sentences
from linker.text.shortenings import known_shortening, with_acronyms_written_out, written_out
from linker.text.similarity.likeness import fingerprint, marks, trigram_overlap, word_overlap
from linker.text.similarity.opposites import opposite_sides, sides_of
from linker.text.similarity.spelling import (
    MOST_WORDS,
    headword,
    is_everyday,
    romanised,
    roots,
    sound_likeness,
    splits,
    trigrams,
    words_of,
)
from linker.text.similarity.words import FUNCTION_WORDS, family, lay_translations
from linker.text.typos import is_typo_of

__all__ = [
    "DEFAULT_NORMALISER",
    "FUNCTION_WORDS",
    "JOINED_MARK",
    "LANGUAGES",
    "MOST_WORDS",
    "NORMALISERS",
    "SOUND_MARK",
    "WORD",
    "Equivalents",
    "KeyParts",
    "KeyTable",
    "Normaliser",
    "Sentence",
    "definitions",
    "doses",
    "expand",
    "family",
    "fingerprint",
    "grammar",
    "headword",
    "initials",
    "is_default",
    "is_everyday",
    "is_residual",
    "is_typo_of",
    "joined_key",
    "key_parts",
    "key_table",
    "known_shortening",
    "label_number",
    "language",
    "lay_translations",
    "marks",
    "names_in_heading",
    "newest_normaliser",
    "opposite_sides",
    "parses_of",
    "parts_of",
    "phrase_hash",
    "plain_word",
    "possible_grammar",
    "romanised",
    "roots",
    "same_meaning",
    "sentences",
    "short_key",
    "shorter_forms",
    "sides_of",
    "sound_likeness",
    "splits",
    "trigram_overlap",
    "trigrams",
    "with_acronyms_written_out",
    "without_dosing",
    "without_qualifiers",
    "word_hash",
    "word_overlap",
    "words_of",
    "written_out",
]
