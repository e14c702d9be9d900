"""From mentions to rows of the name table: look-up, and search by vector, spelling and gloss."""

from linker.retrieval.candidates import Candidates, Found, Hits, Matches, Route, within
from linker.retrieval.corrections import Corrections, FollowedCorrections, store_keys
from linker.retrieval.lexicon import Lexicon, Word, gloss_of, importance
from linker.retrieval.lookup import equal_norms, same_meanings, with_shortenings_read
from linker.retrieval.queries import Queries, Query
from linker.retrieval.searcher import Searcher

__all__ = [
    "Candidates",
    "Corrections",
    "FollowedCorrections",
    "Found",
    "Hits",
    "Lexicon",
    "Matches",
    "Queries",
    "Query",
    "Route",
    "Searcher",
    "Word",
    "equal_norms",
    "gloss_of",
    "importance",
    "same_meanings",
    "store_keys",
    "with_shortenings_read",
    "within",
]
