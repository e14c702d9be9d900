"""What the other mentions of a document say about each candidate."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from linker.index.runs import Runs
from linker.linking.ranking.feature import Column, FeatureList
from linker.linking.retrieval.candidates import within
from linker.linking.retrieval.queries import Queries
from linker.text.spans import Spans
from linker.types import Floats, Ints

_PAIRS_AT_ONCE = 4096
_DEEPEST_NESTING = 16
"""A mention is compared with this many of those around it, the nearest ones."""


class Context:
    """A batch's mentions after each has been ranked alone.

    `concept` and `share` have a row for each candidate of each mention, in `runs`. A share is the
    softmax of the mention's scores.
    """

    def __init__(self, queries: Queries, runs: Runs, concept: Ints, share: Floats) -> None:
        self.queries = queries
        self.runs = runs
        self.concept = concept
        best = runs.best(share)
        self.first_concept: Ints = np.append(concept, -1)[best]
        self.first_share: Floats = np.append(share, 0.0)[best]

    @cached_property
    def nested(self) -> list[tuple[int, int]]:
        """Pairs of an inner and an outer mention."""
        pairs, start = [], 0
        for document in self.queries.documents:
            if len(document.mentions) > 1:
                pairs += [(start + a, start + b) for a, b in _nested(document.spans)]
            start += len(document.mentions)
        return pairs

    def first_choice_of(self, pairs: Sequence[tuple[int, int]]) -> Floats:
        """In each pair's first mention, mark the other's best concept with its share there."""
        shares = np.zeros(len(self.concept))
        first_concept, first_share = self.first_concept, self.first_share
        for start in range(0, len(pairs), _PAIRS_AT_ONCE):
            mention, other = np.array(pairs[start : start + _PAIRS_AT_ONCE]).T
            runs, rows = self.runs.take(mention)
            same = self.concept[rows] == first_concept[other][runs.owner]
            np.maximum.at(shares, rows[same], first_share[other][runs.owner[same]])
        return shares


CONTEXT_FEATURES = FeatureList[Context]()
feature = CONTEXT_FEATURES.add


# A fit may not change this weight, since labels taken from a translation would inflate it.
@feature(0.2, fit_may="fixed")
def in_document(c: Context) -> Column:
    """The document names the concept in other words too."""
    queries, documents = c.queries, c.queries.document_of_mention
    if documents[-1] + 1 == len(documents):
        return np.zeros(len(c.concept))
    norms = np.array([hash(query.meaning) for query in queries.distinct])[queries.of_mention]
    named: dict[int, dict[int, float]] = {}
    choices = within(documents, c.first_concept).tolist(), norms.tolist(), c.first_share.tolist()
    for key, norm, share in zip(*choices, strict=True):
        named.setdefault(key, {})[norm] = share
    # A mention takes the highest share among the other wordings, so keep the best two.
    keys = sorted(named)
    surest = [[*sorted(named[key].items(), key=lambda item: -item[1]), (0, 0.0)] for key in keys]
    norm_of_first = np.array([wordings[0][0] for wordings in surest])
    first, second = np.array([(wordings[0][1], wordings[1][1]) for wordings in surest]).T
    wanted = within(documents[c.runs.owner], c.concept)
    place = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    shares = np.where(norm_of_first[place] == norms[c.runs.owner], second[place], first[place])
    return np.where(np.take(keys, place) == wanted, shares, 0.0)


@feature(-1.4)
def is_inner_concept(c: Context) -> Column:
    """A mention inside this one has the concept: `ischemic` in `ischemic heart disease`."""
    return c.first_choice_of([(outer, inner) for inner, outer in c.nested])


@feature(-0.3)
def is_outer_concept(c: Context) -> Column:
    """A mention around this one has the concept."""
    return c.first_choice_of(c.nested)


def _nested(spans: Sequence[Spans]) -> Iterator[tuple[int, int]]:
    """The gap of a discontinuous mention is not inside it."""
    extents = sorted(
        (min(pieces)[0], -max(end for _, end in pieces), position)
        for position, pieces in enumerate(spans)
        if pieces
    )
    open_mentions: list[tuple[int, int]] = []
    for start, negative_end, position in extents:
        open_mentions = [(end, other) for end, other in open_mentions if end > start]
        del open_mentions[:-_DEEPEST_NESTING]
        for _, other in open_mentions:
            for inner, outer in ((position, other), (other, position)):
                if _inside(spans[inner], spans[outer]):
                    yield inner, outer
        open_mentions.append((-negative_end, position))


def _inside(inner: Spans, outer: Spans) -> bool:
    return inner != outer and all(
        any(left <= start and end <= right for left, right in outer) for start, end in inner
    )
