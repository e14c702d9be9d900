"""The one test of whether a mention and a name, as they are written, mean the same."""

from collections.abc import Sequence

from linker.text.equivalence.order import same_in_any_order, same_lexeme
from linker.text.stored import english, russian
from linker.text.stored.lexemes import Kind, Lexeme, lexemes
from linker.text.stored.script import CYRILLIC

_MOST_JOINED = 3
_LONGEST_WITH_JOINS = 40


def same_meaning(mention: str, name: str) -> bool:
    if mention == name:
        return True
    ours, theirs = lexemes(mention), lexemes(name, is_name=True)
    if not (ours and theirs):
        return mention.lower().split() == name.lower().split()
    if same_in_any_order(ours, theirs):
        return True
    if max(len(ours), len(theirs)) > _LONGEST_WITH_JOINS:
        return False
    joined = _joined_like(ours, theirs), _joined_like(theirs, ours)
    return len(joined[0]) + len(joined[1]) < len(ours) + len(theirs) and same_in_any_order(*joined)


def _joined_like(split: Sequence[Lexeme], other: Sequence[Lexeme]) -> list[Lexeme]:
    """Runs of `split` that `other` writes as one word become that word: `pre-eclampsia`."""
    unmatched = [
        lexeme for lexeme in other if not any(same_lexeme(lexeme, piece) for piece in split)
    ]
    joined, at = [], 0
    while at < len(split):
        runs = (split[at : at + size] for size in range(2, _MOST_JOINED + 1))
        joins = ((run, word) for run in runs for word in unmatched if _spells(run, word))
        run, word = next(joins, (split[at : at + 1], split[at]))
        joined.append(word._replace(gap=run[0].gap))
        at += len(run)
    return joined


def _spells(run: Sequence[Lexeme], word: Lexeme) -> bool:
    whole = "".join(lexeme.text for lexeme in run)
    if (
        len(run) < 2
        or not whole.isalpha()
        or any(t.gap not in ("", "_", "-", " ") for t in run[1:])
    ):
        return False
    # `a typical` is not `atypical`, and `protein S` is not `proteins`.
    if run[1].gap == " " and run[0].text in ("a", "an", "in", "no", "не"):
        return run[0].text == "не" and whole == word.text
    if len(run[-1].text) == 1:
        return whole == word.text and (len(whole) <= 4 or run[-2].kind == Kind.LETTER)
    forms = russian.forms(whole, False) if CYRILLIC.match(whole) else english.forms(whole)
    return whole == word.text or any(form in word.forms for form in forms)
