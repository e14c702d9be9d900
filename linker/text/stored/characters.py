"""One way of writing each character, sign and dose, before a text is split into tokens."""

import re

from linker.text.stored.composition import normalised
from linker.text.stored.script import CYRILLIC, language

GREEK = {
    "α": ("alpha", "альфа"), "β": ("beta", "бета"), "γ": ("gamma", "гамма"),
    "δ": ("delta", "дельта"), "ε": ("epsilon", "эпсилон"), "ζ": ("zeta", "дзета"),
    "η": ("eta", "эта"), "θ": ("theta", "тета"), "ι": ("iota", "йота"),
    "κ": ("kappa", "каппа"), "λ": ("lambda", "лямбда"), "μ": ("mu", "мю"), "ν": ("nu", "ню"),
    "ξ": ("xi", "кси"), "π": ("pi", "пи"), "ρ": ("rho", "ро"), "σ": ("sigma", "сигма"),
    "τ": ("tau", "тау"), "υ": ("upsilon", "ипсилон"), "φ": ("phi", "фи"), "χ": ("chi", "хи"),
    "ψ": ("psi", "пси"), "ω": ("omega", "омега"),
}  # fmt: skip
"""Each letter's English and Russian name."""

_TWINS = str.maketrans(
    dict.fromkeys("\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff")
    | dict.fromkeys("®™©", " ")
    | dict.fromkeys("´‘’ʼ′`ʹ‛＇", "'")
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212", "-")
    | {"″": "''", "‴": "'''", "⁻": "- ", "⩾": "≥", "⩽": "≤", "≧": "≥", "≦": "≤", "≠": "<>"}
    | {"≈": "~", "∼": "~"}
    | {"ɑ": "α", "∝": "α", "ɣ": "γ", "ɛ": "ε", "ĸ": "κ", "∆": "δ", "ꞵ": "β", "ẞ": "ß", "ς": "σ"}
    | {"œ": "oe", "Œ": "Oe", "æ": "ae", "Æ": "Ae", "ł": "l", "Ł": "L", "đ": "d", "Đ": "D"}
    | {"ð": "d", "þ": "th", "Þ": "Th", "ı": "i", "ø": "ö", "Ø": "Ö", "ё": "е", "Ё": "Е"}
)
# Inside a Latin word, these Greek letters were typed for the Latin ones that they look like.
_LATIN_TWINS = dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΥΧο", "ABEZHIKMNOPTYXo", strict=True))
_IN_LATIN_WORD = re.compile(f"[{''.join(_LATIN_TWINS)}](?=[a-z]{{2}})|(?<=[a-z])ο")
# `_plain` and `_spell_greek` change neither Russian letters nor ASCII, except `ё` and a backtick.
_UNUSUAL = re.compile("[^ -_a-~А-я]")
_POWER = re.compile(r"(?<=[0-9])(?=[⁰¹²³⁴-⁹⁻])(?:(?<=10)|(?!⁻))")
_FRACTION = re.compile(r"(?<=[0-9])(?=[¼-¾⅐-⅞])")
# Accents are removed, except umlauts and rings, which also match two letters (`ü`, `ue`).
_ACCENT = re.compile(
    "(?<=[A-Za-z])(?!(?<=[aouAOU])\u0308|(?<=[aA])\u030a)[\u0300-\u036f]+|[\u0300\u0301]"
)
_SHARP_S = re.compile("(?<=[aeiouäöü])ß(?=[a-z]|$|\\b)")
_FEW_GREEK = re.compile("(?<![Α-ώ])[Α-ω]{1,3}(?![Α-ώ])")

_TAG = re.compile(
    r"(?<=\S)(?: ?\((?:disorder|finding|disease|substance|product|medicinal product(?: form)?"
    r"|clinical drug|body structure|cell(?: structure)?|morphologic abnormality|procedure"
    r"|organism|situation|event|observable entity|qualifier value|physical object|specimen"
    r"|regime/therapy|diagnosis|symptom|physical finding|medication|disposition"
    r"|navigational concept|context-dependent category|history)\)"
    r"| ?\[(?:disease/finding|chemical/ingredient|ambiguous|dup|brand name|mesh"
    r"|supplementary concept)\]| -retired-){1,3}$|^\[[DMVXQ]\] ?(?=[^\W\d_]{3})",
    re.IGNORECASE,
)
_UNITS = (
    r"(?:[mµμunk]?g|mcg|[md]?l|i?u|units?|mmol|meq|[mc]m|(?:milli|micro)?gram(?:me)?s?"
    r"|мк?г|г|м?л|ме|ед|ммоль|[мс]м)\b|%"
)
REWRITTEN_WORD = re.compile(rf"{_UNITS}|ve\b|prime\b", re.IGNORECASE)
"""The only words of plain letters that `tidy` changes, or that change a number before them."""
_DOSE = re.compile(
    rf"(?<![\w.,])([0-9]{{1,3}}(?:[, ][0-9]{{3}}){{1,4}}|[0-9]+)(?:[.,]([0-9]+))? ?(?={_UNITS})",
    re.IGNORECASE,
)
_MAY_NEED_REWRITING = re.compile(r"[\d'(<>+]|-ve|-[а-я]|[μu]g\b")
_REWRITES = [
    (needed, re.compile(pattern), replacement)
    for needed, pattern, replacement in [
        ("(", r"(?<=[^\W\d_]{3}) ?\((?:R|TM|tm)\)(?=$|[ ,;.])", ""),
        ("'", r"(?<=[A-Za-zäöü])'[sS]\b|(?<=[A-Za-z]{3}[sz])'(?!\w)", ""),
        ("'", r"(?<![\w'])'(\w[^']{0,200})'(?![\w'])", r"\1"),
        ('"', r'(?<=\b[0-9])"(?=[-,])', "''"),
        ("prime", r"(?<=[0-9])[- ]prime\b", "'"),
        ("=", r">=|=>|>/=|> or =", "≥"),
        ("=", r"<=|=<|</=|< or =", "≤"),
        ("+", r"\+/?-(?!\w)|\+/-", "±"),
        ("->", r"-+>", "→"),
        ("ve", r"(?<=[\w ])([+-])ve\b", r"(\1)"),
        (".", r"(?<![\w.,)\]])\.(?=[0-9])", "0."),
        ("g", r"(?<![^\W\d_])[μu]g\b", "mcg"),
        ("", r"(?<=\d)-?(?:[ое]?го|[оыие]?й|[ое]?му?|[аь]?я|ы?х|st|nd|rd|th)\b", ""),
        ("-", r"(?:(?<=\d)|(?<=[IVX]))-(?:[ое]?го|[оыие]?й|[ое]?му?|[аь]?я|[оыь]?е|[уь]?ю)\b", ""),
    ]
]
"""Each rewrite is tried only if the text contains its first item, a quick substring test."""


def tidy(text: str) -> str:
    """The text with standard characters, signs and doses.

    Case is kept, since it tells an acronym from a word and a sign from a hyphen.
    """
    unusual = not text.isascii() and _UNUSUAL.search(text)
    if unusual:
        text = _plain(text)
    text = " ".join(text.split())
    if text.endswith((")", "]", "-")) or text.startswith("["):
        text = _TAG.sub("", text)
    if _MAY_NEED_REWRITING.search(text):
        for needed, pattern, replacement in _REWRITES:
            if needed in text:
                text = pattern.sub(replacement, text)
        text = _DOSE.sub(_dose, text)
    return _spell_greek(text) if unusual else text


def _plain(text: str) -> str:
    text = _FRACTION.sub(" ", _POWER.sub("^", normalised("NFC", text)))
    text = normalised("NFKD", text.replace("^⁻", "^-").translate(_TWINS))
    text = normalised("NFC", _ACCENT.sub("", text)).replace("⁄", "/")
    text = _IN_LATIN_WORD.sub(lambda letter: _LATIN_TWINS[letter[0]], text)
    # After a vowel `ß` is the German letter. Anywhere else it was typed for a beta.
    return _SHARP_S.sub("ss", text).replace("ß", "β")


def _dose(dose: re.Match[str]) -> str:
    """`2.50 mg` is `2.5 mg`, and `1,000 IU` is `1000 IU`. In Russian a comma is a decimal point."""
    whole, fraction = dose[1], dose[2] or ""
    decimal_comma = whole.startswith("0") or CYRILLIC.match(dose.string, dose.end())
    if decimal_comma and whole.count(",") == 1 and not fraction:
        whole, fraction = whole.split(",")
    number = f"{re.sub('[, ]', '', whole)}.{fraction}".rstrip("0").removesuffix(".")
    return number + " " * dose[0].endswith(" ")


def _spell_greek(text: str) -> str:
    in_russian = language(text) == "RUS"

    def spell(letters: re.Match[str]) -> str:
        names = [GREEK.get(letter, (letter, letter))[in_russian] for letter in letters[0].lower()]
        return f"_{'_'.join(names)}_"  # an underscore splits words

    return _FEW_GREEK.sub(spell, text)
