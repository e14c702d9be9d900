"""Removing old releases, and what interrupted runs left behind."""

from dataclasses import dataclass

from linker.index.manifest import Pointer
from linker.store.protocol import Inspector, Writer
from loader.releases.publisher import locked
from loader.releases.records import SUPERSEDED, kept, live_manifest, superseded
from loader.workspace import remove_workspace


@dataclass(frozen=True)
class _Removal:
    staying: list[str]
    releases: list[str]
    collections: list[str]


def prune(store: Writer, keep: int, dry_run: bool) -> tuple[list[str], list[str]]:
    """Remove all but the live release and `keep` others. Returns the releases and collections."""
    if not store.records("collection"):
        Pointer.require(store)
    removal = _plan(store, keep)
    if not dry_run:
        with locked(store, expendable=lambda: _plan(store, keep).collections) as publisher:
            removal = _plan(store, keep)
            publisher.forget(removal.releases, removal.staying)
            publisher.drop(removal.collections)
            for name in store.record_names(SUPERSEDED):
                store.erase(f"{SUPERSEDED}/{name}")
            remove_workspace(store)
    return removal.releases, removal.collections


def _plan(store: Inspector, keep: int) -> _Removal:
    live = live_manifest(store)  # without it, nothing says which collections are in use
    manifests = {manifest.release: manifest for manifest in kept(store)}
    # The live release's ancestors are kept first, then the newest of the rest.
    ancestors: list[str] = []
    name = live.release if live else None
    while name is not None and name in manifests and name not in ancestors:
        ancestors.append(name)
        name = manifests[name].parent
    staying = list(dict.fromkeys([*ancestors, *reversed(manifests)]))[: keep + 1]
    used = {collection for name in staying for collection in manifests[name].collection_names}
    ours = {*store.records("collection"), *store.records("artifact"), *superseded(store)}
    ours.update(*(manifest.collection_names for manifest in manifests.values()))
    return _Removal(
        [name for name in manifests if name in staying],
        [name for name in store.records("release") if name not in staying],
        sorted(ours - used),
    )
