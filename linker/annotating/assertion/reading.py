"""A text's sections and cues, worked out once, and what they say of each mention."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from linker.annotating.assertion.cues import FLAGS, Cues, tokens_of
from linker.annotating.assertion.scopes import Scopes
from linker.annotating.assertion.sections import Parsed, sections_of
from linker.text.sentences import Sentence, sentences
from linker.text.stored.function_words import FUNCTION_WORDS

_LONGEST_PLAIN_ITEM = 6
"""The most tokens that a line without a bullet may have and still be an item of a list."""


class Assertion(NamedTuple):
    """The fields of a `Result` that come from its context."""

    negated: bool
    uncertain: bool
    hypothetical: bool
    historical: bool
    other_person: bool
    present: bool
    section: str | None


class Reading:
    def __init__(self, text: str, text_sentences: Sequence[Sentence], cues: Cues) -> None:
        self._cues = cues
        self._starts = [sentence.start for sentence in text_sentences]
        self._parsed = [_parsed(text, sentence, cues) for sentence in text_sentences]
        flagged = {name for name, flags in cues.section_flags.items() if flags}
        self.sections = sections_of(text, self._parsed, flagged)
        self._section_starts = [section.start for section in self.sections]
        self._scopes: dict[int, Scopes] = {}

    def of(self, start: int, end: int, group: str | None = None) -> Assertion:
        """The flags and the section of the mention with these offsets."""
        section, flags = self._section_at(start), set[str]()
        if (sentence := bisect_right(self._starts, start) - 1) >= 0:
            scopes, starts = self._scopes_of(sentence), self._parsed[sentence].starts
            first = max(bisect_right(starts, start) - 1, 0)
            usual = (
                *self._cues.section_flags.get(section or "", ()),
                *self._of_lists.get(sentence, ()),
            )
            flags = scopes.flags(first, bisect_left(starts, end), is_site=group == "ANATOMY")
            flags.update(flag for flag in usual if not scopes.is_ended(flag, first))
        if "negated" in flags:
            flags.discard("uncertain")  # `nothing suspicious for cancer`
        negated, uncertain, hypothetical, historical, other = (flag in flags for flag in FLAGS)
        present = flags <= {"historical"}
        return Assertion(negated, uncertain, hypothetical, historical, other, present, section)

    def _section_at(self, offset: int) -> str | None:
        return self.sections[bisect_right(self._section_starts, offset) - 1].name

    def _scopes_of(self, index: int) -> Scopes:
        if index not in self._scopes:
            sentence, tokens, _, phrases = self._parsed[index]
            self._scopes[index] = Scopes(tokens, phrases, self._section_at(sentence.end - 1))
        return self._scopes[index]

    @cached_property
    def _of_lists(self) -> dict[int, set[str]]:
        """The flags that the items of a list take from a line such as `The patient denies:`."""
        inherited, flags, has_bullets = {}, set[str](), None
        for index, (sentence, tokens, _, _) in enumerate(self._parsed):
            if flags:
                is_first, has_bullets = has_bullets is None, has_bullets or sentence.is_item
                is_plain = len(tokens) <= _LONGEST_PLAIN_ITEM and ":" not in tokens
                is_line = is_plain and not has_bullets and (is_first or sentence.breaks == 1)
                if sentence.is_item or is_line:
                    inherited[index] = flags
                elif sentence.breaks:
                    flags = set()
            if tokens[-1:] == [":"] and index not in inherited:
                flags, has_bullets = self._scopes_of(index).flags(len(tokens), len(tokens)), None
        return inherited


def denies_its_finding(term: str, cues: Cues) -> bool:
    """Whether a cell is like `no cough` or `кашля нет`, and unlike `migraine without aura`."""
    for sentence in sentences(term)[:1]:
        _, tokens, _, phrases = _parsed(term, sentence, cues)
        scopes = Scopes(tokens, phrases, None)
        in_cues = {at for cue in scopes.cues for at in range(cue.first, cue.end)}
        words = [
            at
            for at, token in enumerate(tokens if scopes.cues else ())
            if token.isalpha()
            and not (at in in_cues or token in FUNCTION_WORDS or scopes.is_subject(at))
        ]
        # In `non-productive cough` only the first word is denied.
        opening = [at for at in words[:2] if at <= words[0] + 1]
        return bool(opening) and all("negated" in scopes.flags(at, at + 1) for at in opening)
    return False


def _parsed(text: str, sentence: Sentence, cues: Cues) -> Parsed:
    tokens, starts = tokens_of(text, sentence.start, sentence.end)
    return Parsed(sentence, tokens, starts, list(cues.find(tokens)))
