"""Mentions inside longer ones.

`chronic gastritis` implies gastritis, and `heat stroke` no stroke.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from linker.linking.documents import Span
from linker.text.content import content_words

_QUALIFIER = re.compile(
    r"(?:sub)?acute|chronic|recurrent|persistent|progressive|primary|secondary|congenital|acquired"
    r"|left|right|bilateral|upper|lower|low|type|stage|grade|class|[0-9]+|[a-z]|viral|bacterial"
    r"|allergic|atopic|essential|arterial|bronchial|ischemic|hemorrhagic|congestive|diabetic|dry"
    r"|productive|metastatic|malignant|benign|erosive|atrophic|(?:un)?stable|paroxysmal|systolic"
    r"|diastolic|community|hospital|aspiration|iron|deficiency|infection|disease|attack|exacerbation"
    r"|(?:под)?острый|хронический|рецидивирующий|персистирующий|первичный|вторичный|врожденный"
    r"|лев\w+|прав\w+|дву[х]?сторонний|тип|стадия|степень|вирусный|бактериальный|аллергический"
    r"|атопический|артериальный|бронхиальный|ишемический|геморрагический|застойный|диабетический"
    r"|сухой|влажный|эрозивный|атрофический|поверхностный|(?:не)?стабильный|пароксизмальный|гнойный"
    r"|внебольничный|очаговый|диффузный|железодефицитный|катаральный|инфекция|болезнь|приступ"
    r"|обострение|синусовый|sinus|обструктивный|obstructive|напряжение|pectoris|mellitus|сахарный"
)
_OF_ANY_SITE = re.compile(
    r"pain|ache|cancer|carcinoma|tumor|neoplasm|edema|swelling|fracture|infection|ulcer|cyst|hernia"
    r"|bleeding|hemorrhage|stenosis|thrombosis|abscess|inflammation|injury|rash|\w+itis|anemia|allergy"
    r"|pneumonia|cough|diarrhea|infarction|lymphoma|leukemia|пневмония|кашель|диарея|инфаркт"
    r"|боль|рак|опухоль|отек|перелом|инфекция|язва|киста|грыжа|кровотечение|стеноз|тромбоз|абсцесс"
    r"|воспаление|травма|сыпь|\w+ит|анемия|аллергия|гипертрофия|атеросклероз|остеохондроз|дискинезия"
)
_DENYING = re.compile(
    "not|no|without|like|vaccine|risk|history|fear|screening|susceptibility|carrier|immunity"
    "|без|риск|боязнь|носительство"
)
_DENYING_PREFIX = re.compile(r"\b(?:non|pseudo|не|псевдо)\W*$", re.IGNORECASE)
_SECOND_FINDING = re.compile(r" (?:with|without|due to|с|со|без) .*", re.IGNORECASE | re.DOTALL)
_AGAINST = re.compile(
    "receptor|antagonist|inhibitor|antibody|blocker|binding|рецептор|антагонист|ингибитор|антитело"
)
_MOST_OUTER = 8


class Nesting(NamedTuple):
    """The places of the longest mention around it, and of one that does not imply it."""

    outer: int
    blocking: int | None


def nestings(text: str, spans: Sequence[Span]) -> dict[int, Nesting]:
    """By the place of each span that lies inside another. Outer spans come first in `spans`."""
    found: dict[int, Nesting] = {}
    around: list[int] = []
    for at, span in enumerate(spans):
        around = [place for place in around[-_MOST_OUTER:] if spans[place].end > span.start]
        if outers := [place for place in around if spans[place].end >= span.end]:
            blocking = (place for place in outers if not _implies(text, spans[place], span))
            found[at] = Nesting(outers[0], next(blocking, None))
        around.append(at)
    return found


def _implies(text: str, outer: Span, inner: Span) -> bool:
    if inner.group == "ANATOMY" or outer.guess:
        return True
    if inner.group != outer.group:
        return False
    own = content_words(text[inner.start : inner.end])
    before, after = text[outer.start : inner.start], text[inner.end : outer.end]
    rest = content_words(f"{before} {_SECOND_FINDING.sub('', after)}")
    added = [word.lemma for word in rest if not word.is_degree]
    if inner.group == "CHEM":
        return not any(map(_AGAINST.fullmatch, added))
    if _DENYING_PREFIX.search(before) or any(map(_DENYING.fullmatch, added)):
        return False
    return any(_OF_ANY_SITE.fullmatch(word.lemma) for word in own) or all(
        map(_QUALIFIER.fullmatch, added)
    )
