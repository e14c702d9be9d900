"""From a draft to a release that is in the store, though not yet published."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from linker.index.manifest import Manifest
from linker.index.schema import FILTER_FIELDS, FOLDER_INDEXES, SERVER_INDEXES
from linker.store.protocol import CollectionConfig, Writer
from loader.building.artifacts.storing import store_artifacts
from loader.building.indexing.builder import Builder
from loader.building.indexing.changes import Plan
from loader.building.indexing.vectors import VectorSources
from loader.workspace import Workspace


@dataclass(frozen=True)
class BuiltRelease:
    """The manifest still lacks a name, a time and a parent. The counts are of normal forms."""

    manifest: Manifest
    embedded: int
    reused: int


def build_release(
    store: Writer,
    work: Workspace,
    draft: Manifest,
    plans: Sequence[Plan],
    vectors: VectorSources,
    reusable: Sequence[Manifest],
    rebuild: bool = False,
) -> BuiltRelease:
    """The artifacts are files in the scratch folder, or are shared with `reusable` releases."""
    builder = Builder(store, work, draft.encoder, _config(store, draft), rebuild)
    with builder.building(plans, vectors) as finish:
        artifacts = store_artifacts(store, work.scratch, draft.layout, reusable)
        collections = finish()
    manifest = replace(draft, engine=store.engine, groups=collections.groups, artifacts=artifacts)
    return BuiltRelease(manifest, collections.embedded, collections.reused)


def _config(store: Writer, draft: Manifest) -> CollectionConfig:
    """An index costs time for every point even if it is empty, so a folder has few."""
    in_folder = FOLDER_INDEXES | {field: False for field in FILTER_FIELDS if draft.filters[field]}
    indexed = SERVER_INDEXES if store.has_direct_readers else in_folder
    return CollectionConfig(draft.encoder.dim, indexed, draft.layout)
