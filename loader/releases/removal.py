"""Removing old releases, and what interrupted runs left behind."""

from collections.abc import Sequence
from dataclasses import dataclass

from linker.errors import InputError
from linker.index.manifest import Pointer
from linker.store.protocol import Inspector, Writer
from loader.releases.publisher import locked
from loader.releases.records import SUPERSEDED, kept, live_manifest, staged, superseded
from loader.workspace import remove_workspace


@dataclass(frozen=True)
class Removal:
    """The releases that stay, and the releases and collections that go."""

    staying: list[str]
    releases: list[str]
    collections: list[str]


def prune(store: Writer, keep: int, dry_run: bool, drop: Sequence[str] = ()) -> Removal:
    """Remove all but the live release and `keep` others. A staged one stays unless in `drop`."""
    if not store.records("collection"):
        Pointer.require(store)
    removal = _plan(store, keep, drop)
    if not dry_run:
        with locked(store, expendable=lambda: _plan(store, keep, drop).collections) as publisher:
            removal = _plan(store, keep, drop)
            publisher.forget(removal.releases, removal.staying)
            publisher.drop(removal.collections)
            for name in store.record_names(SUPERSEDED):
                store.erase(f"{SUPERSEDED}/{name}")
            remove_workspace(store)
    return removal


def _plan(store: Inspector, keep: int, drop: Sequence[str]) -> Removal:
    live = live_manifest(store)  # without it, nothing says which collections are in use
    manifests = {manifest.release: manifest for manifest in kept(store)}
    # The live release's ancestors are kept first, then the newest of the rest.
    ancestors: list[str] = []
    name = live.release if live else None
    while name is not None and name in manifests and name not in ancestors:
        ancestors.append(name)
        name = manifests[name].parent
    waiting = [manifest.release for manifest in staged(store)]
    if unknown := set(drop) - set(waiting):
        choices = ", ".join(waiting) or "none"
        raise InputError(f"no staged release is named {min(unknown)}; --drop takes {choices}")
    by_priority = [n for n in dict.fromkeys([*ancestors, *reversed(manifests)]) if n not in waiting]
    # A fit's release shares all its collections with its parent, so the two count as one.
    contents = {name: frozenset(manifests[name].collection_names) for name in by_priority}
    wanted = list(dict.fromkeys(contents.values()))[: keep + 1]
    staying = (
        [name for name in by_priority if contents[name] in wanted] if keep else by_priority[:1]
    )
    staying += [name for name in waiting if name not in drop]
    used = {collection for name in staying for collection in manifests[name].collection_names}
    ours = {*store.records("collection"), *store.records("artifact"), *superseded(store)}
    ours.update(*(manifest.collection_names for manifest in manifests.values()))
    return Removal(
        [name for name in manifests if name in staying],
        [name for name in store.records("release") if name not in staying],
        sorted(ours - used),
    )
