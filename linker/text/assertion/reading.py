"""A text's sections and cues, worked out once, and what they say of each mention."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from linker.text.assertion import drugs
from linker.text.assertion.cues import FLAGS, Cues, PhraseMatch, tokens_of
from linker.text.assertion.forms import with_forms_read
from linker.text.assertion.scopes import Scopes
from linker.text.assertion.sections import Parsed, Section, sections_of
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
    drug_status: str | None = None
    dosing: str | None = None
    cues: str | None = None


class _Place(NamedTuple):
    """A mention's sentence, and its tokens there."""

    sentence: int
    first: int
    end: int


class Reading:
    def __init__(self, text: str, text_sentences: Sequence[Sentence], cues: Cues) -> None:
        self._cues, self._text = cues, text
        text = with_forms_read(text)
        self._starts = [sentence.start for sentence in text_sentences]
        self._parsed = [_parsed(text, sentence, cues) for sentence in text_sentences]
        flagged = {name for name, flags in cues.section_flags.items() if flags}
        self.sections = sections_of(text, self._parsed, flagged)
        self._section_starts = [section.start for section in self.sections]
        self._scopes: dict[int, Scopes] = {}
        self._drug_scopes: dict[int, tuple[Scopes, set[int]]] = {}

    def of(self, start: int, end: int, group: str | None = None) -> Assertion:
        """The flags and the section of the mention with these offsets, and a drug's status."""
        section, sentence = self._section_at(start), bisect_right(self._starts, start) - 1
        if sentence < 0:
            return Assertion(False, False, False, False, False, True, section.name)
        starts = self._parsed[sentence].starts
        place = _Place(sentence, max(bisect_right(starts, start) - 1, 0), bisect_left(starts, end))
        said, status, dosing = self._flags(place, section, group), None, None
        if group == "CHEM":
            limits = self._parsed[sentence].sentence[:2]
            dosing = drugs.dosing_of(self._text, start, end, limits)
            status = self._drug_status(place, section, end, said, bool(dosing))
        negated, uncertain, hypothetical, historical, other = (flag in said for flag in FLAGS)
        present = not (negated or uncertain or hypothetical or other or status in drugs.NOT_PRESENT)
        cues = "; ".join(f"{flag}: {words}" for flag, words in said.items()) or None
        flags = negated, uncertain, hypothetical, historical, other, present
        return Assertion(
            *flags, section.name, status, dosing if status != "measured" else None, cues
        )

    def _flags(self, place: _Place, section: Section, group: str | None) -> dict[str, str]:
        """Each flag that holds, with the words that set it."""
        sentence, first, end = place
        scopes = self._scopes_of(sentence)
        usual = dict.fromkeys(self._cues.section_flags.get(section.name or "", ()), section.heading)
        usual |= self._of_lists.get(sentence, {})
        said = {flag: words for flag, words in usual.items() if not scopes.is_ended(flag, first)}
        for flag, cue in scopes.flags(first, end, is_site=group == "ANATOMY").items():
            said[flag] = self._words_of(sentence, cue)
        tested = said.pop("tested", None)
        is_open = group not in ("ANATOMY", "CHEM") and "negated" not in said
        if tested and is_open and not scopes.is_confirmed(first, end):
            said["hypothetical"] = tested
        if "negated" in said:
            said.pop("uncertain", None)  # `nothing suspicious for cancer`
        return {flag: said[flag] for flag in FLAGS if flag in said}

    def _drug_status(
        self, place: _Place, section: Section, end: int, said: dict[str, str], has_dosing: bool
    ) -> str:
        """It also amends the flags that are `said`: only a stopped drug is historical."""
        status, words = self._stated_status(place, section, end, has_dosing)
        if (
            status in ("current", "stopped")
            and "negated" in said
            and said["negated"] in (words or "")
        ):
            del said["negated"]  # The denial is a part of the cue, as in `no longer takes`.
        condition = drugs.condition_at(self._text, self._starts[place.sentence])
        if condition and status == "taken":
            status, words = "considered", condition
        if status in (None, "current", "taken"):
            unless = [
                ("negated", "withheld"),
                ("uncertain", "considered"),
                ("hypothetical", "considered"),
            ]
            unless += [("historical", "stopped")] * (status != "current")
            implied = next((other for flag, other in unless if flag in said), None)
            status, words = (implied, None) if implied else ("taken", words)
        if status != "stopped":
            said.pop("historical", None)
        elif words:
            said["historical"] = words
        if words and status != "stopped":
            said[status] = words
        return status

    def _stated_status(
        self, place: _Place, section: Section, end: int, has_dosing: bool
    ) -> tuple[str | None, str | None]:
        """By a value, a cue, the line that opens its list, what it is, or its section."""
        sentence, first, last = place
        if value := drugs.concentration_after(self._text, end):
            return "measured", value
        scopes, analytes = self._drug_scopes_of(sentence)
        cue = drugs.deciding_cue(scopes.reaching(first, last), scopes.tokens, first)
        is_analyte = first in analytes and not has_dosing and last - first < 3
        if cue and not (is_analyte and cue.role.subject != "allergy" and first - cue.end > 1):
            return cue.role.subject, self._words_of(sentence, cue)
        if is_analyte:
            return "measured", None
        if (opener := self._openers.get(sentence)) is not None:
            scopes, size = self._drug_scopes_of(opener)[0], len(self._parsed[opener].tokens)
            if cue := drugs.deciding_cue(scopes.reaching(size, size), scopes.tokens, size):
                return cue.role.subject, self._words_of(opener, cue)
        if section.name in drugs.OF_SECTIONS and not (has_dosing and section.name == "tests"):
            return drugs.OF_SECTIONS[section.name], section.heading
        return None, None

    def _words_of(self, index: int, cue: PhraseMatch) -> str:
        sentence, _, starts, _ = self._parsed[index]
        end = starts[cue.end] if cue.end < len(starts) else sentence.end
        return " ".join(self._text[starts[cue.first] : end].split()).strip(" ,:;") or ":"

    def _drug_scopes_of(self, index: int) -> tuple[Scopes, set[int]]:
        """Also gives the tokens that start the name of something that laboratories measure."""
        if index not in self._drug_scopes:
            _, tokens, _, phrases = self._parsed[index]
            own = list(self._cues.of_drugs.find(tokens))
            markers = [p for p in phrases if not p.role.subject and p.role.kind != "false"]
            scopes = Scopes(tokens, sorted([*own, *markers], key=lambda p: p.first), None)
            self._drug_scopes[index] = scopes, {p.first for p in own if p.role.kind == "itself"}
        return self._drug_scopes[index]

    def section_name_at(self, offset: int) -> str | None:
        return self._section_at(offset).name

    def _section_at(self, offset: int) -> Section:
        return self.sections[bisect_right(self._section_starts, offset) - 1]

    def _scopes_of(self, index: int) -> Scopes:
        if index not in self._scopes:
            sentence, tokens, _, phrases = self._parsed[index]
            self._scopes[index] = Scopes(tokens, phrases, self.section_name_at(sentence.end - 1))
        return self._scopes[index]

    @cached_property
    def _of_lists(self) -> dict[int, dict[str, str]]:
        """The flags that the items of a list take from a line such as `The patient denies:`."""
        of_openers = {}
        for opener in set(self._openers.values()):
            size = len(self._parsed[opener].tokens)
            cues = self._scopes_of(opener).flags(size, size)
            of_openers[opener] = {flag: self._words_of(opener, cue) for flag, cue in cues.items()}
        return {item: of_openers[opener] for item, opener in self._openers.items()}

    @cached_property
    def _openers(self) -> dict[int, int]:
        """For each item of a list, the sentence whose colon opens the list."""
        openers: dict[int, int] = {}
        opener, has_bullets = None, None
        for index, (sentence, tokens, _, _) in enumerate(self._parsed):
            if opener is not None:
                is_first, has_bullets = has_bullets is None, has_bullets or sentence.is_item
                is_plain = len(tokens) <= _LONGEST_PLAIN_ITEM and ":" not in tokens
                is_line = is_plain and not has_bullets and (is_first or sentence.breaks == 1)
                if sentence.is_item or is_line:
                    openers[index] = opener
                elif sentence.breaks:
                    opener = None
            if tokens[-1:] == [":"] and not (index in openers and self._has_flags(openers[index])):
                opener, has_bullets = index, None
        return openers

    def _has_flags(self, opener: int) -> bool:
        size = len(self._parsed[opener].tokens)
        return bool(self._scopes_of(opener).flags(size, size))


def flags_of_term(term: str, cues: Cues) -> set[str]:
    """What a cell says of its own subject: `no cough` denies it, but `gout, no fever` not."""
    for sentence in sentences(term)[:1] if cues.of_flags.may_be_in(term) else ():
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
        if opening := [at for at in words[:2] if at <= words[0] + 1]:
            return set.intersection(*(set(scopes.flags(at, at + 1)) for at in opening))
    return set()


def _parsed(text: str, sentence: Sentence, cues: Cues) -> Parsed:
    tokens, starts = tokens_of(text, sentence.start, sentence.end)
    return Parsed(sentence, tokens, starts, list(cues.of_flags.find(tokens)))
