"""One row of analysis for each gold mention."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from linker.corrections.matching import Corrections
from linker.document import document_language
from linker.formats.mentions import Gold
from linker.index.release import Release
from linker.options import LinkOptions
from linker.pipeline import Pipeline
from linker.terminology.concepts import concept_of, identified, successors
from linker.text.equivalence.meaning import same_meaning
from linker.types import Concept, Mention, Result, Vectors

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
    moved = successors(release, (g.cui for g in gold if g.cui))
    return [replace(g, cui=moved[g.cui]) if g.cui in moved else g for g in gold]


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
        names = [name for own in concept.names.values() for name in own]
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
    results = pipeline.link([g.mention for g in gold], options, corrections)
    names: dict[str | None, str] = {}
    vectors: dict[str | None, list[Vectors]] = {}
    cuis = sorted({g.cui for g in gold if g.cui})
    unseen = {result.norm for result in results}
    for group in release.groups:
        known = release.find(group, "norm", sorted(unseen), ["norm"])
        unseen -= {point.payload["norm"] for point in known}
        for point in release.find(group, "cui", cuis, ["cui", "preferred", "names"], cosines):
            cui, preferred = point.payload["cui"], point.payload.get("preferred", {})
            listed = " / ".join(preferred[lang] for lang in sorted(preferred))
            names[cui] = listed or point.payload["names"][0]
            if point.vector is not None:
                vectors.setdefault(cui, []).append(point.vector)
    norms = list({r.norm: 0 for g, r in zip(gold, results, strict=True) if g.cui in vectors})
    encoded = dict(zip(norms, release.encode(norms), strict=True)) if norms else {}

    def similarity(cui: str | None, norm: str) -> float | None:
        return float((np.array(vectors[cui]) @ encoded[norm]).max()) if cui in vectors else None

    return [
        Outcome(
            g.mention, g.cui, r, names.get(g.cui), similarity(g.cui, r.norm), r.norm not in unseen
        )
        for g, r in zip(gold, results, strict=True)
    ]
