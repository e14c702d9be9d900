"""Version 1's loose keys. Indexes store them, so they never change.

A key ignores word order, number, British spelling and the script of a lone letter.
"""

import re
from functools import lru_cache
from itertools import islice, product

from linker.text import russian, script
from linker.text.normalise import medical_v1 as medical
from linker.text.normalise.sounds import sound_key

_MOST_KEYS = 12
_PIECES = re.compile(r"\d+(?:[.,]\d+)*|\D+")
_FILLERS = {"of", "the", "nos"}
# With these, order is meaning: a left to right shunt is not a right to left one.
_DIRECTIONAL = {
    "to", "from", "without", "with", "not", "due", "after", "induced",
    "без", "из", "после", "от", "не", "на", "при",
}  # fmt: skip
_SAME = {
    "а": "a", "в": "b", "с": "c", "д": "d", "е": "e", "к": "k", "м": "m", "н": "h", "о": "o",
    "р": "p", "т": "t", "х": "x",
    "альфа": "alpha", "alfa": "alpha", "бета": "beta", "гамма": "gamma", "дельта": "delta",
    "каппа": "kappa", "омега": "omega",
    "первый": "1", "второй": "2", "третий": "3", "четвертый": "4",
    "first": "1", "second": "2", "third": "3", "fourth": "4",
    "feet": "foot", "teeth": "tooth", "calculi": "calculus", "bronchi": "bronchus",
    "nuclei": "nucleus", "thrombi": "thrombus", "emboli": "embolus", "alveoli": "alveolus",
    "glomeruli": "glomerulus", "atria": "atrium", "ganglia": "ganglion", "septa": "septum",
    "foci": "focus", "testes": "testis", "varices": "varix", "phalanges": "phalanx",
    "lenses": "len", "metastases": "metastasis",
}  # fmt: skip
_ENGLISH_RULES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"(?<=..)ies$", "y"),
        (r"(?<=....)oses$", "osis"),
        (r"(?<=..)(ss|x|sh|[^a]ch|[^aof]us)es$", r"\1"),
        (r"(?<=..[^siu])s$", ""),
        (r"(?<=...)ae$", "a"),
        (r"[ao]e(?=...|a)", "e"),
        (r"(?<=...)our$", "or"),
        (r"(?<=..[bt])re$", "er"),
        (r"sulph", "sulf"),
        (r"leuc(?=[oe])", "leuk"),
    ]
]


def name_keys(text: str) -> tuple[str, ...]:
    """Keys to store. A word in its dictionary form is taken at face value."""
    return _keys(text, face_value=True)


def mention_keys(text: str) -> tuple[str, ...]:
    """Keys to look up: every plausible lemma, since a mention stands in any case."""
    return _keys(text, face_value=False)


def _keys(text: str, face_value: bool) -> tuple[str, ...]:
    choices = [choice for token in medical.tokens(text) for choice in _choices(token, face_value)]
    keys = (_join(words) for words in islice(product(*choices), _MOST_KEYS))
    sound = sound_key(medical.norm(text))
    return tuple(dict.fromkeys(key for key in (*keys, sound) if key))


@lru_cache(maxsize=300_000)
def _choices(token: str, face_value: bool) -> tuple[tuple[str, ...], ...]:
    """For each piece of a token (`IL6` has two), the forms that it may take in a key."""
    word = token.lower()
    if medical.is_inflected(token):
        analysis = russian.analyse(word)
        if not analysis.known:
            return ((russian.stem(word),),)
        lemmas = (word,) if face_value and analysis.lemma == word else analysis.lemmas
        return (tuple(_SAME.get(lemma, lemma) for lemma in lemmas),)
    if word in _FILLERS:
        return ()
    if not token.isalpha():
        token = script.to_latin(token)
    return tuple((_fold(piece),) for piece in _PIECES.findall(token))


def _fold(piece: str) -> str:
    word = piece.lower().replace(",", ".")
    if word in _SAME:
        return _SAME[word]
    if piece.endswith("s") and piece[:-1].isupper() and len(piece) > 2:
        return word[:-1]
    if piece.isupper() and len(piece) < 5:
        return word
    for pattern, replacement in _ENGLISH_RULES:
        word = pattern.sub(replacement, word)
    return word


def _join(words: tuple[str, ...]) -> str:
    if not _DIRECTIONAL.isdisjoint(words):
        return " ".join(words)
    # Letters and numbers keep their order among themselves: 1,2- is not 2,1-.
    marks = [word for word in words if _is_mark(word)]
    return " ".join(sorted(word for word in words if not _is_mark(word)) + marks)


def _is_mark(word: str) -> bool:
    return len(word) == 1 or word[0].isdigit()
