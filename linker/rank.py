"""The order of a mention's candidate concepts."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from linker import neighbours
from linker.evidence import Evidence, Features, gather
from linker.reading import ENTROPY_CONCEPTS, Reading
from linker.retrieve import Hit, Query
from linker.store.manifest import Fit
from linker.text.script import LANGUAGES
from linker.types import Floats

FEATURES = (*Features._fields, *neighbours.FEATURES)

DEFAULT_WEIGHTS = {
    "similarity": 7.5,
    "closeness": 0.6,
    "votes": 1.0,
    "trigrams": 5.5,
    "stems_found": -0.5,
    "stems_covered": 1.2,
    "marks_differ": -1.7,
    "other_script": 2.5,
    "other_script_similarity": 2.0,
    "sounds_alike": 1.5,
    "exact": 1.0,
    "variant": 0.5,
    "doubted_match": -1.0,
    "same_spelling": 0.5,
    "name_documents": 0.6,
    "name_share": 1.5,
    "name_listed": 0.7,
    "name_preferred": 0.5,
    "concept_documents": 0.35,
    "concept_doubted": -4.5,
    "short_form": 2.6,
    "short_form_documents": 0.7,
    "in_document": 0.2,
    "is_inner_concept": -1.4,
    "is_outer_concept": -0.3,
}
"""Used until a release has a fit, and the point from which a fit starts."""


class Ranking(NamedTuple):
    """One name a concept, best first, with the features behind each score."""

    hits: list[Hit]
    scores: Floats
    features: Floats
    entropy: float | None

    def by(self, weights: Floats) -> "Ranking":
        """Scored anew. Equal scores keep their order."""
        scores = (self.features @ weights).round(4)
        order = np.argsort(-scores, kind="stable")
        hits = [self.hits[i] for i in order.tolist()]
        return Ranking(hits, scores[order], self.features[order], self.entropy)


def weight_vector(weights: Mapping[str, float], names: Sequence[str] = FEATURES) -> Floats:
    return np.array([weights.get(name, 0.0) for name in names])


def language_weights(fit: Fit | None) -> dict[str, Floats]:
    return {
        lang: weight_vector(fit.ranking[lang] if fit else DEFAULT_WEIGHTS) for lang in LANGUAGES
    }


def softmax(scores: Floats) -> Floats:
    powers = np.exp(scores - scores.max(initial=-np.inf))
    shares: Floats = powers / powers.sum()
    return shares


def rank_as_published(hits: Sequence[Hit]) -> Ranking:
    """Exact matches in the sources' order, then by cosine."""
    nearest = _nearest_names(hits)
    scores = np.array([hit.similarity for hit in nearest])
    return Ranking(nearest, scores, np.empty((len(nearest), 0)), _entropy(nearest))


def rank_document(
    readings: Sequence[Reading],
    found: Mapping[Query, Sequence[Hit]],
    doubted: Collection[str],
    weights: Mapping[str, Floats],
    gathered: dict[object, tuple[Evidence, float | None]],
) -> list[Ranking]:
    """Rank each mention alone, then again with its neighbours' first choices in view.

    `gathered` keeps, for as long as `found` holds, the work that no neighbour affects.
    """
    for reading in readings:
        if reading[:3] not in gathered:
            entropy = _entropy(_nearest_names(found[reading.meaning]))
            gathered[reading[:3]] = gather(reading, found, doubted), entropy
    evidence, entropies = zip(*(gathered[reading[:3]] for reading in readings), strict=True)
    used = [weights[reading.lang] for reading in readings]
    alone = [
        softmax(own.features @ w[: len(Features._fields)])
        for own, w in zip(evidence, used, strict=True)
    ]
    around = neighbours.features(readings, evidence, alone)
    return [
        Ranking(own.hits, shares, np.hstack([own.features, more]), entropy).by(w)
        for own, shares, more, entropy, w in zip(
            evidence, alone, around, entropies, used, strict=True
        )
    ]


def _nearest_names(hits: Sequence[Hit]) -> list[Hit]:
    nearest: dict[str, Hit] = {}
    for hit in hits:
        nearest.setdefault(hit.entry.cui, hit)
    return list(nearest.values())


def _entropy(nearest: Sequence[Hit]) -> float | None:
    """In nats, of the softmax of the top 20 cosines. As published it has no temperature."""
    if not nearest:
        return None
    shares = softmax(np.array([hit.similarity for hit in nearest[:ENTROPY_CONCEPTS]]))
    return abs(round(float(shares @ np.log(shares)), 8))
