"""The index as a training document may see it: without its own labels or its translation's."""

from collections.abc import Container
from dataclasses import replace
from typing import Self

import numpy as np

from linker.index.name_table import whole_fact
from linker.index.release import Release
from linker.retrieval.candidates import Candidates
from linker.store.protocol import Json


class Holdout:
    """Documents are named by their parallel keys, so a translation is hidden with its original."""

    def __init__(self, annotated: dict[int, Json], doubted: Container[str]) -> None:
        """`annotated` holds the payloads of the points that documents gave, by id."""
        self._annotated = annotated
        self._doubted = doubted
        self._labels: dict[str, dict[str, set[str]]] = {}
        for payload in annotated.values():
            for source, document, _ in payload["uses"]:
                self._labels.setdefault(document, {}).setdefault(payload["cui"], set()).add(source)

    @classmethod
    def load(cls, release: Release) -> Self:
        sources = [s.name for s in release.manifest.sources if s.kind == "annotations"]
        fields = ["cui", "norm", "names", "uses", "listed_names"]
        points = (
            p for g in release.groups for p in release.find(g, "annotated_by", sources, fields)
        )
        return cls({point.id: point.payload for point in points}, release.manifest.doubted_sources)

    def labels(self, document: str) -> dict[str, set[str]]:
        """The concepts that a document gave the index, each with its sources."""
        return self._labels.get(document, {})

    def documents_of_one_name(self) -> dict[tuple[str, str], str]:
        """By normal form and concept, a document that labelled that concept and no other."""
        return {
            (payload["norm"], payload["cui"]): document
            for payload in self._annotated.values()
            for _, document, _ in payload["uses"]
            if len(self._labels[document]) == 1
        }

    def hide(self, candidates: Candidates) -> Candidates:
        """The candidates as they would be if each query's hidden document had not been ingested."""
        hits, facts, queries = candidates.hits, candidates.facts.copy(), candidates.queries
        kept, as_written = np.ones(len(facts), bool), hits.as_written.copy()
        numbers, concept = np.unique(facts["concept"], return_inverse=True)
        cuis = [record.cui for record in candidates.table.concepts(numbers)]
        ids = whole_fact(facts, "id").tolist()
        for at, (row, number) in enumerate(zip(hits.query.tolist(), concept.tolist(), strict=True)):
            document = queries[row].hidden
            if sources := self.labels(document).get(cuis[number]):
                facts["concept_documents"][at] -= sum(s not in self._doubted for s in sources)
                if payload := self._annotated.get(ids[at]):
                    uses = [use for use in payload["uses"] if use[1] != document]
                    left = {*range(payload.get("listed_names", 0)), *(use[2] for use in uses)}
                    kept[at] = bool(left)
                    as_written[at] &= any(payload["names"][n] == queries[row].text for n in left)
                    facts["documents"][at] = len(
                        {(s, d) for s, d, _ in uses if s not in self._doubted}
                    )
        hits, similarity = (
            hits._replace(as_written=as_written).take(kept),
            candidates.similarity[kept],
        )
        return replace(candidates, hits=hits, similarity=similarity, facts=facts.compress(kept))
