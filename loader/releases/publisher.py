"""The changes that only the holder of an index's lock may make."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from secrets import token_hex

import msgspec

from linker.errors import DamagedError, FullError, InputError, LostPointerError
from linker.index.manifest import Manifest, Pointer
from linker.store.protocol import Writer
from loader.releases.records import collection_records, kept, live_manifest, stale_aliases

log = logging.getLogger(__name__)


def differs(draft: Manifest, live: Manifest) -> bool:
    """Whether readers could tell them apart. Renaming a vocabulary's file does not count."""

    def substance(manifest: Manifest) -> object:
        annotations = (s for s in manifest.sources if s.kind == "annotations")
        trust = {source.name: (source.trust, source.trust_given) for source in annotations}
        versions = {(s.kind, s.version) for s in manifest.sources if s.version}
        bare = replace(
            manifest, release="", id="", created="", parent=None, sources=[], is_staged=False
        )
        # Releases up to 0.5 lack these two, and gain them with their next real change.
        bare = bare if live.selection else replace(bare, selection=None)
        return replace(bare, encoder_trust=None), trust, versions

    return substance(draft) != substance(live)


def check_name(name: str | None) -> None:
    if name is not None and not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.+-]{0,63}", name):
        raise InputError(
            f"{name!r} cannot name a release; use up to 64 Latin letters, digits and _.+-"
        )


class Publisher:
    def __init__(self, store: Writer, still_locked: Callable[[], None]) -> None:
        self._store = store
        self._still_locked = still_locked

    def check_free(self, name: str | None) -> None:
        if name and not self.is_free(name):
            raise InputError(
                f"a release named {name} exists and cannot change; choose another name"
            )

    def publish(self, draft: Manifest, name: str | None) -> Manifest:
        manifest = self._written(replace(draft, is_staged=False), name)
        self.go_live(manifest, [*self._releases(), manifest.release])
        return manifest

    def stage(self, draft: Manifest, name: str | None) -> Manifest:
        """Keep a release that readers may name, but that is not live."""
        manifest = self._written(replace(draft, is_staged=True), name)
        live = Pointer.read(self._store) or Pointer("", "")
        replace(live, releases=[*live.releases, manifest.release]).write(self._store)
        return manifest

    def promote(self, manifest: Manifest) -> Manifest:
        """Make a kept release live. The parent of a staged one is the release that it replaces."""
        pointer = Pointer.require(self._store)
        if not manifest.is_staged:
            self.go_live(manifest, pointer.releases)
            return manifest
        if pointer.live != manifest.release:
            self.write_manifest(manifest := replace(manifest, parent=pointer.live or None))
        others = [name for name in pointer.releases if name != manifest.release]
        self.go_live(manifest, [*others, manifest.release])
        # Until now a kill would have left it staged, and so safe from a prune.
        (manifest := replace(manifest, is_staged=False)).write(self._store)
        return manifest

    def is_free(self, name: str) -> bool:
        """Case is ignored, as some file systems ignore it."""
        return name.lower() not in map(str.lower, self._releases())

    def _written(self, draft: Manifest, name: str | None) -> Manifest:
        """By default a release is named by the date and a number. A copy brings its id."""
        self.check_free(name)
        if (pointer := Pointer.read(self._store)) is None:
            # A manifest without a pointer would mean that the pointer is lost.
            (pointer := Pointer("", "")).write(self._store)
        now = datetime.now(UTC)
        today = f"{now:%Y-%m-%d}."
        numbers = [n.removeprefix(today) for n in self._releases() if n.startswith(today)]
        number = max((int(n) for n in numbers if n.isdecimal()), default=0) + 1
        manifest = replace(
            draft,
            release=name or f"{today}{number}",
            id=draft.id or token_hex(8),
            created=now.isoformat(timespec="seconds"),
            parent=pointer.live or None,
        )
        self.write_manifest(manifest)
        return manifest

    def write_manifest(self, manifest: Manifest) -> None:
        self._still_locked()
        manifest.check(self._store)
        manifest.write(self._store)

    def go_live(self, manifest: Manifest, releases: list[str]) -> None:
        self._still_locked()
        Pointer(manifest.release, manifest.id, releases).write(self._store)
        self.repair_aliases()

    def forget(self, releases: Sequence[str], staying: list[str]) -> None:
        self._still_locked()
        pointer = Pointer.read(self._store)
        if pointer and pointer.releases != staying:
            replace(pointer, releases=staying).write(self._store)
        for name in releases:
            self._store.erase(f"release/{name}")
        in_use = {record.get("tagger") for record in self._store.records("release").values()}
        for name in self._store.records("tagger").keys() - in_use:
            self._store.erase(f"tagger/{name}")

    def drop(self, collections: Sequence[str]) -> None:
        records = collection_records(self._store)
        for name in collections:
            self._still_locked()
            # If the drop is interrupted, what is left must not pass for a finished collection.
            if name in records and records[name].verified:
                msgspec.structs.replace(records[name], verified=False).write(self._store, name)
            self._store.drop(name)
            for kind in ("collection", "artifact"):
                self._store.erase(f"{kind}/{name}")

    def repair_aliases(self) -> None:
        """Does nothing if the live release is damaged, so that a command can go on to mend it."""
        with suppress(DamagedError, LostPointerError):
            live = live_manifest(self._store)
            if live and (changes := stale_aliases(self._store, live)):
                for group in changes.keys() & live.groups.keys():
                    self._store.check(live.groups[group].name, live.groups[group].points)
                self._store.point_collection_aliases(changes)

    def _releases(self) -> list[str]:
        pointer = Pointer.read(self._store)
        return pointer.releases if pointer else []


@contextmanager
def locked(
    store: Writer, expendable: Callable[[], Sequence[str]] | None = None
) -> Iterator[Publisher]:
    """Become the index's only writer.

    If a server is too full to take the lease, the `expendable` collections are dropped first.
    That needs no lease, since no other loader can write either.
    """
    with suppress(LostPointerError):
        kept(store)  # refuses a release of another format before anything is written
    with ExitStack() as stack:
        try:
            still_locked = stack.enter_context(store.lock())
        except FullError:
            if not (collections := expendable() if expendable else []):
                raise
            log.info("the server is full: dropping %d unused collections first", len(collections))
            for name in collections:
                store.drop(name)
            still_locked = stack.enter_context(store.lock())
        publisher = Publisher(store, still_locked)
        publisher.repair_aliases()
        yield publisher
