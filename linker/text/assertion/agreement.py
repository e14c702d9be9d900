"""What Russian grammar tells of a list. Its items share a case, and have no predicate of their own.

So `нет` denies both things in `кашля, хрипов нет`, and only the second in `кашель, хрипов нет`.
"""

import re
from collections.abc import Iterable, Sequence

from linker.text.stored.russian import grammar, possible_grammar

_ANY_CASE = frozenset({"nomn", "gent", "datv", "accs", "ablt", "loct"})
_GENITIVE = frozenset({"gent"})
_DIRECT_CASES = frozenset({"nomn", "accs"})
_NOMINATIVE_ENDING = re.compile("...(?:ит|оз|ин|ол)$|..изм$|(?:[^нтв]|пен|пат)ия$")
_PREDICATES = {"VERB", "INFN", "PRTS", "ADJS", "PRED"}
_TAKE_THE_GENITIVE = ("без", "нет", "отсутствие", "отсутствии", "отсутствия", "отмечает", "отмечал")
_IMPERSONAL = ("но", "ло", "лось", "явлено", "отмечала")
_ABOUT = ("за", "на")
"""In `данных за` and `жалоб на`, the list starts after the preposition."""


def is_modifier(word: str) -> bool:
    return not word.isascii() and not grammar(word).isdisjoint({"ADJF", "PRTF"})


def has_predicate(words: Sequence[str], adjectives: bool) -> bool:
    """With `adjectives`, one that follows its noun counts: `живот мягкий`."""
    words = [word for word in words if word.isalpha() and not word.isascii()]
    if any(map(_is_predicate, words)):
        return True
    is_described = (
        words[1:] and is_modifier(words[-1]) and "NOUN" not in possible_grammar(words[-1])
    )
    return bool(adjectives and is_described and "nomn" in _cases(words[-1]))


def has_second_predicate(words: Sequence[str]) -> bool:
    """Whether a predicate follows a noun, as in `для профилактики рахита назначен`."""
    nouns = (at for at, word in enumerate(words) if not word.isascii() and "NOUN" in grammar(word))
    return has_predicate(words[next(nouns, len(words)) + 1 :], adjectives=False)


def cases_of_list(cue: Sequence[str], nearest: Sequence[str]) -> frozenset[str]:
    """The cases that a list may be in, from its cue and from the item beside that."""
    if cue[-1].isascii():
        return _ANY_CASE
    cases = _cases(_head(nearest))
    is_genitive = cue[-1] in _TAKE_THE_GENITIVE or cue[-1].endswith(_IMPERSONAL)
    return (
        cases & _GENITIVE if is_genitive and "gent" in cases and not _is_about(nearest) else cases
    )


def fits(item: Sequence[str], cases: frozenset[str]) -> bool:
    head = _head(item)
    return "PREP" not in grammar(head) and not cases.isdisjoint(_cases(head))


def share_a_predicate(
    earlier: Iterable[Sequence[str]], nearest: Sequence[str], cue: Sequence[str]
) -> bool:
    """Whether a cue that follows a list speaks of its `earlier` items too."""
    tags = grammar(cue[-1])
    has_one_subject = (
        "sing" in tags and "neut" not in tags and not tags.isdisjoint({"PRTS", "intr"})
    )
    if has_one_subject and not cue[-1].startswith(("боле", "страда", "жал")):
        return False
    if has_predicate(nearest, adjectives=False) or "PREP" in grammar(_head(nearest)):
        return False
    cases = cases_of_list(cue, nearest)
    return all(
        fits(item, cases)
        and not (cases == _GENITIVE and _is_about(item))
        and not has_predicate(item, adjectives=True)
        for item in earlier
    )


def _is_predicate(word: str) -> bool:
    return not grammar(word).isdisjoint(_PREDICATES) and (
        bool(tags := possible_grammar(word)) and "NOUN" not in tags
    )


def _is_about(item: Sequence[str]) -> bool:
    return len(item) > 2 and item[1] in _ABOUT and item[0].startswith(("данн", "жалоб", "указан"))


def _head(item: Sequence[str]) -> str:
    """The first word that shows the item's case."""
    words = (word for word in item[2 * _is_about(item) :] if word.isalpha())
    passed_over = {"CONJ", "PRCL", "ADVB"}
    return next(
        (word for word in words if word.isascii() or grammar(word).isdisjoint(passed_over)), ""
    )


def _cases(word: str) -> frozenset[str]:
    """A word's possible cases: any for an acronym, or for an unknown word with no telling end."""
    if word.isascii():
        return _ANY_CASE
    is_direct = _NOMINATIVE_ENDING.search(word)
    return possible_grammar(word) & _ANY_CASE or (_DIRECT_CASES if is_direct else _ANY_CASE)
