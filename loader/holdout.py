"""The index as a training document may see it: without its own labels or its translation's."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from linker.release import Release
from linker.retrieve import Hit
from linker.store.base import Json


class Holdout:
    def __init__(self, annotated: dict[tuple[str, str, str], Json]) -> None:
        self._annotated = annotated
        self._labels: dict[str, dict[str, set[str]]] = {}
        for (_, _, cui), payload in annotated.items():
            for source, family, _ in payload["uses"]:
                self._labels.setdefault(family, {}).setdefault(cui, set()).add(source)

    @classmethod
    def load(cls, release: Release) -> Self:
        sources = [s.name for s in release.manifest.sources if s.kind == "annotations"]
        fields = ["cui", "norm", "uses", "listed_names"]
        return cls(
            {
                (group, point.payload["norm"], point.payload["cui"]): point.payload
                for group, collection in release.manifest.groups.items()
                for point in release.store.find(collection.name, "annotated_by", sources, fields)
            }
        )

    def labels(self, family: str) -> dict[str, set[str]]:
        """The concepts that a document family gave the index, each with its sources."""
        return self._labels.get(family, {})

    def hide(self, family: str, hits: Sequence[Hit]) -> list[Hit]:
        """The hits as they would be had the family never been ingested."""
        labels = self.labels(family)
        seen = (self._without(family, hit) if hit.entry.cui in labels else hit for hit in hits)
        return [hit for hit in seen if hit is not None]

    def _without(self, family: str, hit: Hit) -> Hit | None:
        entry = hit.entry
        others = Counter(entry.concept_counts) - Counter(self._labels[family][entry.cui])
        entry = replace(entry, concept_counts=dict(others))
        if payload := self._annotated.get((hit.group, entry.norm, entry.cui)):
            uses = [use for use in payload["uses"] if use[1] != family]
            spellings = {*range(payload.get("listed_names", 0)), *(use[2] for use in uses)}
            if not spellings:
                return None
            entry.names = [entry.names[i] for i in sorted(spellings)]
            entry.counts = dict(Counter(source for source, _ in {(u[0], u[1]) for u in uses}))
        return hit._replace(entry=entry)
