"""Making a kept release live again, which also restores a lost pointer."""

import logging

from linker.errors import DamagedError, InputError, LostPointerError
from linker.index.manifest import Manifest, Pointer, oldest_first
from linker.store.protocol import Writer
from loader.releases.publisher import locked
from loader.releases.records import readable, unpublished

log = logging.getLogger(__name__)


def roll_back(store: Writer, name: str | None) -> Manifest:
    """To a named release, or to the one that the live release replaced."""
    _pointer(store, name)
    with locked(store, expendable=lambda: unpublished(store)) as publisher:
        if pointer := _pointer(store, name):
            manifest, releases = _whole_target(store, pointer, name), pointer.releases
        else:
            manifest, releases = _recovered(store, name)
        publisher.go_live(manifest, releases)
    return manifest


def _pointer(store: Writer, name: str | None) -> Pointer | None:
    """None if it is lost and the user has said which release to restore."""
    try:
        return Pointer.require(store)
    except LostPointerError:
        if name not in store.records("release"):
            raise
        return None


def _whole_target(store: Writer, pointer: Pointer, name: str | None) -> Manifest:
    target = name or _replaced(store, pointer)
    if target is None or target not in pointer.releases:
        problem = f"no release is named {name}" if name else "no earlier release is kept"
        raise InputError(f"{problem}; name one of {', '.join(pointer.releases)}")
    if not _is_whole(store, target):
        whole = [other for other in pointer.releases if _is_whole(store, other)]
        others = f"name a whole one ({', '.join(whole)}), or " if whole else ""
        raise InputError(
            f"release {target} is damaged; {others}run `loader ingest` on its sources with "
            "--rebuild, or restore a backup"
        )
    return Manifest.read(store, target)


def _replaced(store: Writer, pointer: Pointer) -> str | None:
    """The live release's parent. If its manifest is damaged, the release published before it."""
    for live in readable(store, [pointer.live]):
        return live.parent
    earlier = pointer.releases[: pointer.releases.index(pointer.live)]
    return earlier[-1] if earlier else None


def _is_whole(store: Writer, release: str) -> bool:
    try:
        manifest = Manifest.read(store, release)
        manifest.check(store)
        for artifact in manifest.artifacts.values():
            artifact.verify(store)
    except DamagedError:
        return False
    return True


def _recovered(store: Writer, name: str | None) -> tuple[Manifest, list[str]]:
    """Damaged collections are no obstacle here, since rebuilding them needs a pointer."""
    manifests = readable(store, oldest_first(store.records("release")))
    releases = [manifest.release for manifest in manifests]
    if name not in releases:
        others = f"name one of {', '.join(releases)}, or " if releases else ""
        raise DamagedError(
            f"the manifest of release {name} is damaged too; {others}restore a backup, or ingest "
            "into a new index"
        )
    if not _is_whole(store, name):
        log.warning(
            "release %s is damaged; run `loader ingest` on its sources with --rebuild", name
        )
    return manifests[releases.index(name)], releases
