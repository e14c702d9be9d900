"""Building an old release anew, in today's format, beside its old collections."""

import logging
from collections.abc import Hashable, Sequence
from dataclasses import replace

from linker.encoder.lazy import LazyEncoder
from linker.index.manifest import Manifest
from linker.store.protocol import Writer
from loader.building.artifacts.drafts import draft_artifacts
from loader.building.artifacts.storing import earlier_forms
from loader.building.indexing.changes import compare
from loader.building.indexing.vectors import StoredVectors, VectorSources
from loader.building.indexing.writing import drafted_table
from loader.building.release import build_release
from loader.building.settings import IngestSettings, Options
from loader.sources.records import Selection
from loader.upgrade.as_sources import as_sources
from loader.upgrade.old_releases import OldRelease, read_facts
from loader.workspace import workspace

log = logging.getLogger(__name__)


class Converter:
    """Each release shares what it can with those before it, as if it were their update."""

    def __init__(
        self, store: Writer, current: Sequence[Manifest], encoder_copy: str | None
    ) -> None:
        """`current` holds the releases that are in today's format already."""
        self.embedded = 0
        self._store = store
        self._encoder_copy = encoder_copy
        self._releases = list(current)
        self._by_contents: dict[Hashable, Manifest] = {}

    def convert(self, old: OldRelease) -> Manifest:
        """Returns the new manifest, which the caller writes."""
        doubted = [source.name for source in old.sources if source.doubted]
        contents = *old.collection_names, *doubted
        if contents not in self._by_contents:
            log.info("converting release %s", old.release)
            self._by_contents[contents] = self._build(old)
            self._releases.append(self._by_contents[contents])
        built = self._by_contents[contents]
        return replace(
            built,
            release=old.release,
            id=old.id,
            created=old.created,
            parent=old.parent,
            encoder=old.encoder,
            sources=old.sources,
            ontology_ids=old.ontology_ids,
            artifacts=built.artifacts | old.kept_artifacts,
            fit=old.fit,
            tagger=old.tagger,
            selection=None,
        )

    def _build(self, old: OldRelease) -> Manifest:
        store, previous = self._store, self._releases[-1] if self._releases else None
        with workspace(store, locked=True) as work:
            with as_sources(read_facts(store, old), old.sources) as sources:
                settings = IngestSettings(_options_of(old), None, sources)
                forms = earlier_forms(store, previous, settings.normaliser, work.scratch)
                draft = draft_artifacts(work.scratch, settings.reading, forms)
            plans = compare(store, drafted_table(draft.folder), previous)
            with_vectors = self._collections_with_vectors(old)
            stored = StoredVectors(store, dict.fromkeys(with_vectors, True))
            encoder = LazyEncoder(old.encoder, self._encoder_copy)
            vectors = VectorSources(stored, encoder, draft.norm_hashes)
            manifest = settings.draft_manifest(store, draft, old.encoder)
            built = build_release(store, work, manifest, plans, vectors, self._releases)
        for name in (*with_vectors, *built.manifest.collection_names):
            store.unload(name)
        self.embedded += built.embedded
        return built.manifest

    def _collections_with_vectors(self, old: OldRelease) -> list[str]:
        """Releases of today's format may have the normal forms that the old normaliser lacked."""
        alike = [m for m in self._releases if m.encoder.space == old.encoder.space]
        names = [collection.name for collection in old.groups.values()]
        return names + [c.name for manifest in reversed(alike) for c in manifest.collections]


def _options_of(old: OldRelease) -> Options:
    """Every row is taken, whatever its id, and each annotation source keeps its trust."""
    return Options(
        Selection(obo_ids=True),
        preprocess=old.preprocess,
        trust={source.name: source.trust for source in old.sources if source.kind == "annotations"},
        shards=old.layout.shards,
        replicas=old.layout.replicas,
    )
