"""Making an earlier or a staged release live. A rollback also restores a lost pointer."""

import logging
from itertools import takewhile

from linker.errors import DamagedError, InputError, LostPointerError
from linker.index.manifest import Manifest, Pointer, oldest_first
from linker.store.protocol import Writer
from loader.releases.publisher import locked
from loader.releases.records import readable, staged, unpublished

log = logging.getLogger(__name__)


def roll_back(store: Writer, name: str | None) -> Manifest:
    """To a named release, or to the one that the live release replaced."""
    _pointer(store, name)
    with locked(store, expendable=lambda: unpublished(store)) as publisher:
        if pointer := _pointer(store, name):
            manifest, releases = _whole_target(store, pointer, name), pointer.releases
            if manifest in staged(store):
                raise InputError(f"release {name} has never been live; use `loader publish {name}`")
        else:
            manifest, releases = _recovered(store, name)
        publisher.go_live(manifest, releases)
    return manifest


def publish(store: Writer, name: str, force: bool) -> Manifest:
    """Make a staged release live."""
    Pointer.require(store)
    with locked(store) as publisher:
        pointer = Pointer.require(store)
        manifest = _whole_target(store, pointer, name)
        if name != pointer.live and not manifest.is_staged:
            raise InputError(f"release {name} has been live before; use `loader rollback {name}`")
        if pointer.live not in (name, manifest.parent or "") and not force:
            raise InputError(
                f"release {pointer.live} was published after {name} was built, and would be "
                "undone; build it again, or insist with --force"
            )
        return publisher.promote(manifest)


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
    if not is_whole(store, target):
        whole = [other for other in pointer.releases if is_whole(store, other)]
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
    waiting = {manifest.release for manifest in staged(store)}
    before = takewhile(pointer.live.__ne__, pointer.releases)
    earlier = [name for name in before if name not in waiting]
    return earlier[-1] if earlier else None


def is_whole(store: Writer, release: str) -> bool:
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
    if not is_whole(store, name):
        log.warning(
            "release %s is damaged; run `loader ingest` on its sources with --rebuild", name
        )
    return manifests[releases.index(name)], releases
