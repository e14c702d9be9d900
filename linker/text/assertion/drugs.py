"""What became of a drug, and the words that give its dosing."""

import re
from collections.abc import Sequence

from linker.text.assertion.cues import PhraseMatch
from linker.text.dosing import dosing_after, dosing_before
from linker.text.stored.function_words import FUNCTION_WORDS

NOT_PRESENT = ("considered", "withheld", "allergy", "measured")
OF_SECTIONS = {"allergies": "allergy", "tests": "measured"}
_TAKING = ("current", "taken")
_CONCENTRATION = re.compile(
    r"[ :=—–(<>-]{0,4}(?:(?:of|was|is|до) )?[0-9][0-9.,]{0,8} ?"
    r"(?:(?:[mµμnp]?mol|meq|[munpµμ]?g|mcg|[mµμu]?i?u)/d?l|[npµμu]g/ml|[µμum]i?u/ml"
    r"|(?:(?:м|мк|н|п)?моль|(?:м|мк|н)?г|(?:м|мк)?(?:ед|ме|е))/д?л|(?:нг|пг|мкг|м[к]?ме|мкед)/мл)(?!\w)",
    re.IGNORECASE,
)
_CONDITION = re.compile(
    r"(?:(?:if|in case|если|в случае)\b|при (?:неэфф|недост|сохран|отсутств|ухудш|неперенос)\w+)"
    r"(?! (?:needed|necessary|required|необходимости))",
    re.IGNORECASE,
)


def condition_at(text: str, start: int) -> str | None:
    """The words that open a sentence such as `If the pain lasts, add codeine`."""
    opening = _CONDITION.match(text, start)
    return opening[0] if opening else None


def deciding_cue(
    cues: Sequence[PhraseMatch], tokens: Sequence[str], first: int
) -> PhraseMatch | None:
    """The nearest of the cues that reach a drug, unless it only completes another.

    So `refused to take` is a refusal, and `the prescribed warfarin was stopped` a stop.
    """
    if not cues or cues[0].role.subject not in _TAKING:
        return next(iter(cues), None)
    nearest = cues[0]
    for other in (cue for cue in cues if cue.role.subject not in _TAKING):
        if other.end <= nearest.first <= first:
            between = tokens[other.end : nearest.first]
            if len(between) < 3 and all(
                w in FUNCTION_WORDS - {"and", "и", "а", "но"} for w in between
            ):
                return other
        elif other.first > first and other.role.kind != "around":
            between = tokens[first : other.first]
            if {"and", "и", ",", "а"}.isdisjoint(between) or between[-2:-1] == [","]:
                return other
    return nearest


def concentration_after(text: str, end: int) -> str | None:
    """A laboratory's value, such as `180 pg/mL`. A drug's strength has other units."""
    value = _CONCENTRATION.match(text, end)
    return value[0].strip(" :=—–(-") if value else None


def dosing_of(text: str, start: int, end: int, limits: tuple[int, int]) -> str | None:
    """The dose, form, route and schedule that touch the mention, within its sentence."""
    parts = dosing_before(text, limits[0], start), dosing_after(text, end, limits[1])
    return " ".join(" ".join(parts).split()) or None
