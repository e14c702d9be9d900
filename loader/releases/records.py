"""What an index's records say of its releases and collections, even if some are damaged."""

from collections.abc import Iterable
from contextlib import suppress

import msgspec

from linker.errors import DamagedError
from linker.index.manifest import Manifest, Pointer
from linker.store.protocol import Inspector, Json, Layout, Writer

SUPERSEDED = "superseded"
"""The kind of record that lists what a release consisted of before `loader upgrade`."""


class CollectionRecord(msgspec.Struct, frozen=True, omit_defaults=True):
    """Written before its collection, so that whatever a crash leaves is known to be ours.

    `space` is that of the encoder which made its vectors.
    """

    group: str
    space: str
    digest: str
    layout: Layout
    verified: bool = False
    indexed: dict[str, bool] = {}

    def write(self, store: Writer, collection: str) -> None:
        store.write(f"collection/{collection}", msgspec.to_builtins(self))


def collection_records(store: Inspector) -> dict[str, CollectionRecord]:
    """A damaged record still marks its collection as ours, but as one that was never verified."""

    def parsed(record: Json) -> CollectionRecord:
        try:
            return msgspec.convert(record, CollectionRecord)
        except msgspec.ValidationError:
            return CollectionRecord("", "", "", Layout())

    return {name: parsed(record) for name, record in store.records("collection").items()}


def readable(store: Inspector, releases: Iterable[str]) -> list[Manifest]:
    manifests = []
    for name in releases:
        with suppress(DamagedError):
            manifests.append(Manifest.read(store, name))
    return manifests


def kept(store: Inspector) -> list[Manifest]:
    """The kept releases whose manifests can be read, oldest first."""
    pointer = Pointer.read(store)
    return readable(store, pointer.releases) if pointer else []


def staged(store: Inspector) -> list[Manifest]:
    """The releases that wait for `loader publish`."""
    pointer = Pointer.read(store)
    return [m for m in kept(store) if m.is_staged and pointer and m.release != pointer.live]


def live_manifest(store: Inspector, or_newest: bool = False) -> Manifest | None:
    """With `or_newest`, the newest readable manifest stands in for a damaged one."""
    pointer = Pointer.read(store)
    try:
        return Manifest.read(store, pointer.live) if pointer and pointer.live else None
    except DamagedError:
        if not or_newest:
            raise
        return next((m for m in reversed(kept(store)) if not m.is_staged), None)


def superseded(store: Inspector) -> set[str]:
    """Running programs may still read these collections, so only `loader prune` removes them."""
    records = store.records(SUPERSEDED).values()
    return {name for record in records for name in record.get("collections", ())}


def unpublished(store: Inspector) -> list[str]:
    """Our collections and artifacts that no kept release uses: the remains of interrupted runs."""
    pointer, manifests = Pointer.read(store), kept(store)
    used = {name for manifest in manifests for name in manifest.collection_names} | superseded(
        store
    )
    records, artifacts = collection_records(store), store.records("artifact")
    if pointer and len(manifests) < len(pointer.releases):
        # Any finished part may belong to the release whose manifest is damaged.
        used |= {name for name, record in records.items() if record.verified} | {*artifacts}
    return [name for name in (*records, *artifacts) if name not in used]


def stale_aliases(store: Inspector, live: Manifest) -> dict[str, str | None]:
    """The changes that would aim the aliases at the live release."""
    aliases = store.collection_aliases()
    if aliases is None:
        return {}
    ours = store.records("collection")
    wanted: dict[str, str | None] = {g: None for g, name in aliases.items() if name in ours}
    wanted |= {group: collection.name for group, collection in live.groups.items()}
    return {group: name for group, name in wanted.items() if aliases.get(group) != name}
