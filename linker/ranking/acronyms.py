"""An acronym that its text does not define means different things in different fields."""

from dataclasses import replace

import numpy as np

from linker.ranking.scores import FEATURES, Ranking
from linker.text.abbreviations import initials
from linker.types import Ints, Result

_LONGEST = 5
_FEWEST_DOCUMENTS = 3
_LEAST_SHARE = 0.6
_CONFIDENCE_WITHOUT_SUPPORT = 0.25
_COLUMNS = [feature.name for feature in FEATURES]


def doubting_acronyms(results: list[Result], ranking: Ranking, documents: Ints) -> list[Result]:
    """It abstains, unless the text names the concept in words, or the sources agree on it.

    They agree if a vocabulary lists the acronym, or if several annotated documents gave it mostly
    this concept. It abstains too if the text has two concepts with the acronym's initials.
    """
    first = ranking.top(1)
    features = dict(zip(_COLUMNS, first.runs.at(first.features, 0, 0.0).T, strict=True))
    annotated = np.expm1(features["name_documents"]).round()
    # The fewer its letters, the more senses an acronym has.
    needed = [_FEWEST_DOCUMENTS - (len(result.text) > 3) for result in results]
    agreed = (annotated >= needed) & (features["name_share"] >= _LEAST_SHARE)
    supported = agreed | (features["is_listed"] > 0) | (features["in_document"] > 0.5)
    senses: dict[tuple[int, str], set[str]] = {}
    for document, result in zip(documents.tolist(), results, strict=True):
        if result.candidates and " " in result.text:
            senses.setdefault((document, initials(result.text)), set()).add(
                result.candidates[0].cui
            )
    for at, result in enumerate(results):
        is_acronym = len(result.text) <= _LONGEST and sum(map(str.isupper, result.text)) > 1
        if not is_acronym or ranking.query[at].long_text or result.corrected:
            continue
        if not supported[at] or len(senses.get((documents[at], result.text), ())) > 1:
            confidence = result.confidence and min(result.confidence, _CONFIDENCE_WITHOUT_SUPPORT)
            results[at] = replace(result, abstained=True, confidence=confidence)
    return results
