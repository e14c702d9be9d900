"""One row of analysis for each gold mention."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import islice

import numpy as np

from linker.corrections.matching import Corrections
from linker.index.release import Release
from linker.linking.documents import document_language
from linker.linking.flow import Pipeline
from linker.linking.options import LinkOptions
from linker.tables.reading.mentions import Gold
from linker.terminology.concepts import (
    IndexedConcept,
    concept_of,
    identified,
    read_concepts,
    successors,
)
from linker.text.equivalence.meaning import same_meaning
from linker.types import Concept, Mention, Result

RANKS = 5


@dataclass(frozen=True, slots=True)
class Outcome:
    """`gold` is None for a CUILESS mention, and `gold_name` where the index lacks the concept.

    `gold_similarity` is the cosine to the concept's nearest name. `seen` says that some source
    has the mention's normal form, under whatever concept.
    """

    mention: Mention
    gold: str | None
    result: Result
    gold_name: str | None
    gold_similarity: float | None
    seen: bool

    @property
    def lang(self) -> str:
        """The document's where its id says so, since Russian text has Latin acronyms too."""
        return document_language(self.mention.document_id or "") or self.result.lang

    @property
    def rank(self) -> int | None:
        cuis = [candidate.cui for candidate in self.result.candidates]
        return cuis.index(self.gold) + 1 if self.gold in cuis else None

    @property
    def right(self) -> bool:
        return self.rank == 1


def follow_merges(release: Release, gold: Sequence[Gold]) -> list[Gold]:
    """Gold in the release's current identifiers, whether it had older ones or codes."""
    by_code = cache(partial(identified, release))

    def resolved(row: Gold) -> Gold:
        if not (row.cui and ":" in row.cui and (concepts := by_code(row.cui))):
            return row
        return replace(row, cui=_likeliest(concepts, row.mention.text).cui)

    gold = list(map(resolved, gold))
    moved = successors(release, (row.cui for row in gold if row.cui))
    return [replace(row, cui=moved[row.cui]) if row.cui in moved else row for row in gold]


def with_types(release: Release, gold: Sequence[Gold]) -> list[Gold]:
    """A row that has no type gets that of its concept."""

    def typed(row: Gold) -> Gold:
        if row.mention.type or not (row.cui and (concept := concept_of(release, row.cui))):
            return row
        return replace(row, mention=replace(row.mention, type=next(iter(concept.types), None)))

    return list(map(typed, gold))


def _likeliest(concepts: Sequence[Concept], text: str) -> Concept:
    """Of those that share a code, the one that has the mention as a name, or else most names."""

    def claim(concept: Concept) -> tuple[bool, int]:
        names = [name for in_language in concept.names.values() for name in in_language]
        return any(same_meaning(text, name) for name in names), len(names)

    return max(concepts, key=claim)


def link_gold(
    pipeline: Pipeline,
    gold: Sequence[Gold],
    options: LinkOptions | None = None,
    cosines: bool = False,
    corrections: Corrections | None = None,
) -> list[Outcome]:
    """With `cosines`, also measure how far each mention is from its gold concept."""
    release = pipeline.release
    gold = follow_merges(release, gold)
    options = replace(options or LinkOptions(), top_k=RANKS)
    results = pipeline.link([row.mention for row in gold], options, corrections)
    concepts = read_concepts(release, (row.cui for row in gold if row.cui))
    names = {cui: _all_preferred_names(concept) for cui, concept in concepts.items()}
    norms = [result.norm for result in results]
    seen = set(release.table.rows_of_norms(norms)[0].tolist())
    pairs = [(row.cui or "", norm) for row, norm in zip(gold, norms, strict=True)]
    nearest = _nearest_cosines(release, concepts, pairs) if cosines else {}
    return [
        Outcome(row.mention, row.cui, result, names.get(pair[0]), nearest.get(pair), place in seen)
        for place, (row, result, pair) in enumerate(zip(gold, results, pairs, strict=True))
    ]


def _all_preferred_names(concept: IndexedConcept) -> str:
    return " / ".join(concept.preferred.values()) or concept.records[-1].spellings[0]


def _nearest_cosines(
    release: Release, concepts: Mapping[str, IndexedConcept], pairs: Sequence[tuple[str, str]]
) -> dict[tuple[str, str], float]:
    """For each pair of a CUI and a normal form, the cosine to that concept's nearest name."""
    pairs = [(cui, norm) for cui, norm in pairs if cui in concepts]
    if not pairs:
        return {}
    norms = list(dict.fromkeys(norm for _, norm in pairs))
    encoded = dict(zip(norms, release.encode(norms), strict=True))
    stored = iter(release.vectors_of_rows(np.concatenate([c.rows for c in concepts.values()])))
    vectors = {cui: np.array(list(islice(stored, len(c.rows)))) for cui, c in concepts.items()}
    return {(cui, norm): float((vectors[cui] @ encoded[norm]).max()) for cui, norm in pairs}
