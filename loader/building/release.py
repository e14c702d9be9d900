"""From a draft to a release that is in the store, though not yet published."""

from collections.abc import Sequence
from dataclasses import dataclass

from linker.index.manifest import Manifest
from linker.store.protocol import Writer
from loader.building import selections
from loader.building.artifacts.drafts import Draft
from loader.building.artifacts.storing import store_artifacts
from loader.building.indexing.builder import Builder
from loader.building.indexing.changes import Plan
from loader.building.indexing.vectors import StoredVectors
from loader.building.settings import ChosenEncoder, IngestSettings
from loader.workspace import Workspace


@dataclass(frozen=True)
class BuiltRelease:
    """The manifest still lacks a name, id, time and parent. The counts are of normal forms."""

    manifest: Manifest
    embedded: int
    reused: int


def build_release(
    store: Writer,
    work: Workspace,
    draft: Draft,
    plans: Sequence[Plan],
    settings: IngestSettings,
    model: ChosenEncoder,
    vectors: StoredVectors,
    reusable: Sequence[Manifest],
) -> BuiltRelease:
    """Only what `vectors` lacks is embedded. Artifacts may be shared with `reusable` releases."""
    spec, encoder = model
    config = settings.config(store, spec, draft.filters)
    builder = Builder(store, work, spec, config, settings.options.rebuild)
    with builder.building(plans, vectors, encoder, draft.norm_hashes) as finish:
        artifacts = store_artifacts(store, draft.folder, settings.layout, reusable)
        collections = finish()
    manifest = Manifest(
        release="",
        id="",
        created="",
        parent=None,
        engine=store.engine,
        encoder=spec,
        preprocess=settings.normaliser.name,
        preprocess_version=settings.normaliser.version,
        groups=collections.groups,
        sources=draft.sources,
        ontology_ids=settings.selection.own_ids,
        layout=settings.layout,
        filters=draft.filters,
        artifacts=artifacts,
        fit=settings.inherited_fit(spec),
        tagger=settings.inherited_tagger(spec),
        selection=selections.stored(settings.selection),
    )
    return BuiltRelease(manifest, collections.embedded, collections.reused)
