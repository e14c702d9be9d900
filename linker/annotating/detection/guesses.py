"""Mentions that are no name: a finding with its site, and a drug that the index lacks."""

import re
from collections.abc import Iterator, Sequence

from linker.annotating.detection.words import SplitText
from linker.linking.documents import Span
from linker.text.content import content_words
from linker.text.dosing import DOSE, dosing_after
from linker.text.frequency import frequency_of
from linker.text.stored.russian import analyse, grammar

_FINDING = re.compile(
    r"pain|ache|swelling|edema|enlargement|weakness|numbness|tenderness|stiffness|fracture|injury|mass"
    r"|lesions?|cysts?|ulcers?|bleeding|inflammation|infection|stenosis|dilation|dilatation|thickening"
    r"|hypertrophy|atrophy|insufficiency|failure|deformity|spasms?|cramps?|redness|itching|rash|tumou?r"
    r"|бол(?:ь|и|ей|ью|ям|ями|ях)|(?:болезненност|слабост|тяжест|заложенност|сухост|отечност|бледност"
    r"|скованност|недостаточност)[ьию]{1,2}|отек\w{0,3}|шум\w{0,2}|зуд\w{0,2}|спазм\w{0,3}|кист[аыуо]й?"
    r"|(?:увеличени|расширени|утолщени|уплотнени|сужени|искривлени|потемнени|онемени|покраснени|вздути"
    r"|воспалени|поражени|опущени|удвоени|нарушени|снижени|затруднени|жжени|образовани|кровотечени"
    r"|выделени|высыпани)[еяюийм]{1,3}|(?:деформаци|дилатаци|гипертрофи|гиперплази|гипоплази|атрофи"
    r"|гипереми|дисплази|дисфункци|дискинези|регургитаци|эрози|ишеми|аномали|патологи)[яиюей]{1,2}"
    r"|(?:перелом|ушиб|стеноз|пролапс|перегиб|полип|фиброз|склероз|кальциноз|дискомфорт|порок)\w{0,2}",
    re.IGNORECASE,
)
_CHANGED = re.compile(
    r"(?:увеличен|расширен|утолщен|деформирован|гиперемирован|гипертрофирован|искривлен|отечн|вздут"
    r"|болезнен|заложен|затруднен)н?[аоы]?|enlarged|swollen|tender|distended|dilated|inflamed",
    re.IGNORECASE,
)
_LINKS = {
    "в",
    "во",
    "на",
    "за",
    "области",
    "of",
    "in",
    "the",
    "his",
    "her",
    "left",
    "right",
    "both",
}
_ASIDES = {"is", "are", "was", "were", "умеренно", "несколько", "резко", "слегка", "незначительно"}
_LONGEST_GAP = 3
_TAKING = re.compile(
    "takes|taking|started|prescribed|принима(?:ет|л|ла)|получа(?:ет|л|ла)|назначен[аоы]?|таб|капс",
    re.IGNORECASE,
)
_SHORTEST_DRUG = 5


def findings_with_sites(words: SplitText, spans: Sequence[Span]) -> Iterator[Span]:
    """`потемнение в глазах`, `knee swelling`, `печень увеличена`. Linking says which to keep."""
    findings = [span for span in spans if span.group == "DISO"]
    covered = {at: span.end for span in findings for at in words.within(span)}
    for site in (span for span in spans if span.group == "ANATOMY"):
        inside = words.within(site)
        for first, last in _extents(words, inside[0], inside[-1]) if inside else ():
            if covered.get(first, 0) < words.ends[last]:
                start, end = words.starts[first], words.ends[last]
                yield Span(start, end, "DISO", words.phrase(first, last), "finding")


def with_adjectives(words: SplitText, spans: Sequence[Span]) -> Iterator[Span]:
    """`воротная вена`, `сухой кашель`: a Russian name with the adjective that narrows it."""
    named = {at for span in spans for at in words.within(span)}
    for span in (span for span in spans if span.group in ("DISO", "ANATOMY")):
        inside = words.within(span)
        if not inside or (before := inside[0] - 1) < 0 or before in named:
            continue
        word = words.written[before].lower()
        is_joined = not (words.breaks[inside[0]] or words.gaps[inside[0]].strip())
        if is_joined and not word.isascii() and _is_narrowing(word):
            phrase = words.phrase(before, inside[-1])
            yield Span(words.starts[before], span.end, span.group, phrase, "finding")


def _is_narrowing(word: str) -> bool:
    tags = grammar(word)
    return (
        "ADJF" in tags and "Apro" not in tags and not all(w.is_degree for w in content_words(word))
    )


def unknown_drugs(words: SplitText, spans: Sequence[Span]) -> Iterator[Span]:
    """A word that no dictionary has, with a dose after it or a verb of taking before it."""
    named = {at for span in spans for at in words.within(span)}
    for at, word in enumerate(words.written):
        if len(word) < _SHORTEST_DRUG or at in named or not word.isalpha():
            continue
        follows_verb = at > 0 and _TAKING.fullmatch(words.written[at - 1])
        has_number = (
            words.text[words.ends[at] : words.ends[at] + 4].strip(" ,(-")[:1] in "0123456789п"
        )
        if (follows_verb or has_number) and _is_unknown(word.lower()):
            dosing = dosing_after(words.text, words.ends[at], words.ends[at] + 60)
            is_dosed = DOSE.search(dosing) or dosing.startswith("по ")
            is_value = "%" in dosing[:8] and len(dosing) < 9
            if follows_verb or (is_dosed and not is_value and not re.search("/д?[лl]", dosing)):
                yield Span(words.starts[at], words.ends[at], "CHEM", word, "drug")


def _extents(words: SplitText, first: int, last: int) -> Iterator[tuple[int, int]]:
    for at in range(first - 1, max(first - 2 - _LONGEST_GAP, -1), -1):
        word = words.written[at].lower()
        if words.breaks[at + 1] or words.gaps[at + 1].strip():
            break
        if _FINDING.fullmatch(word) or (
            at == first - 1 and word.isascii() and _CHANGED.fullmatch(word)
        ):
            yield at, last
            break
        if word not in _LINKS and (word.isascii() or "ADJF" not in grammar(word)):
            break
    for at in range(last + 1, min(last + 3, len(words.written))):
        word = words.written[at].lower()
        if words.breaks[at] or words.gaps[at].strip():
            break
        if _CHANGED.fullmatch(word) or (
            at == last + 1 and word.isascii() and _FINDING.fullmatch(word)
        ):
            yield first, at
        if word not in _ASIDES:
            break


def _is_unknown(word: str) -> bool:
    if word.isascii():
        return not frequency_of(word) and not word.endswith(("ing", "ed", "ly", "tion", "ous", "s"))
    return not analyse(word).known
