"""Publishing, rolling back and pruning. Each commits with one write, of the pointer."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from secrets import token_hex

from linker.errors import InputError
from linker.store.base import Store
from linker.store.manifest import Manifest, Pointer

log = logging.getLogger(__name__)


def live_manifest(store: Store) -> Manifest | None:
    pointer = Pointer.read(store)
    return Manifest.read(store, pointer.live) if pointer else None


def kept(store: Store) -> list[Manifest]:
    pointer = Pointer.read(store)
    return [Manifest.read(store, name) for name in pointer.releases] if pointer else []


def unpublished(store: Store) -> list[str]:
    """Our collections that no kept release uses: the remains of interrupted runs."""
    used = {collection.name for manifest in kept(store) for collection in manifest.collections}
    return [name for name in store.records("collection") if name not in used]


def stale_aliases(store: Store, live: Manifest) -> dict[str, str | None]:
    """The changes that would aim the aliases at the live release."""
    aliases = store.aliases()
    if aliases is None:
        return {}
    ours = store.records("collection")
    wanted: dict[str, str | None] = {g: None for g, name in aliases.items() if name in ours}
    wanted |= {group: collection.name for group, collection in live.groups.items()}
    return {group: name for group, name in wanted.items() if aliases.get(group) != name}


def new_identity(store: Store, name: str | None) -> tuple[str, str, str]:
    """A free release name, a unique id and the time."""
    pointer, now = Pointer.read(store), datetime.now(UTC)
    taken = {release.lower() for release in pointer.releases} if pointer else set()
    if name is None:
        today = f"{now:%Y-%m-%d}."
        numbers = [t.removeprefix(today) for t in taken if t.startswith(today)]
        name = f"{today}{max((int(n) for n in numbers if n.isdecimal()), default=0) + 1}"
    elif name.lower() in taken:
        raise InputError(f"a release named {name} exists and cannot change; choose another name")
    return name, token_hex(8), now.isoformat(timespec="seconds")


def check_name(name: str | None) -> None:
    if name is not None and not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.+-]{0,63}", name):
        raise InputError(
            f"{name!r} cannot name a release; use up to 64 Latin letters, digits and _.+-"
        )


class Editor:
    """The changes that only the holder of the index's lock may make."""

    def __init__(self, store: Store, still_locked: Callable[[], None]) -> None:
        self._store = store
        self._still_locked = still_locked

    def publish(self, manifest: Manifest) -> None:
        pointer = Pointer.read(self._store)
        self._still_locked()
        manifest.write(self._store)
        self._go_live(manifest, [*(pointer.releases if pointer else []), manifest.release])

    def rollback(self, name: str | None) -> Manifest:
        """To a named release, or to the one that the live release replaced."""
        pointer = Pointer.require(self._store)
        target = name or Manifest.read(self._store, pointer.live).parent
        if target is None or target not in pointer.releases:
            problem = f"no release is named {name}" if name else "no earlier release is kept"
            raise InputError(f"{problem}; name one of {', '.join(pointer.releases)}")
        manifest = Manifest.read(self._store, target)
        for collection in manifest.collections:
            if self._store.count(collection.name) != collection.points:
                raise InputError(
                    f"release {target} has lost points from {collection.name}; "
                    "choose another, or ingest its sources again with --rebuild"
                )
        self._go_live(manifest, pointer.releases)
        return manifest

    def prune(self, keep: int, dry_run: bool) -> tuple[list[str], list[str]]:
        """Remove all but the live release and `keep` others. Returns releases and collections."""
        pointer = Pointer.read(self._store)
        manifests = {manifest.release: manifest for manifest in kept(self._store)}
        # The line that rollback would follow is kept first, then the newest of the rest.
        line: list[str] = []
        name = pointer.live if pointer else None
        while name is not None and name in manifests and name not in line:
            line.append(name)
            name = manifests[name].parent
        staying = list(dict.fromkeys([*line, *reversed(manifests)]))[: keep + 1]
        used = {c.name for name in staying for c in manifests[name].collections}
        going = [name for name in self._store.records("release") if name not in staying]
        unused = [name for name in self._store.records("collection") if name not in used]
        if not dry_run:
            self._still_locked()
            if pointer and going:
                replace(pointer, releases=[n for n in manifests if n in staying]).write(self._store)
            for name in going:
                self._store.erase(f"release/{name}")
            self.drop(unused)
        return going, unused

    def drop(self, collections: list[str]) -> None:
        claims = self._store.records("collection")
        for name in collections:
            self._still_locked()
            # Half dropped, it must not be taken for a finished collection.
            if claims[name].get("verified"):
                self._store.write(f"collection/{name}", claims[name] | {"verified": False})
            self._store.drop(name)
            self._store.erase(f"collection/{name}")

    def repair_aliases(self) -> None:
        live = live_manifest(self._store)
        if live and (changes := stale_aliases(self._store, live)):
            self._store.point_aliases(changes)

    def _go_live(self, manifest: Manifest, releases: list[str]) -> None:
        self._still_locked()
        Pointer(manifest.release, manifest.id, releases).write(self._store)
        self.repair_aliases()


@contextmanager
def editing(store: Store) -> Iterator[Editor]:
    Pointer.read(store)  # an index of another format is refused before anything is written to it
    with store.lock() as still_locked:
        editor = Editor(store, still_locked)
        editor.repair_aliases()
        yield editor
