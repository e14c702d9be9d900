"""Whether the same terms in another order mean the same.

Moving a modifier or inverting a heading does no harm: `Failure, Renal`, `цирроз пигментный`. Two
words that change places do: `rod-cone`, `LDL/HDL`, `temporal process of zygomatic bone`.
"""

from collections.abc import Sequence
from itertools import combinations, pairwise

from linker.text.normalise.terms import UNITS, Kind, Term, is_label

_LONGEST = 24
"""Longer texts must have the same order."""
_MARKS = (Kind.NUMBER, Kind.LETTER, Kind.SIGN)
_VALUES = (
    "high", "low", "increas", "decreas", "elevat", "reduc", "normal", "abnormal", "left", "right",
    "upper", "presen", "absen", "высок", "низк", "повыш", "пониж", "сниж", "норм", "лев", "прав",
    "верхн", "нижн",
)  # fmt: skip

Terms = Sequence[Term]


def same_term(a: Term, b: Term) -> bool:
    if len(a.text) == len(b.text) == 1 and not (a.text.isascii() or b.text.isascii()):
        return a.text == b.text  # both `б` and `в` may be written `b`, but not as each other
    return any(form in b.forms for form in a.forms)


def same_in_any_order(a: Terms, b: Terms) -> bool:
    if len(a) == len(b) and all(map(same_term, a, b)):
        return True
    if max(len(a), len(b)) > _LONGEST:
        return False
    if _count_of(a) != _count_of(b):
        a, b = sorted((a, b), key=_count_of)
        return _same_without_of(_uninverted(b), _uninverted(a))
    # Where both have commas, they may be lists, whose items must not be turned round.
    one_is_inverted = _has_comma(a) != _has_comma(b)
    return _harmless(a, b) or (one_is_inverted and _harmless(_uninverted(a), _uninverted(b)))


def _has_comma(terms: Terms) -> bool:
    return any(", " in term.gap for term in terms)


def _count_of(terms: Terms) -> int:
    return sum(term.text == "of" for term in terms)


def _uninverted(terms: Terms) -> list[Term]:
    """`Leukemia, Myeloid, Acute` as `Acute Myeloid Leukemia`."""
    parts: list[list[Term]] = [[]]
    for term in terms:
        parts += [[]] * (", " in term.gap)
        parts[-1].append(term._replace(gap=" ") if not parts[-1] else term)
    return [term for part in reversed(parts) for term in part]


def _same_without_of(with_of: Terms, other: Terms) -> bool:
    """`cancer of liver` is `liver cancer`, but `absence of epilepsy` is not `absence epilepsy`."""
    plain = [term for term in with_of if term.text != "of"]
    other = [term for term in other if term.text != "of"]
    if not (places := _places(plain, other)) or "of" in (with_of[0].text, with_of[-1].text):
        return False
    first = next(at for at, term in enumerate(with_of) if term.text == "of")
    cuts = [at for at, term in enumerate(plain) if term.kind == Kind.RELATION]
    start = max((at + 1 for at in cuts if at < first), default=0)
    end = min((at for at in cuts if at >= first), default=len(plain))
    turned = [*plain[:start], *plain[first:end], *plain[start:first], *plain[end:]]
    return first < len(plain) and places[first - 1] > places[first] and _harmless(turned, other)


def _places(a: Terms, b: Terms) -> list[int] | None:
    """Where each of `a` is in `b`, if they hold the same terms."""
    free, places = list(range(len(b))), []
    for term in a:
        place = next((at for at in free if same_term(term, b[at])), None)
        if place is None:
            return None
        free.remove(place)
        places.append(place)
    return None if free else places


def _harmless(a: Terms, b: Terms) -> bool:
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


def _relations_and_compounds_hold(terms: Terms, places: Sequence[int]) -> bool:
    """Nothing crosses a preposition, and words joined by a hyphen or a slash keep their order."""
    for at, term in enumerate(terms):
        if term.kind == Kind.RELATION and (places[at] != at or max(places[:at], default=-1) > at):
            return False
        joined = at and ("/" in term.gap or term.gap in ("-", ":"))
        marked = term.kind in _MARKS or terms[at - 1].kind in _MARKS
        if joined and places[at] < places[at - 1] and ("/" in term.gap or not marked):
            return False
    return True


def _values_keep_their_words(a: Terms, b: Terms, places: Sequence[int]) -> bool:
    if sum(term.kind != Kind.NOUN and term.text.startswith(_VALUES) for term in a) > 1:
        return False
    marks = [at for at, term in enumerate(a) if term.kind in _MARKS]
    owners = {at: _owner(a, at) for at in marks}
    for at, owner in owners.items():
        if (None if owner is None else places[owner]) != _owner(b, places[at]):
            return False
    # Where no label tells them apart, numbers and letters keep their order: 1,2- is not 2,1-.
    bare = [places[at] for at, owner in owners.items() if owner is None or not is_label(a[owner])]
    return bare == sorted(bare)


def _owner(terms: Terms, at: int) -> int | None:
    """The term that a number, letter or sign belongs to: its label, its unit or the last word."""
    near = [n for n in (at - 1, at + 1) if 0 <= n < len(terms)]
    if at and (not terms[at].gap or is_label(terms[at - 1])):
        return at - 1
    # A label follows its number in Russian, and after an English ordinal: `second degree`.
    if at + 1 in near and is_label(label := terms[at + 1]) and label.gap == " ":
        ordinal = label.text.startswith(("degree", "nerve")) or terms[at].text.isalpha()
        if ordinal or not label.text.isascii():
            return at + 1
    numbers = sum(term.kind == Kind.NUMBER for term in terms)
    if numbers == 1 and at + 1 in near and terms[at + 1].forms[0] in UNITS.values():
        return at + 1
    if at == 0 and terms[at].kind != Kind.LETTER and len(terms) > 2:
        return None
    hyphenated = at + 1 in near and terms[at + 1].gap == "-" and terms[at].gap not in ("", "-")
    return at + 1 if hyphenated and terms[at].kind == Kind.LETTER else near[0] if near else None


def _words_change_places(terms: Terms, places: Sequence[int]) -> bool:
    """Two words of one kind have gone around a third, or two nouns beside a third have swapped."""
    words = [at for at, term in enumerate(terms) if term.kind in (Kind.NOUN, Kind.ADJECTIVE)]
    for first, middle, last in combinations(words, 3):
        kinds = terms[first].kind, terms[middle].kind, terms[last].kind
        # A Russian noun's case shows its role, so a phrase and its head may go either way round.
        inflected = kinds[:2] == (Kind.NOUN, Kind.ADJECTIVE) and not terms[first].text.isascii()
        if places[first] > places[middle] > places[last] and kinds[0] == kinds[2] and not inflected:
            return True
    nouns = [at for at in words if terms[at].kind == Kind.NOUN and terms[at].text.isascii()]
    return len(nouns) > 2 and any(
        b == a + 1 and places[a] == places[b] + 1 for a, b in pairwise(nouns)
    )
