"""Why a result needs a person's review. The command, Python, Spark and the service all ask here."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from linker.index.release import Release
from linker.linking.policy.drugs import closer_products, is_only_spelt_alike
from linker.linking.policy.history import disagreements, hides_an_event
from linker.linking.policy.wording import Mismatch, Wording
from linker.terminology.hierarchy import has_subcodes
from linker.text.acronyms import is_plain_acronym
from linker.text.assertion.cues import Cues, built_in_cues
from linker.text.assertion.reading import Reading, flags_of_term
from linker.text.frequency import frequency_of
from linker.text.sentences import sentences
from linker.text.shortenings import with_acronyms_written_out, with_sides_written_out
from linker.types import Result

SEVERAL_EVENTS = "the cell names several things; --split gives each its own row"
REWRITTEN = "it was linked through a rewrite"
GROUPING = "the concept is a grouping term, which cannot be filed"
SUBCODES = "the category has subcodes, so it cannot be filed"
FLAG_REASONS = {
    "negated": "the text denies the finding (negated)",
    "uncertain": "the text doubts the finding (uncertain)",
    "hypothetical": "the text only foresees or prevents the finding (hypothetical)",
    "other_person": "the text speaks of another person (other_person)",
}
_MARK = re.compile(r"[?(:=☐—]|-$")
"""Matching overlooks these, but they can be cues: `nausea?`, `malaria (-)`."""
_JOINING_WORDS = {"and", "и", "а", "также", "+", "/"}
_SHOWN_WORDS = 4


def doubted(result: Result, reason: str | None) -> Result:
    """A high confidence falls to 0.75 at most, and keeps its order. A denial's is halved."""
    if reason is None or result.confidence is None:
        return result
    lowered = result.confidence / 2 if reason in FLAG_REASONS.values() else result.confidence
    return replace(
        result, confidence=round(min(lowered, 0.5 + lowered / 4), 4), review_reason=reason
    )


def reason_for_review(result: Result, least_confidence: float) -> str | None:
    """None if the result may be `auto`, as far as it does not depend on the sheet's columns."""
    in_context = (reason for flag, reason in FLAG_REASONS.items() if getattr(result, flag))
    if reason := next(in_context, result.review_reason):
        return reason
    if not result.candidates:
        return "no concept was found"
    if result.confidence is None:
        return "mode paper gives no confidence"
    if result.confidence < least_confidence:
        return f"the confidence is under {least_confidence:g}"
    return "a rule for abstaining applies" if result.abstained else None


class Policy:
    """Its caches are valid for one release."""

    def __init__(self, release: Release, cues: Cues | None) -> None:
        self._release = release
        self._own_cues = cues
        self._wording = Wording(release)

    def judged(self, results: Sequence[Result], long_texts: Sequence[str]) -> list[Result]:
        """`long_texts` has each mention with its abbreviations spelt out, or nothing."""
        parts = [part for result in results if _is_cut(result) for part in result.parts]
        spelt_out = [with_sides_written_out(with_acronyms_written_out(p.text)) for p in parts]
        reasons = self._reasons([*results, *parts], [*long_texts, *spelt_out])
        of_parts, judged = iter(reasons[len(results) :]), []
        for result, reason in zip(results, reasons, strict=False):
            if _is_cut(result):
                judged.append(
                    self._with_parts(result, [next(of_parts) for _ in result.parts], reason)
                )
            else:
                judged.append(doubted(result, reason))
        return judged

    def _reasons(self, results: Sequence[Result], long_texts: Sequence[str]) -> list[str | None]:
        guesses = [row for row, result in enumerate(results) if _is_guess(result)]
        texts = [long_texts[row] or results[row].text for row in guesses]
        cuis = [results[row].candidates[0].cui for row in guesses]
        mismatches = dict(zip(guesses, self._wording.mismatches(texts, cuis), strict=True))
        disputes = disagreements(self._release, results)
        return [
            self._reason(r, mismatches.get(row), disputes[row]) for row, r in enumerate(results)
        ]

    def _reason(self, result: Result, mismatch: Mismatch | None, dispute: str | None) -> str | None:
        """The first rule that fails. `mismatch` is None for a match. A person's decision passes."""
        if result.corrected or not result.candidates:
            return None
        about_words = self._of_guess(result, mismatch) if mismatch else self._of_match(result)
        about_cues = self._of_cues(result, bool(mismatch))
        return about_cues or about_words or self._of_code(result) or dispute

    def _of_cues(self, result: Result, is_guess: bool) -> str | None:
        """A name such as `no appetite` may deny or doubt as the cell does."""
        text, name = result.text, result.candidates[0].name
        if not is_guess and set(_MARK.findall(text)) <= set(name):
            return None
        if flags := flags_of_term(text, self._cues) | ({"uncertain"} if "?" in text else set()):
            flags -= flags_of_term(name, self._cues)
        return _of_flags(flags)

    def _of_guess(self, result: Result, mismatch: Mismatch) -> str | None:
        first = result.candidates[0]
        if first.type == "CHEM":
            if not is_only_spelt_alike(result):
                return None
            left = f": its names lack {_quoted(mismatch.left)}" if mismatch.left else ""
            return f"the drug is only spelt alike{left}"
        if mismatch.left:
            return f"the concept's names do not account for {_quoted(mismatch.left)}"
        if mismatch.added:
            return f"the concept's name says more than the text: {_quoted(mismatch.added)}"
        terms = self._release.terms
        if terms.has_values and any(t.values for t in terms.of_concepts([first.cui])[first.cui]):
            return "the concept takes a value, which only an exact name tells"
        return None

    def _of_match(self, result: Result) -> str | None:
        first, word = result.candidates[0], result.text.lower()
        is_acronym = is_plain_acronym(first.name) and not result.text.isupper()
        if (
            is_acronym
            and word not in map(str.lower, first.preferred.values())
            and frequency_of(word)
        ):
            return f"{result.text!r} is an everyday word, and only spelt like {first.name}"
        if first.type == "CHEM" and closer_products(result.text, first, result.candidates[1:]):
            return "the index has a product of this strength, though not of these very words"
        return SEVERAL_EVENTS if hides_an_event(self._release, result) else None

    def _of_code(self, result: Result) -> str | None:
        if self._release.terms.is_grouping(cui := result.candidates[0].cui):
            return GROUPING
        return SUBCODES if has_subcodes(self._release, cui) else None

    def _with_parts(self, result: Result, reasons: list[str | None], own: str | None) -> Result:
        """Each part is judged by itself, and by what the whole cell says of it."""
        reading, parts = Reading(result.text, sentences(result.text), self._cues), []
        for part, reason in zip(result.parts, reasons, strict=True):
            start = max(result.text.find(part.text), 0)
            assertion = reading.of(start, start + len(part.text))._asdict()
            flags = {flag for flag in FLAG_REASONS if assertion[flag]}
            parts.append(doubted(part, _of_flags(flags) or reason or _of_list(result)))
        is_plain_list = own not in FLAG_REASONS.values() and not _of_list(result)
        reason = SEVERAL_EVENTS if is_plain_list else own or SEVERAL_EVENTS
        return doubted(replace(result, parts=tuple(parts)), reason)

    @property
    def _cues(self) -> Cues:
        return self._own_cues or built_in_cues()


def _is_guess(result: Result) -> bool:
    return bool(result.candidates) and result.candidates[0].match == "search"


def _is_cut(result: Result) -> bool:
    """Whether its parts are pieces of its text, and not the concepts of one name or decision."""
    return (
        bool(result.parts) and not result.corrected and (_is_guess(result) or not result.candidates)
    )


def _of_list(result: Result) -> str | None:
    """The parts must be a plain list. `with` and `or` tie them, and a site belongs to a finding."""
    between = result.text
    for part in result.parts:
        between = between.replace(part.text, " ", 1)
    words = [
        word for word in re.findall(r"[^\W\d]+|\?", between.lower()) if word not in _JOINING_WORDS
    ]
    if words:
        return f"the parts do not account for {_quoted(words)}"
    groups = {part.candidates[0].type for part in result.parts if part.candidates}
    return (
        "the parts are of different kinds, so one may qualify another" if len(groups) > 1 else None
    )


def _of_flags(flags: set[str]) -> str | None:
    flags = flags | ({"hypothetical"} if "tested" in flags else set())
    return next((reason for flag, reason in FLAG_REASONS.items() if flag in flags), None)


def _quoted(words: Iterable[str]) -> str:
    return ", ".join(repr(word[:30]) for word in list(words)[:_SHOWN_WORDS])
