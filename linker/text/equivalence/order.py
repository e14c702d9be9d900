"""Whether the same words in another order mean the same.

Moving a modifier or inverting a heading keeps the meaning: `Failure, Renal`, `цирроз пигментный`.
Swapping two words changes it: `rod-cone`, `LDL/HDL`, `temporal process of zygomatic bone`.
"""

from collections.abc import Sequence
from itertools import combinations, pairwise

from linker.text.stored.lexemes import UNITS, Kind, Lexeme, is_label

_LONGEST = 24
"""Longer texts must have the same order."""
_MARKS = (Kind.NUMBER, Kind.LETTER, Kind.SIGN)
_VALUES = (
    "high", "low", "increas", "decreas", "elevat", "reduc", "normal", "abnormal", "left", "right",
    "upper", "presen", "absen", "высок", "низк", "повыш", "пониж", "сниж", "норм", "лев", "прав",
    "верхн", "нижн",
)  # fmt: skip

Lexemes = Sequence[Lexeme]


def same_lexeme(a: Lexeme, b: Lexeme) -> bool:
    if len(a.text) == len(b.text) == 1 and not (a.text.isascii() or b.text.isascii()):
        return a.text == b.text  # both `б` and `в` may be written `b`, but not as each other
    return any(form in b.forms for form in a.forms)


def same_in_any_order(a: Lexemes, b: Lexemes) -> bool:
    if len(a) == len(b) and all(map(same_lexeme, a, b)):
        return True
    if max(len(a), len(b)) > _LONGEST:
        return False
    if _count_of(a) != _count_of(b):
        a, b = sorted((a, b), key=_count_of)
        return _same_without_of(_uninverted(b), _uninverted(a))
    # Where both have commas, they may be lists, whose items must not be turned round.
    one_is_inverted = _has_comma(a) != _has_comma(b)
    return _order_is_harmless(a, b) or (
        one_is_inverted and _order_is_harmless(_uninverted(a), _uninverted(b))
    )


def _has_comma(lexemes: Lexemes) -> bool:
    return any(", " in lexeme.gap for lexeme in lexemes)


def _count_of(lexemes: Lexemes) -> int:
    return sum(lexeme.text == "of" for lexeme in lexemes)


def _uninverted(lexemes: Lexemes) -> list[Lexeme]:
    """`Leukemia, Myeloid, Acute` as `Acute Myeloid Leukemia`."""
    parts: list[list[Lexeme]] = [[]]
    for lexeme in lexemes:
        if ", " in lexeme.gap:
            parts.append([])
        parts[-1].append(lexeme._replace(gap=" ") if not parts[-1] else lexeme)
    return [lexeme for part in reversed(parts) for lexeme in part]


def _same_without_of(with_of: Lexemes, other: Lexemes) -> bool:
    """`cancer of liver` is `liver cancer`, but `absence of epilepsy` is not `absence epilepsy`."""
    plain = [lexeme for lexeme in with_of if lexeme.text != "of"]
    other = [lexeme for lexeme in other if lexeme.text != "of"]
    if not (places := _places(plain, other)) or "of" in (with_of[0].text, with_of[-1].text):
        return False
    first = next(at for at, lexeme in enumerate(with_of) if lexeme.text == "of")
    cuts = [at for at, lexeme in enumerate(plain) if lexeme.kind == Kind.RELATION]
    start = max((at + 1 for at in cuts if at < first), default=0)
    end = min((at for at in cuts if at >= first), default=len(plain))
    turned = [*plain[:start], *plain[first:end], *plain[start:first], *plain[end:]]
    return (
        first < len(plain)
        and places[first - 1] > places[first]
        and _order_is_harmless(turned, other)
    )


def _places(a: Lexemes, b: Lexemes) -> list[int] | None:
    """Where each of `a` is in `b`, if they hold the same lexemes."""
    free, places = list(range(len(b))), []
    for lexeme in a:
        place = next((at for at in free if same_lexeme(lexeme, b[at])), None)
        if place is None:
            return None
        free.remove(place)
        places.append(place)
    return None if free else places


def _order_is_harmless(a: Lexemes, b: Lexemes) -> bool:
    if not (places := _places(a, b)):
        return False
    if places == sorted(places):
        return True
    back = sorted(range(len(a)), key=places.__getitem__)
    return (
        _values_keep_their_words(a, b, places)
        and _relations_and_compounds_hold(a, places)
        and _relations_and_compounds_hold(b, back)
        and not _words_change_places(a, places)
    )


def _relations_and_compounds_hold(lexemes: Lexemes, places: Sequence[int]) -> bool:
    """Nothing crosses a preposition, and words joined by a hyphen or a slash keep their order."""
    for at, lexeme in enumerate(lexemes):
        if lexeme.kind == Kind.RELATION and (places[at] != at or max(places[:at], default=-1) > at):
            return False
        joined = at and ("/" in lexeme.gap or lexeme.gap in ("-", ":"))
        marked = lexeme.kind in _MARKS or lexemes[at - 1].kind in _MARKS
        if joined and places[at] < places[at - 1] and ("/" in lexeme.gap or not marked):
            return False
    return True


def _values_keep_their_words(a: Lexemes, b: Lexemes, places: Sequence[int]) -> bool:
    if sum(lexeme.kind != Kind.NOUN and lexeme.text.startswith(_VALUES) for lexeme in a) > 1:
        return False
    marks = [at for at, lexeme in enumerate(a) if lexeme.kind in _MARKS]
    owners = {at: _owner(a, at) for at in marks}
    for at, owner in owners.items():
        if (None if owner is None else places[owner]) != _owner(b, places[at]):
            return False
    # Without a label such as `type`, numbers and letters keep their order: 1,2- is not 2,1-.
    bare = [places[at] for at, owner in owners.items() if owner is None or not is_label(a[owner])]
    return bare == sorted(bare)


def _owner(lexemes: Lexemes, at: int) -> int | None:
    """The lexeme that a number, letter or sign belongs to: its label, its unit or the last word."""
    near = [n for n in (at - 1, at + 1) if 0 <= n < len(lexemes)]
    if at and (not lexemes[at].gap or is_label(lexemes[at - 1])):
        return at - 1
    # A label follows its number in Russian, and after an English ordinal: `second degree`.
    if at + 1 in near and is_label(label := lexemes[at + 1]) and label.gap == " ":
        ordinal = label.text.startswith(("degree", "nerve")) or lexemes[at].text.isalpha()
        if ordinal or not label.text.isascii():
            return at + 1
    numbers = sum(lexeme.kind == Kind.NUMBER for lexeme in lexemes)
    if numbers == 1 and at + 1 in near and lexemes[at + 1].forms[0] in UNITS.values():
        return at + 1
    if at == 0 and lexemes[at].kind != Kind.LETTER and len(lexemes) > 2:
        return None
    hyphenated = at + 1 in near and lexemes[at + 1].gap == "-" and lexemes[at].gap not in ("", "-")
    if hyphenated and lexemes[at].kind == Kind.LETTER:
        return at + 1
    return near[0] if near else None


def _words_change_places(lexemes: Lexemes, places: Sequence[int]) -> bool:
    """Whether two words of one kind swap across a third, or adjacent nouns among three swap."""
    words = [at for at, lexeme in enumerate(lexemes) if lexeme.kind in (Kind.NOUN, Kind.ADJECTIVE)]
    for first, middle, last in combinations(words, 3):
        kinds = lexemes[first].kind, lexemes[middle].kind, lexemes[last].kind
        # A Russian noun's case shows its role, so a phrase and its head may go either way round.
        inflected = kinds[:2] == (Kind.NOUN, Kind.ADJECTIVE) and not lexemes[first].text.isascii()
        if places[first] > places[middle] > places[last] and kinds[0] == kinds[2] and not inflected:
            return True
    nouns = [at for at in words if lexemes[at].kind == Kind.NOUN and lexemes[at].text.isascii()]
    return len(nouns) > 2 and any(
        b == a + 1 and places[a] == places[b] + 1 for a, b in pairwise(nouns)
    )
