"""How far each cue of a sentence reaches."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import groupby

from linker.text.assertion import agreement
from linker.text.assertion.cues import PhraseMatch
from linker.text.stored.function_words import FUNCTION_WORDS

_REACH = 120
"""How many tokens after a cue it may apply to."""
_REACH_BACK = 24
_NEAR = 3
_REACH_OF_RESULT = 7
_CUES_TRIED = 12
_CLAUSE_FLAGS = ("negated", "uncertain", "hypothetical", "tested", "considered", "measured")
"""These end with their clause. The other flags hold for the rest of the sentence."""
_OF_LISTS_BEFORE = ("negated", "historical", "stopped", "withheld")
_OF_DRUGS = ("current", "taken")
"""The doses between the drugs of a prescription follow no rule of lists."""
_TIMES = ("дальнейшем", "последующем", "прошлом", "целом", "настоящем")
"""These look like adjectives, but complete the `в` before them."""
_CUE_KINDS = {"before", "after", "either", "around", "near", "next", "previous", "false"}
_SEPARATORS = (":", "—")
_ALTERNATIVES = {"or", "nor", "vs", "versus", "или", "либо", "ни"}
_CONJUNCTIONS = {"and", "и", *_ALTERNATIVES}

_Item = Sequence[int]
"""The positions of the tokens between two commas."""


class Scopes:
    """A sentence's cues. Of those that overlap, the first counts, and then the longest."""

    def __init__(
        self, tokens: Sequence[str], phrases: Sequence[PhraseMatch], section: str | None
    ) -> None:
        self.tokens = tokens
        self.cues: list[PhraseMatch] = []
        self._markers: dict[int, set[str]] = {}
        taken = 0
        for first, group in groupby(phrases, lambda phrase: phrase.first):
            here = [phrase for phrase in group if phrase.role.section in ("", section)]
            if first < taken:
                continue
            cues = [phrase for phrase in here if phrase.role.kind in _CUE_KINDS]
            self._markers[first] = {f.role.kind + f.role.subject for f in here if f not in cues}
            if cues:
                taken = max(phrase.end for phrase in cues)
                longest = [phrase for phrase in cues if phrase.end == taken]
                if not any(phrase.role.kind == "false" for phrase in longest):
                    self.cues += longest
        self.cues = list(map(self._directed, self.cues))
        self._firsts = [cue.first for cue in self.cues]

    def flags(self, first: int, end: int, is_site: bool = False) -> dict[str, PhraseMatch]:
        """The flags of the mention with these tokens, each with its nearest cue."""
        return {cue.role.subject: cue for cue in reversed(self.reaching(first, end, is_site))}

    def reaching(self, first: int, end: int, is_site: bool = False) -> list[PhraseMatch]:
        """The cues that speak of a mention, nearest first. One inside it is part of its name.

        A body site usually only locates what is denied, so it is flagged only if its cue
        applies to nothing else.
        """
        at, cues = bisect_left(self._firsts, first), []
        for cue in self.cues[max(at - _CUES_TRIED, 0) : at + _CUES_TRIED]:
            if cue.end <= first:
                reaches = self._reaches_on(cue, first)
            else:
                reaches = cue.first >= end and self._reaches_back(cue, first, end)
            if is_site and cue.role.subject in _CLAUSE_FLAGS:
                reaches = reaches and self._stands_alone(cue, first, end)
            if reaches and not (cue.role.subject == "negated" and self._is_setting(cue, first)):
                cues.append(cue)
        return sorted(cues, key=lambda cue: max(first - cue.end, cue.first - end))

    def is_confirmed(self, first: int, end: int) -> bool:
        """Whether a word such as `positive` stands near, and gives a test its result."""
        return self._has(range(max(first - _NEAR, 0), end + _REACH_OF_RESULT), "confirms")

    def is_ended(self, flag: str, first: int) -> bool:
        """Whether words such as `the patient` or `now` overrule what the section says."""
        return self._has(range(max(first - _REACH_BACK, 0), first), f"ends{flag}")

    def is_subject(self, at: int) -> bool:
        """Whether a word only names the patient, or says when."""
        return self._has([at], "endsother_person", "endshistorical")

    def _directed(self, cue: PhraseMatch) -> PhraseMatch:
        if cue.role.kind != "either":
            return cue
        following = self.tokens[cue.end] if cue.end < len(self.tokens) else "."
        closes = following in ".,;)!(" or self._has([cue.end], "closing")
        opens = not cue.first or self.tokens[cue.first - 1] in ",;"
        kind = "after" if closes and not opens else "before"
        return cue._replace(role=cue.role._replace(kind=kind))

    def _has(self, positions: Sequence[int], *markers: str) -> bool:
        return any(
            not self._markers[at].isdisjoint(markers) for at in positions if at in self._markers
        )

    def _words(self, positions: Sequence[int]) -> list[str]:
        return [self.tokens[at] for at in positions]

    def _reaches_on(self, cue: PhraseMatch, first: int) -> bool:
        kind, flag, _ = cue.role
        if kind in ("after", "previous") or first - cue.end > _REACH:
            return False
        between = self._outside_asides(cue.end, first)
        if between is None or self._has(between, "ends", f"ends{flag}"):
            return False
        if kind == "around" and self._words(between[:1]) == [","]:
            del between[0]
        words = self._words(between)
        if kind in ("next", "near"):
            words = [word for word in words if word != "-"]
            is_plain = all(word.isalnum() and word not in FUNCTION_WORDS for word in words)
            return is_plain and len(words) <= (_NEAR if kind == "near" else 0)
        if flag in _OF_DRUGS:
            return ";" not in words
        if colon := self._opening_colon(between):
            between, words = between[colon:], words[colon:]
        elif ";" in words:
            return False
        if flag in _CLAUSE_FLAGS and any(word in _SEPARATORS for word in words[1:]):
            return False
        lead, *others = self._items([*between, *self._rest_of_item(first)])
        before_mention = self._words([at for at in lead if at < first])
        if flag in _CLAUSE_FLAGS and agreement.has_second_predicate(before_mention):
            return False
        cases = agreement.cases_of_list(self.tokens[cue.first : cue.end], self._words(lead))
        return all(self._continues(item, flag, cases, bool(colon)) for item in others)

    def _opening_colon(self, between: Sequence[int]) -> int:
        """How many tokens it takes to open a list, as in `denies the following:`; or 0."""
        words = self._words(between[: _NEAR + 3])
        if ":" not in words or "," in words[: words.index(":")]:
            return 0
        count = words.index(":")
        return count + 1 if not count or self._has(between[:count], "lists") else 0

    def _continues(self, item: _Item, flag: str, cases: frozenset[str], is_list: bool) -> bool:
        """Whether what follows a comma is a further item of a list, and no new clause."""
        words = self._words(item)
        if not words or flag == "other_person":
            return True
        if not all(map(str.isascii, words)):
            needs_agreement = flag in _CLAUSE_FLAGS and not is_list
            fits = not needs_agreement or agreement.fits(words, cases)
            return fits and not agreement.has_predicate(words, adjectives=needs_agreement)
        if not _ALTERNATIVES.isdisjoint(self.tokens[item[0] : item[0] + _REACH_BACK]):
            return True
        if flag == "uncertain" and not is_list:
            return False
        return not self._has(item, "verbs", *["degrees"] * (flag == "negated"))

    def _reaches_back(self, cue: PhraseMatch, first: int, end: int) -> bool:
        kind, flag, _ = cue.role
        if kind not in ("after", "around", "previous") or cue.first - end > _REACH_BACK:
            return False
        last = cue.first
        # Brackets that hold little but the cue speak of what stands before them.
        if "(" in self.tokens[last - 1 : last] and ")" in self.tokens[cue.end : cue.end + 3]:
            last -= 1
        between = self._outside_asides(end, last)
        if between is None or self._has(between, "ends", f"ends{flag}"):
            return False
        words = self._words(between)
        if kind == "previous":
            return set(words) <= {"-"}
        if "(" in words or ";" in words or any(word in _SEPARATORS for word in words[:-1]):
            return False
        if "," not in words:
            has_own_verb = self._has(between, "verbs") or agreement.has_predicate(words, False)
            return flag not in _CLAUSE_FLAGS or not has_own_verb
        start = next((at + 1 for at in range(first, -1, -1) if self.tokens[at] in ",:;(—"), 0)
        # In `жалобы на кашель, боли отрицает` the cough already has a word that affirms it.
        is_affirmed = self._has(range(max(start - _REACH_BACK, 0), first), "affirms")
        if (
            flag == "negated"
            and is_affirmed
            and not self.tokens[cue.end - 1].startswith("предъявл")
        ):
            return False
        *earlier, nearest = self._items([*range(start, end), *between])
        cue_words = self.tokens[cue.first : cue.end]
        # A form's answer is of one field, but a laboratory's `отрицательно` closes a list of tests.
        is_answer = words[-1] in _SEPARATORS and not cue_words[-1].startswith("отрицательн")
        if flag not in _OF_LISTS_BEFORE or not nearest or is_answer:
            return False
        if all(map(str.isascii, cue_words)):
            is_list = not _CONJUNCTIONS.isdisjoint(self._words(nearest))
            return is_list and not any(self._has(item, "verbs", "degrees") for item in earlier)
        return agreement.share_a_predicate(
            map(self._words, earlier), self._words(nearest), cue_words
        )

    def _stands_alone(self, cue: PhraseMatch, first: int, end: int) -> bool:
        others = [*self.tokens[cue.end : first], *self.tokens[end : cue.first]]
        if end <= cue.first:
            # In `отеков на голенях нет` the site opens no item of its own.
            earlier = reversed(self.tokens[max(first - _REACH_BACK, 0) : first])
            words = (word for word in earlier if word != "the" and not agreement.is_modifier(word))
            if (before := next(words, "")).isalpha() and before not in _CONJUNCTIONS:
                return False
        return all(
            not word.isalpha() or agreement.is_modifier(word) or word in FUNCTION_WORDS
            for word in others
        )

    def _is_setting(self, cue: PhraseMatch, first: int) -> bool:
        """In `при кашле боли нет` the cough is the setting of what is denied."""
        at = first - 1
        if at > 0 and self.tokens[at] in _TIMES:
            return False
        while at > 0 and first - at <= _NEAR and agreement.is_modifier(self.tokens[at]):
            at -= 1
        positions = [position for position in (at, at - 1) if not cue.first <= position < cue.end]
        return self._has(positions[:1], "settings") or (
            self._has(positions[1:], "settings") and self.tokens[at] in ("поводу", "фоне", "время")
        )

    def _outside_asides(self, start: int, end: int) -> list[int] | None:
        """The positions in a range, without whole brackets. None if an earlier bracket closes."""
        positions, opened = list[int](), list[int]()
        for at in range(start, end):
            if self.tokens[at] == ")":
                if not opened:
                    return None
                del positions[opened.pop() :]
                continue
            if self.tokens[at] == "(":
                opened.append(len(positions))
            positions.append(at)
        return positions

    def _rest_of_item(self, first: int) -> Iterator[int]:
        for at in range(first, min(first + _REACH_BACK, len(self.tokens))):
            if self.tokens[at] in ",;()" or (at > first and self._has([at], "ends")):
                return
            yield at

    def _items(self, positions: Sequence[int]) -> list[list[int]]:
        items: list[list[int]] = [[]]
        for at in positions:
            is_decimal = at > 0 and "".join(self.tokens[at - 1 : at + 2 : 2]).isdigit()
            if self.tokens[at] in ",;" and not is_decimal:
                items.append([])
            else:
                items[-1].append(at)
        return items
