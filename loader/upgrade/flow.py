"""The flow of `loader upgrade`: check every old release, convert each, then switch to them all.

Until the manifests are written, the index is as it was, with some further collections. A run that
is killed finds the finished ones again.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import msgspec

from linker.errors import REPAIR, DamagedError, InputError, LostPointerError, StoreError
from linker.index.manifest import Manifest, OutdatedError, Pointer, oldest_first
from linker.index.name_table import NAME_TABLE
from linker.store.protocol import Writer
from loader.releases.publisher import Publisher
from loader.releases.records import SUPERSEDED, unpublished
from loader.upgrade.conversion import Converter
from loader.upgrade.old_releases import OldRelease

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class UpgradeReport:
    """The names of releases, oldest first. `embedded` counts distinct strings."""

    upgraded: list[str]
    current: list[str]
    dropped: list[str]
    embedded: int = 0


@dataclass
class _Survey:
    """The kept releases, oldest first. `pointer` is None if it is lost."""

    pointer: Pointer | None
    staying: list[str]
    dropped: list[str]
    old: list[OldRelease] = field(default_factory=list)
    current: list[Manifest] = field(default_factory=list)

    def report(self, embedded: int = 0) -> UpgradeReport:
        upgraded, current = ([r.release for r in part] for part in (self.old, self.current))
        return UpgradeReport(upgraded, current, self.dropped, embedded)


def upgrade(
    store: Writer, dry_run: bool = False, drop: Sequence[str] = (), encoder_copy: str | None = None
) -> UpgradeReport:
    """Bring every kept release to today's format, except those that the user gives up in `drop`."""
    survey = _survey(store, drop)
    if dry_run:
        _check_whole(store, survey)
        return survey.report()
    with store.lock() as still_locked:
        publisher, survey = Publisher(store, still_locked), _survey(store, drop)
        _check_whole(store, survey)

        converter, manifests = Converter(store, survey.current, encoder_copy), []
        for old in survey.old:
            with _naming_damage(old.release, survey):
                manifests.append(converter.convert(old))

        _supersede(store, [old.release for old in survey.old] + survey.dropped)
        # The live release comes last, so that no program starts on an index that is half upgraded.
        live = survey.pointer.live if survey.pointer else None
        for manifest in sorted(manifests, key=lambda manifest: manifest.release == live):
            publisher.write_manifest(manifest)
        if survey.dropped:
            _give_up(store, publisher, survey)
        publisher.repair_aliases()
        if survey.old and survey.pointer:
            publisher.drop(unpublished(store))
    _advise(survey)
    return survey.report(converter.embedded)


def _survey(store: Writer, drop: Sequence[str]) -> _Survey:
    try:
        pointer = Pointer.require(store)
    except LostPointerError:
        pointer = None  # Restoring it takes `loader rollback`, which needs today's format.
    names = pointer.releases if pointer else oldest_first(store.records("release"))
    staying = [name for name in names if name not in drop]
    if not staying or not set(drop) <= {*names, *store.record_names("release")}:
        raise InputError(f"--drop takes some, but not all, of these releases: {', '.join(names)}")
    survey = _Survey(pointer, staying, list(dict.fromkeys(drop)))
    unreadable = []
    for name in staying:
        manifest = _any_manifest(store, name)
        if isinstance(manifest, OldRelease):
            survey.old.append(manifest)
        elif manifest:
            survey.current.append(manifest)
        else:
            unreadable.append(name)
    if unreadable and (survey.old or not survey.current):
        raise _damaged(unreadable[0], "its manifest is missing or unreadable;", survey)
    for name in unreadable:
        log.warning("the manifest of release %s is damaged; `loader prune` removes it", name)
    return survey


def _any_manifest(store: Writer, release: str) -> Manifest | OldRelease | None:
    """None if it is missing or damaged."""
    with suppress(DamagedError, msgspec.ValidationError):
        try:
            return Manifest.read(store, release)
        except OutdatedError:
            return msgspec.convert(store.read(f"release/{release}"), OldRelease)
    return None


def _check_whole(store: Writer, survey: _Survey) -> None:
    checked = set()
    for old in survey.old:
        if (parts := tuple(old.collection_names)) not in checked:
            with _naming_damage(old.release, survey):
                old.check(store)
            checked.add(parts)


@contextmanager
def _naming_damage(release: str, survey: _Survey) -> Iterator[None]:
    """The usual repair does not work on an old release, so an error that advises it is reworded."""
    try:
        yield
    except StoreError as error:
        if not str(error).endswith(REPAIR):
            raise
        raise _damaged(release, str(error).removesuffix(REPAIR), survey) from error


def _damaged(release: str, fault: str, survey: _Survey) -> DamagedError:
    if len(survey.staying) > 1:
        options = " ".join(f"--drop {name}" for name in (*survey.dropped, release))
        remedy = f"give the release up with `loader upgrade {options}`"
    else:
        remedy = "ingest into a new index"
    return DamagedError(
        f"release {release} cannot be upgraded, so none was: {fault.rstrip()} restore a backup, "
        f"or {remedy}"
    )


def _supersede(store: Writer, releases: Sequence[str]) -> None:
    """List their old collections, which no manifest will name, so that they last until a prune."""
    for name in releases:
        if isinstance(old := _any_manifest(store, name), OldRelease):
            record = {"version": 1, "collections": old.names_to_drop(store)}
            store.write(f"{SUPERSEDED}/{name}", record)


def _give_up(store: Writer, publisher: Publisher, survey: _Survey) -> None:
    if survey.pointer and survey.pointer.live in survey.dropped:
        newest = Manifest.read(store, survey.staying[-1])
        log.warning("release %s is now live, in place of %s", newest.release, survey.pointer.live)
        publisher.go_live(newest, survey.staying)
    if survey.pointer:
        publisher.forget(survey.dropped, survey.staying)
    else:
        for name in survey.dropped:
            store.erase(f"release/{name}")


def _advise(survey: _Survey) -> None:
    if survey.pointer is None:
        log.warning("no release is live; choose one with `loader rollback %s`", survey.staying[-1])
    elif any(
        r.release == survey.pointer.live and NAME_TABLE not in r.artifacts for r in survey.old
    ):
        log.info(
            "versions before 0.4 stored no terms of MedDRA's levels, and version 0.1 no hierarchy; "
            "`loader ingest` on the sources adds them, and embeds nothing again"
        )
