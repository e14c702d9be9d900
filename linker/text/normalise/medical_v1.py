"""Version 1 of the medical normal form. Indexes store its output, so that never changes."""

import re
import unicodedata
from functools import lru_cache

from linker.text import russian, script

_GREEK = {
    "α": ("alpha", "альфа"), "β": ("beta", "бета"), "γ": ("gamma", "гамма"),
    "δ": ("delta", "дельта"), "ε": ("epsilon", "эпсилон"), "ζ": ("zeta", "дзета"),
    "η": ("eta", "эта"), "θ": ("theta", "тета"), "κ": ("kappa", "каппа"),
    "λ": ("lambda", "лямбда"), "μ": ("mu", "мю"), "σ": ("sigma", "сигма"),
    "τ": ("tau", "тау"), "ω": ("omega", "омега"),
}  # fmt: skip
_LONE_GREEK = re.compile("(?<![Α-ώ])[Α-ω](?![Α-ώ])")
_SNOMED_TAG = re.compile(
    r"(?<=\S) \((?:disorder|finding|disease|substance|product|medicinal product(?: form)?"
    r"|clinical drug|body structure|cell(?: structure)?|morphologic abnormality|procedure"
    r"|organism|situation|event|observable entity|qualifier value|physical object|specimen"
    r"|regime/therapy|diagnosis|symptom|physical finding|medication)\)$",
    re.IGNORECASE,
)
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff]")
_ACCENT = re.compile("(?<=[A-Za-z])[\u0300-\u036f]+|[\u0300\u0301]")
_DASH = re.compile("[\u2010-\u2015\u2212]")
_POSSESSIVE = re.compile(r"(?<=[A-Za-z])['’`][sS]\b")
_ORDINAL_ENDING = re.compile(r"(?<=\d)-?(?:о?го|[оы]?й|о?му?|а?я|ы?х|st|nd|rd|th)\b")
# Signs carry meaning: CD4+ is not CD4-.
_TOKEN = re.compile(r"[^\W_]+(?:(?<=\d)[.,]\d+)*|[+%<>]|(?<=[\dA-Z(])-(?=$|[\s)])")

_ROMAN = {
    numeral: str(value)
    for value, numeral in enumerate(
        ["i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii", "xiii"], 1
    )
}
_NUMBERED = re.compile(
    r"(?:types?|stages?|grades?|class|factors?|phase|degree|nerves?"
    r"|(?:тип|стади|степен|класс|фактор|фаз|нерв|групп)\w{0,3})$",
    re.IGNORECASE,
)


@lru_cache(maxsize=1024)
def norm(text: str) -> str:
    """Lower-case words without punctuation, the Russian ones lemmatised."""
    return " ".join(map(lemma, tokens(text))) or " ".join(text.lower().split())


@lru_cache(maxsize=1024)
def tokens(text: str) -> tuple[str, ...]:
    """Words with their spelling mended and their case kept."""
    text = " ".join(text.split())
    if not text.isascii():
        text = _spell_greek(_plain_characters(text))
    text = _ORDINAL_ENDING.sub("", _POSSESSIVE.sub("", _SNOMED_TAG.sub("", text)))
    words = _TOKEN.findall(text)
    if not text.isascii():
        words = [script.mend(word) for word in words]
    return tuple(_arabic(words, i) if len(word) < 5 else word for i, word in enumerate(words))


def lemma(token: str) -> str:
    return russian.analyse(token.lower()).lemma if is_inflected(token) else token.lower()


def is_inflected(token: str) -> bool:
    """A Russian word, as opposed to an acronym, a letter, a code or a word of another language."""
    if token.isascii() or len(token) < 3 or not token.isalpha() or not script.CYRILLIC.match(token):
        return False
    if sum(map(str.isupper, token)) < 2:
        return True
    # Some vocabularies are written wholly in capitals.
    return len(token) > 6 or (len(token) > 3 and russian.analyse(token.lower()).known)


def _plain_characters(text: str) -> str:
    text = _INVISIBLE.sub("", text.replace("®", " ").replace("™", " "))
    text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
    return _DASH.sub("-", text).replace("ё", "е").replace("Ё", "Е")


def _spell_greek(text: str) -> str:
    in_russian = script.language(text) == "RUS"

    def spell(letter: re.Match[str]) -> str:
        names = _GREEK.get(letter[0].lower())
        return f"_{names[in_russian]}_" if names else letter[0]  # an underscore splits words

    return _LONE_GREEK.sub(spell, text)


def _arabic(words: list[str], at: int) -> str:
    """Read a Roman numeral as one only where it is not a letter (`X-linked`) or `IV` line."""
    numeral = (words[at] if words[at].isascii() else script.to_latin(words[at])).lower()
    if numeral not in _ROMAN:
        return words[at]
    certain = (
        any(_NUMBERED.match(word) for word in words[max(at - 1, 0) : at + 2])
        or numeral.endswith("ii")
        or (0 < at == len(words) - 1 and numeral not in ("v", "x"))
    )
    return _ROMAN[numeral] if certain else words[at]
