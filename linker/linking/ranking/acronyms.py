"""Doubting an acronym that its text does not define, since it may have several senses."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from linker.linking.ranking.scores import FEATURES, Ranking
from linker.text.abbreviations import initials
from linker.text.acronyms import is_mixed_acronym
from linker.types import Ints, Result

_FEWEST_DOCUMENTS = 3
_LEAST_SHARE = 0.6
_CONFIDENCE_WITHOUT_SUPPORT = 0.25
_COLUMNS = [feature.name for feature in FEATURES]


def doubting_acronyms(results: list[Result], ranking: Ranking, documents: Ints) -> list[Result]:
    """Abstain on an acronym, unless the text names its concept in words or the sources agree on it.

    They agree if it is an alias or the concept's own name, or if several annotated documents gave
    it mostly this concept. Vocabularies list short acronyms for many rare syndromes, so that counts
    only for a longer or a Russian one. Abstain too if the text has two concepts with its initials.
    """
    features = dict(zip(_COLUMNS, ranking.first_features.T, strict=True))
    annotated = np.expm1(features["name_documents"]).round()
    # A short acronym has more senses, so it needs one document more.
    needed = [_FEWEST_DOCUMENTS - (len(result.text) > 3) for result in results]
    agreed = (annotated >= needed) & (features["name_share"] >= _LEAST_SHARE)
    is_telling = np.array([len(r.text) > 3 or not r.text.isascii() for r in results], bool)
    supported = (
        agreed | ((features["is_listed"] > 0) & is_telling) | (features["in_document"] > 0.5)
    )
    supported |= features["alias"] + features["name_preferred"] > 0
    senses = defaultdict[tuple[int, str], set[str]](set)
    for document, result in zip(documents.tolist(), results, strict=True):
        if result.candidates and " " in result.text:
            senses[document, initials(result.text)].add(result.candidates[0].cui)
    for row, result in enumerate(results):
        if not is_mixed_acronym(result.text) or ranking.query[row].long_text or result.corrected:
            continue
        if not supported[row] or len(senses[documents[row], result.text]) > 1:
            confidence = result.confidence and min(result.confidence, _CONFIDENCE_WITHOUT_SUPPORT)
            results[row] = replace(result, abstained=True, confidence=confidence)
    return results
