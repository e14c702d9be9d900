"""Lexical search: the names that share rare trigrams with a mention, or with its English gloss."""

from collections.abc import Sequence

import numpy as np

from linker.index.lexical import spelling_query
from linker.index.name_table import NameTable
from linker.linking.retrieval.candidates import NO_HITS, HitKind, Hits, Route
from linker.linking.retrieval.lexicon import Word, gloss_of
from linker.store.protocol import Where
from linker.text.stored.splitters import words_of

_NAMES = 40
_SURE_TRANSLATION = 0.3


def names_spelt_alike(
    table: NameTable, group: str, mentions: Sequence[Sequence[Word]], where: Where
) -> Hits:
    asked = [
        (row, route, spelling_query(group, weighted))
        for row, words in enumerate(mentions)
        for route, weighted in (
            (Route.SPELLING, _as_written(words)),
            (Route.GLOSS, _english(words)),
        )
        if weighted
    ]
    if not asked:
        return NO_HITS
    rows, routes, queries = zip(*asked, strict=True)
    place, names = table.spellings.search(queries, _NAMES, table.passing(where))
    return Hits.of(np.take(rows, place), names, np.nan, HitKind.SEARCH, np.take(routes, place))


def _as_written(words: Sequence[Word]) -> list[tuple[str, float]]:
    return [(word.text, 1.0) for word in words]


def _english(words: Sequence[Word]) -> list[tuple[str, float]]:
    """A word's likeliest translation counts fully if it is fairly sure, and the others less."""
    return [
        (part, probability / max(word.english[0][1], _SURE_TRANSLATION) if word.english else 1.0)
        for word in (words if gloss_of(words) else ())
        for translation, probability in word.english or [(word.gloss, 1.0)]
        for part in words_of(translation)
    ]
