"""Words that turn a name into its opposite. An encoder gives such names similar vectors."""

import re
from functools import lru_cache

from linker.types import Ints

# Each pattern is tried from the start of a word. Russian ones allow for any ending.
_OPPOSITES = [
    (
        r"hyper|(?:increas|elevat|rais|excess)|(?:high|gain(?:ed|ing)?)\b"
        r"|\w*(?:cytos[ie]s|cyth?a?emia|philia)\b"
        r"|гипер|повыш|увелич|избыт|высок|набор|прибав|\w*(?:цитоз|цитеми|фили[яиюе])",
        r"hypo(?!phys|thal|dermi|gloss|pharyn|gastr|chondr)|(?:decreas|reduc|deficien|diminish)"
        r"|(?:low|loss|lost|lack|lowered)\b|\w*pa?eni[ac]s?\b"
        r"|гипо(?!физ|талам)|(?:с|по)ниж|уменьш|дефицит|недостат(?:ок|к)|низк|потер|\w*пени[яиюеч]",
    ),
    (r"tachy|тахи|учащ", r"brady|бради|уреж"),
    (r"macro|макро|крупно", r"micro|микро|мелко"),
    (r"left\b|лев(?:ы[ейх]|ая|ую|о[егйм]о?у?$|осторон|ожелуд)",
     r"right\b|прав(?:ы[ейх]|ая|ую|о[егйм]о?у?$|осторон|ожелуд)"),
    (r"acute\b|остр(?:ый|ая|о[егйм]|ую|ы[ех])", r"chronic\b|хроническ"),
    (r"with\b|со?$", r"without\b|без\b"),
    (r"benign|доброкачествен", r"malignant|злокачествен"),
    (r"(?:upper|superior)\b|верхн", r"(?:lower|inferior)\b|нижн"),
    (r"anterior\b|передн", r"posterior\b|задн"),
    (r"(?:inner|internal)\b|внутренн", r"(?:outer|external)\b|наружн"),
    (r"proximal|проксимальн", r"distal|дистальн"),
    (r"unilateral|односторонн", r"bilateral|дву[х]?сторонн"),
    (r"primary\b|первичн", r"secondary\b|вторичн"),
    (r"congenital|врожд[её]нн", r"acquired|приобрет[её]нн"),
    (r"systolic|систолическ", r"diastolic|диастолическ"),
    (r"agonist|агонист", r"antagonist|антагонист"),
    (r"\w*positive\b|\w*(?:положительн|позитивн)", r"\w*negative\b|\w*(?:отрицательн|негативн)"),
    (r"dominant\b|доминантн", r"recessive\b|рецессивн"),
    (r"male\b|мужск", r"female\b|женск"),
]  # fmt: skip
_SIDES = [re.compile(side) for pair in _OPPOSITES for side in pair]
_ANY_SIDE = re.compile("|".join(side.pattern for side in _SIDES))
_FIRST_SIDES = sum(1 << at for at in range(0, len(_SIDES), 2))


def sides_of(norm: str) -> int:
    """A bit mask of the opposites in a text. Each pair, such as left and right, has two bits."""
    sides = 0
    # A last `с` is a letter, as in `гепатит с`.
    for word in norm.removesuffix(" с").split():
        sides |= _of_word(word[:64])
    # A text that has both words of a pair gets neither bit.
    both = sides & (sides >> 1) & _FIRST_SIDES
    return sides & ~(both | both << 1)


def opposite_sides(sides: Ints) -> Ints:
    return (sides & _FIRST_SIDES) << 1 | (sides >> 1) & _FIRST_SIDES


@lru_cache(maxsize=200_000)
def _of_word(word: str) -> int:
    if not _ANY_SIDE.match(word):
        return 0
    return sum(1 << at for at, side in enumerate(_SIDES) if side.match(word))
