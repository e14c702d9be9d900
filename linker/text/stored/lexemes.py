"""A text as lexemes: each word, number and sign with its kind and its matching forms."""

import re
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from linker.text.stored import english, russian
from linker.text.stored.characters import GREEK
from linker.text.stored.russian import is_inflected
from linker.text.stored.script import language, to_latin
from linker.text.stored.tokens import (
    LABEL,
    SIGNS,
    Token,
    is_labelled,
    numeral,
    plain_tokens,
    tokens,
)


class Kind(Enum):
    NOUN = auto()
    ADJECTIVE = auto()
    RELATION = auto()
    """A preposition or the like. What stands before it cannot change places with what follows."""
    NUMBER = auto()
    LETTER = auto()
    SIGN = auto()


class Lexeme(NamedTuple):
    """Two lexemes are the same if they share a form. `text` is in lower case."""

    text: str
    forms: tuple[str, ...]
    kind: Kind
    gap: str


def _by_first_word(rows: str) -> dict[str, str]:
    """Maps the other words of each row to its first word."""
    return {word: row.split()[0] for row in rows.split(";") for word in row.split()[1:]}


_SIGN_WORDS = _by_first_word(
    "+ positive pos plus позитивный положительный плюс; - negative neg minus негативный "
    "отрицательный минус; % percent процент"
)
_NUMBER_WORDS = _by_first_word(
    "1 first первый; 2 second второй; 3 third третий; 4 fourth четвертый"
)
_LABELLED_NUMBERS = _by_first_word("1 one; 2 two; 3 three; 4 four; 5 five fifth пятый")
_LETTERS = _by_first_word(
    "a а; b б в; c с; d д; e е; k к; m м; h н; o о; p р; t т; x х; g г; alpha alfa"
) | {name: names[0] for names in GREEK.values() for name in names}
UNITS = _by_first_word(
    "mg mg milligram мг миллиграмм; mcg mcg microgram мкг микрограмм; ml ml milliliter мл; "
    "g gram гр грамм; iu iu ме; unit unit ед; mmol mmol ммоль; meq meq; mm mm мм; cm cm см"
)
_SALTS = _by_first_word(
    "hydrochloride HCl HCL hcl Hcl; hydrobromide HBr HBR hbr; sodium Na; calcium Ca; magnesium Mg; "
    "potassium K; sulfate SO4; phosphate PO4"
)
_RELATIONS = frozenset(
    """
    of to from without with not no due after before induced in into on at by for than versus over
    under against between during through within following and or but except
    без из после от не на при против в во с со к у по до для над под перед через между чем и или
    вследствие кроме
    """.split()  # noqa: SIM905
)
_PHRASES = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in [
        (
            r"(?<=\S)[ ,;(\[]+(?:NOS|not otherwise specified|unspecified|неуточн[её]нн[а-я]{2,3}"
            r"|БДУ|без дополнительных уточнений)[.)\]]?\s*$"
            r"|^(?:unspecified|неуточн[её]нн[а-я]{2,3}) ",
            "",
        ),
        (r"\b(?:(?:greater|more) than or equal to|at least|не менее)(?= ?\d)", "≥"),
        (r"\b(?:less than or equal to|at most|не более)(?= ?\d)", "≤"),
        (r"\b(?:(?:greater|more) than|более|больше|свыше)(?= ?\d)", ">"),
        (r"\b(?:less than|менее|меньше)(?= ?\d)", "<"),
        (r"\b(?:vs|против)\b\.?", "versus"),
        (r"(?<=\w)[ .]2 ?HCl\b", " dihydrochloride"),
        (r"\binternational units?\b", "IU"),
    ]
]
_MAY_HAVE_PHRASE = re.compile(r"nos\b|specified|уточн|бду|vs|против|international|\d")
_NEEDS_CONTEXT = re.compile(
    "nos|(?:un)?specified|.*уточн.*|бду|than|least|most|более|больше|свыше|менее|меньше|vs|против"
    "|hcl|international|the|[вскиу]"
)
"""A word of each of `_PHRASES`, and the short words that are read by their neighbours."""
_PIECES = re.compile(r"\d+(?:[.,]\d+)*|\D+")
_ENGLISH_ADJECTIVE = re.compile(
    r"...(?:al|ic|ous|ive|ary|ory|ar|ed|ant|ent|ior|ile|oid|ian|ing|ble|less)$"
    r"|^(?:acute|subacute|severe|mild|moderate|benign|diffuse|large|small|giant|left|right|high|low"
    r"|upper|lower|deep|early|late|multiple|major|minor|simple|dry|red|white|long|short|open)$"
)


@lru_cache(maxsize=50_000)
def lexemes(text: str, is_name: bool = False) -> tuple[Lexeme, ...]:
    """A mention's word gets every possible lemma. A name's word that is a lemma gets only that."""
    for pattern, replacement in _PHRASES if _MAY_HAVE_PHRASE.search(text.lower()) else ():
        text = pattern.sub(replacement, text)
    words = tokens(text)
    in_russian = language(text) == "RUS"
    sequence: list[Lexeme] = []
    for at, (word, gap) in enumerate(words):
        if word.lower() == "the" and len(words) > 1:
            continue
        if len(word) <= 5 and (special := _in_context(words, at)):
            sequence += special
            continue
        for piece in [word] if word.isalpha() else _PIECES.findall(_one_script(word)):
            piece = piece.replace(",", ".") if in_russian and piece.startswith("0,") else piece
            forms, kind = _forms_and_kind(piece, is_name)
            if sequence and sequence[-1].kind == Kind.NUMBER:
                forms = next(((UNITS[form],) for form in forms if form in UNITS), forms)
            sequence.append(Lexeme(piece.lower(), forms, kind, gap))
            gap = ""
    return tuple(sequence)


def plain_lexemes(word: str, is_name: bool) -> list[Lexeme]:
    """The lexemes between two spaces, or none if they may depend on what stands beside them.

    Their gaps are left empty.
    """
    sequence = []
    for token in plain_tokens(word):
        lower, (forms, kind) = token.lower(), _forms_and_kind(token, is_name)
        special = token in _SALTS or lower in _LABELLED_NUMBERS or _NEEDS_CONTEXT.fullmatch(lower)
        if special or not UNITS.keys().isdisjoint(forms):
            return []
        sequence.append(Lexeme(lower, forms, kind, ""))
    return sequence


def is_label(lexeme: Lexeme) -> bool:
    return LABEL.match(lexeme.text) is not None


def _one_script(code: str) -> str:
    """`В12` may be typed with either script's letter, but `3В` and `3Б` must stay apart."""
    return code if code[0].isdigit() else to_latin(code)


def _in_context(words: tuple[Token, ...], at: int) -> list[Lexeme]:
    """The lexemes of a short word whose meaning depends on its neighbours."""
    word, gap = words[at]
    lower, is_last = word.lower(), 0 < at == len(words) - 1
    if word in _SALTS and len(words) > 1 and (at or word[0] != "H"):
        return [Lexeme(lower, (lower, _SALTS[word]), _forms_and_kind(word, False)[1], gap)]
    if lower in _LABELLED_NUMBERS and at and LABEL.match(words[at - 1].text):
        return [Lexeme(lower, (_LABELLED_NUMBERS[lower],), Kind.NUMBER, gap)]
    if word in ("в", "с", "к", "и", "у") and at + 1 < len(words):
        following = words[at + 1]
        if following.gap == " " and is_inflected(following.text):
            return [Lexeme(lower, (lower,), Kind.RELATION, gap)]
    if (reading := numeral(word)) and (is_labelled(words, at) or (is_last and reading[0] == "4")):
        number, suffix = reading
        letter = [Lexeme(suffix, *_forms_and_kind(suffix, False), "")] if suffix else []
        letters = lower.removesuffix(suffix)
        return [
            Lexeme(letters, (number, _LETTERS.get(letters, letters)), Kind.NUMBER, gap),
            *letter,
        ]
    return []


@lru_cache(maxsize=300_000)
def _forms_and_kind(word: str, is_name: bool) -> tuple[tuple[str, ...], Kind]:
    lower = word.lower()
    if word[0].isdigit():
        return (word,), Kind.NUMBER
    if word in SIGNS or not word[0].isalnum():
        return (word,), Kind.SIGN
    if lower in _LETTERS or len(word) == 1:
        return (_LETTERS.get(lower, lower),), Kind.LETTER
    if lower in _RELATIONS and not (word.isupper() and len(word) == 2):
        return (lower,), Kind.RELATION
    if is_inflected(word):
        forms, adjective = russian.forms(lower, is_name), russian.is_adjective(lower)
    else:
        forms, adjective = english.forms(word), bool(_ENGLISH_ADJECTIVE.search(lower))
    for table, kind in ((_SIGN_WORDS, Kind.SIGN), (_NUMBER_WORDS, Kind.NUMBER)):
        if same := next((table[form] for form in forms if form in table), None):
            return (same,), kind
    return forms, Kind.ADJECTIVE if adjective else Kind.NOUN
