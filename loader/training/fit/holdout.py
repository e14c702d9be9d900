"""The index as a training document may see it: without its own labels or its translation's."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from linker.index.name_table import Annotations, NameRecord
from linker.index.release import Release
from linker.linking.retrieval.candidates import Candidates


class _AnnotatedName(NamedTuple):
    cui: str
    name: NameRecord
    annotations: Annotations


class Holdout:
    """Documents are named by their parallel keys, so a translation is hidden with its original."""

    def __init__(self, release: Release) -> None:
        table, manifest = release.table, release.manifest
        sources = [source.name for source in manifest.sources if source.kind == "annotations"]
        rows = np.flatnonzero(np.asarray(table.passing({"annotated_by": sources})))
        cuis = [concept.cui for concept in table.concepts(table.facts(rows)["concept"])]
        annotated = map(_AnnotatedName, cuis, table.names(rows), table.annotations(rows))
        self._annotated = dict(zip(rows.tolist(), annotated, strict=True))
        self._doubted = manifest.doubted_sources
        self._labels: dict[str, dict[str, set[str]]] = {}
        for cui, _, annotations in self._annotated.values():
            for source, document, _ in annotations.uses:
                self._labels.setdefault(document, {}).setdefault(cui, set()).add(source)

    def labels(self, document: str) -> dict[str, set[str]]:
        """The concepts that a document gave the index, each with its sources."""
        return self._labels.get(document, {})

    def documents_of_one_name(self) -> dict[tuple[str, str], str]:
        """By normal form and concept, a document that labelled that concept and no other."""
        return {
            (name.norm, cui): document
            for cui, name, annotations in self._annotated.values()
            for _, document, _ in annotations.uses
            if len(self._labels[document]) == 1
        }

    def hide(self, candidates: Candidates) -> Candidates:
        """The candidates as they would be if each query's hidden document had not been ingested."""
        hits, facts = candidates.hits, candidates.facts.copy()
        kept, as_written = np.ones(len(facts), bool), hits.as_written.copy()
        numbers, concept_of_hit = np.unique(facts["concept"], return_inverse=True)
        cuis = [concept.cui for concept in candidates.table.concepts(numbers)]
        columns = hits.query.tolist(), hits.name.tolist(), concept_of_hit.tolist()
        for hit, (query_row, name_row, concept) in enumerate(zip(*columns, strict=True)):
            query = candidates.queries[query_row]
            if sources := self.labels(query.hidden).get(cuis[concept]):
                facts["concept_documents"][hit] -= len(sources - self._doubted)
                if annotated := self._annotated.get(name_row):
                    spellings, facts["documents"][hit] = self._without(query.hidden, annotated)
                    kept[hit] = bool(spellings)
                    as_written[hit] &= query.text in spellings
        return replace(
            candidates,
            hits=hits._replace(as_written=as_written).take(kept),
            similarity=candidates.similarity[kept],
            facts=facts.compress(kept),
        )

    def _without(self, hidden: str, annotated: _AnnotatedName) -> tuple[set[str], int]:
        """A name's spellings and its number of trusted documents, without the hidden one."""
        _, name, annotations = annotated
        uses = [use for use in annotations.uses if use[1] != hidden]
        spellings = {*name.spellings[: annotations.listed_names], *(text for _, _, text in uses)}
        documents = {(source, document) for source, document, _ in uses}
        return spellings, sum(source not in self._doubted for source, _ in documents)
