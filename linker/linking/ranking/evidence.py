"""The columns that several features share. Each is worked out once a batch, when first used."""

import re
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linker.index.name_table import marks_hash, whole_fact
from linker.index.runs import Runs
from linker.linking.ranking.alignment import Alignment, aligned
from linker.linking.retrieval.candidates import Candidates, HitKind, Route
from linker.linking.retrieval.queries import Query
from linker.text.dosing import doses
from linker.text.stored.likeness import marks, trigram_overlap, word_overlap
from linker.text.stored.opposites import opposite_sides, sides_of
from linker.types import Flags, Floats, Ints

_FLOOR_NAME = 100
_DENIED_WORD = re.compile(r"\b(?:non|не)(\w{6,})")


class Evidence:
    """Columns have a row for each candidate, or for each hit if their name ends in `hits`.

    A name is trusted if a vocabulary lists it or a source that is not doubted annotated it.
    """

    def __init__(self, candidates: Candidates, encoder_trust: Mapping[str, float]) -> None:
        self.encoder_trust = encoder_trust
        self.candidates = candidates
        self.hits = hits = candidates.hits
        self.facts_hits = facts = candidates.facts
        self.similarity_hits = candidates.similarity
        self.meaning_hits = ~hits.short_form
        self.matched_hits = self.meaning_hits & (hits.kind <= HitKind.VARIANT)
        self.documents_hits = facts["documents"].astype(float)
        self.listed_hits = facts["listed"].astype(float)
        self.trusted_hits = (self.listed_hits + self.documents_hits) > 0
        self.trusted_match_hits = self.matched_hits & self.trusted_hits
        self.matched = candidates.any(self.matched_hits)
        self.trusted_match = candidates.any(self.trusted_match_hits)

    def of_query(self, value: Callable[[Query], Any], dtype: type = float) -> NDArray[Any]:
        """It is 0 for a query that look-up has settled, since that has only its match."""
        candidates = self.candidates
        column: NDArray[Any] = np.zeros(len(candidates.queries), dtype)
        rows = np.flatnonzero(~candidates.settled)
        column[rows] = [value(candidates.queries[row]) for row in rows.tolist()]
        return column[candidates.query]

    def of_shown_name(self, fact: str) -> NDArray[Any]:
        column: NDArray[Any] = self.facts_hits[fact][self.shown]
        return column

    def of_best_aligned(self, fact: str) -> NDArray[Any]:
        column: NDArray[Any] = self.facts_hits[fact][self.best_aligned]
        return column

    @cached_property
    def shown(self) -> Ints:
        """The hit that shows best why the candidate was found."""
        chosen = self.candidates.first_hit
        for better in (self.matched_hits, self.hits.short_form, self.trusted_match_hits):
            chosen = self.candidates.first(better, otherwise=chosen)
        return chosen

    @cached_property
    def spelt_out(self) -> Flags:
        return self.of_query(lambda query: bool(query.long_text), bool)

    @cached_property
    def exact(self) -> Flags:
        is_exact: Flags = self.hits.kind[self.shown] == HitKind.EXACT
        return self.trusted_match & is_exact

    @cached_property
    def similarity_range(self) -> tuple[Floats, Floats]:
        """The similarity of each query's first and last hit."""
        measured = self.meaning_hits & (self.hits.routes & (Route.LOOK_UP | Route.VECTOR) > 0)
        runs = Runs.of(self.hits.query[measured], len(self.candidates.queries))
        cosines = self.similarity_hits[measured]
        return runs.at(cosines, 0, 0.0), Runs(runs.sizes[::-1]).at(cosines[::-1], 0, 0.0)[::-1]

    @cached_property
    def similarity(self) -> Floats:
        """A concept that only the short form found is taken to be as far as the farthest hit."""
        first, farthest = self.candidates.first_hit, self.similarity_range[1]
        nearest = np.where(
            self.meaning_hits[first], self.similarity_hits[first], farthest[self.candidates.query]
        )
        return np.where(self.matched, 1.0, nearest)

    @cached_property
    def other_script(self) -> Flags:
        in_latin = self.of_query(lambda query: query.meaning.isascii())
        differs: Flags = self.of_shown_name("is_ascii") != in_latin
        return ~self.matched & differs

    @cached_property
    def settles(self) -> Flags:
        """The candidate that look-up would settle on: its query's only exact match, and trusted."""
        query, exact = self.candidates.query, self.candidates.any(self.hits.kind == HitKind.EXACT)
        alone: Flags = np.bincount(query, exact)[query] == 1
        return alone & self.exact & ~self.spelt_out

    @cached_property
    def name_documents(self) -> Floats:
        return self.candidates.sum(self.documents_hits * self.matched_hits)

    @cached_property
    def concept_documents(self) -> Floats:
        return self.of_shown_name("concept_documents")

    @cached_property
    def concept_listed(self) -> Floats:
        return self.of_shown_name("concept_listed")

    @cached_property
    def spelling(self) -> Floats:
        """Shared trigrams, then `word_overlap`, for the name that shares most trigrams."""
        hits, candidates = self.hits, self.candidates
        mentions = [query.meaning for query in candidates.queries]
        distinct, name = np.unique(hits.name, return_inverse=True)
        names = [record.norm for record in candidates.table.names(distinct)]
        rows = np.flatnonzero(self.meaning_hits & ~self.matched[candidates.of_hit])
        dice = trigram_overlap(mentions, names, hits.query[rows], name[rows])
        order = np.argsort(-dice, kind="stable")
        unmatched, firsts = np.unique(candidates.of_hit[rows[order]], return_index=True)
        best = rows[order[firsts]]
        pairs = zip(hits.query[best].tolist(), name[best].tolist(), strict=True)
        words = [word_overlap(mentions[query], names[place]) for query, place in pairs]
        columns = np.outer(self.matched, [1.0, 1.0, 1.0, 0.0])
        columns[unmatched] = np.column_stack([dice[order[firsts]], np.reshape(words, (-1, 3))])
        return columns

    def unmatched(self, flags: Flags) -> Flags:
        return ~self.matched & flags

    def most(self, values_hits: NDArray[Any]) -> Floats:
        """Each candidate's highest value among the hits of its meaning; 0 at the least."""
        most = np.zeros(len(self.candidates))
        np.maximum.at(most, self.candidates.of_hit, values_hits * self.meaning_hits)
        return most

    @cached_property
    def _aligned(self) -> Alignment:
        """For each hit's name, and then for each candidate's preferred name."""
        candidates, facts = self.candidates, self.facts_hits
        texts = np.append(facts["words"], facts["preferred_words"][candidates.first_hit])
        query = np.append(self.hits.query, candidates.query)
        return aligned(candidates.table, texts, query, candidates.words)

    @property
    def preferred_covered(self) -> Floats:
        return self._aligned.covered[len(self.hits.name) :]

    @cached_property
    def words_hits(self) -> Alignment:
        found, covered, stray = (column[: len(self.hits.name)] for column in self._aligned)
        matched = self.matched_hits
        return Alignment(np.maximum(found, matched), np.maximum(covered, matched), stray * ~matched)

    @cached_property
    def words_alike_hits(self) -> Floats:
        """The harmonic mean of the shares found and covered."""
        found, covered, _ = self.words_hits
        return 2 * found * covered / (found + covered + 1e-9)

    @cached_property
    def words_alike(self) -> Floats:
        return self.most(self.words_alike_hits)

    @cached_property
    def best_aligned(self) -> Ints:
        """Each candidate's hit whose words are most like the mention's."""
        best = self.words_alike_hits >= self.words_alike[self.candidates.of_hit]
        return self.candidates.first(best & self.meaning_hits, self.candidates.first_hit)

    @cached_property
    def nearness_hits(self) -> tuple[Floats, Floats]:
        """The cosine on two scales that suit any encoder. 0 is the query's hundredth name.

        On the first, 1 is the same vector; on the second, it is the query's nearest name.
        """
        hits, of_meaning = self.hits, self.meaning_hits
        runs = Runs.of(hits.query[of_meaning], len(self.candidates.queries))
        cosines = self.similarity_hits[of_meaning]
        ordered = np.append(cosines[runs.best_first(cosines)], 0.0)
        floor = ordered[runs.starts + (runs.sizes - 1).clip(0, _FLOOR_NAME)][hits.query]
        nearest = ordered[runs.starts][hits.query]
        above = np.where(self.matched_hits, 1.0, self.similarity_hits) - floor
        absolute, relative = (above / np.maximum(top - floor, 1e-3) for top in (1.0, nearest))
        return absolute.clip(-1, 1), relative.clip(-1, 1)

    @cached_property
    def nearness(self) -> Floats:
        return np.where(self.matched, 1.0, self.most(self.nearness_hits[0] + 1) - 1)

    @cached_property
    def conflicts(self) -> Flags:
        is_conflict = self.meaning_hits & (self.hits.kind == HitKind.CONFLICT)
        return self.unmatched(self.candidates.any(is_conflict))

    @cached_property
    def is_opposite(self) -> Flags:
        sides, of_hits = (
            np.zeros(len(self.candidates), np.int64),
            self.sides_hits * self.meaning_hits,
        )
        rows = np.flatnonzero(of_hits)
        np.bitwise_or.at(sides, self.candidates.of_hit[rows], of_hits[rows])
        return self.unmatched(opposite_sides(self.sides & ~sides) & sides > 0)

    @cached_property
    def has_other_dose(self) -> Flags:
        candidates, hits = self.candidates, self.hits
        dosed: Flags = self.of_query(lambda query: bool(doses(query.text)), bool)
        fits, queries = dosed[candidates.of_hit], candidates.queries
        pairs = zip(candidates.table.names(hits.name[fits]), hits.query[fits].tolist(), strict=True)
        fits[fits] = [doses(name.spellings[0]) <= doses(queries[row].text) for name, row in pairs]
        return self.unmatched(dosed & ~candidates.any(fits))

    @cached_property
    def has_denied_word(self) -> Flags:
        """The mention says `nontraumatic`, and each name that was found says `traumatic`."""
        candidates, hits = self.candidates, self.hits
        denied = [set(_DENIED_WORD.findall(query.meaning)) for query in candidates.queries]
        says = np.array(list(map(bool, denied)), bool)[hits.query]
        pairs = zip(candidates.table.names(hits.name[says]), hits.query[says].tolist(), strict=True)
        says[says] = [not denied[row].isdisjoint(name.norm.split()) for name, row in pairs]
        return ~candidates.any(~says)

    @cached_property
    def marks(self) -> tuple[Ints, Ints]:
        """Hashes of the numbers and last letter: the mention's, and its best aligned name's."""
        of_mention = self.of_query(lambda query: marks_hash(marks(query.meaning)), int)
        return of_mention, self.of_best_aligned("marks")

    @cached_property
    def may_be_near(self) -> Flags:
        """No name matches its mention, and nothing contradicts it, so nearness may decide."""
        (own, named), none = self.marks, marks_hash(frozenset())
        has_other_number: Flags = (own != named) & (own != none) & (named != none)
        contradicted = self.conflicts | self.is_opposite | self.has_denied_word
        contradicted |= self.has_other_dose | has_other_number
        is_unmatched: Flags = self.highest(self.matched.astype(float)) == 0
        return is_unmatched & ~contradicted

    @cached_property
    def sureness(self) -> tuple[Floats, Floats]:
        """How nearly the encoder takes the mention for a name of this candidate, and of any.

        Only names in Latin letters count, since a weak encoder finds all Russian words alike. It
        yields to a gloss that has found every word of a name.
        """
        nearness = self.most(self.nearness_hits[0] * (self.facts_hits["is_ascii"] > 0))
        is_russian = self.of_query(lambda query: query.lang == "RUS")
        unglossed = 1 - is_russian * self.highest(self.words_alike) ** 12
        own = (nearness * self.may_be_near) ** 7 * unglossed
        return own, self.highest(own)

    def highest(self, values: Floats) -> Floats:
        """For each candidate, the highest value among those of its mention."""
        runs = Runs.of(self.candidates.query, len(self.candidates.queries))
        highest: Floats = runs.max(values)[runs.owner]
        return highest

    @cached_property
    def sides(self) -> Ints:
        """The sides that each candidate's mention takes in the pairs of opposites."""
        return self.of_query(lambda query: sides_of(query.meaning), int)

    @cached_property
    def sides_hits(self) -> Ints:
        return whole_fact(self.facts_hits, "sides")
