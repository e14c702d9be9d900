"""What an update would change, and whether that looks like an accident."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from linker.encoder.lazy import LazyEncoder
from linker.errors import DamagedError, InputError, StoreError, UnavailableError
from linker.index.manifest import Collection, FilterCounts, Manifest, Source
from linker.index.name_table import NameTable
from linker.index.release import Release
from linker.store.protocol import Inspector
from linker.text.normalise.normalisers import Normaliser
from loader.indexing.diff import Contents, Diff, diff

log = logging.getLogger(__name__)

MOST_REMOVED = 0.2
MOST_UNREADABLE = 0.01


@dataclass(frozen=True)
class Change:
    names: int
    added: int
    removed: int
    changed: int


@dataclass(frozen=True)
class Plan:
    """One group's new contents, and how they differ from its `live` collection.

    `change` counts every name whose facts differ, and `diff` only the points to be rewritten.
    """

    group: str
    digest: str
    ids: str
    change: Change
    diff: Diff
    live: Collection | None

    @property
    def points(self) -> int:
        return self.change.names


@dataclass(frozen=True)
class IngestReport:
    """`names` counts points. `embedded` and `reused` count distinct strings."""

    release: str | None
    names: int
    added: int
    removed: int
    embedded: int
    reused: int
    skipped: int
    unreadable: int
    published: bool
    groups: dict[str, Change]
    sources: list[Source]
    missing_sources: list[str]
    unapplied_corrections: list[str] = field(default_factory=list)
    unresolved_targets: list[str] = field(default_factory=list)


def compare(store: Inspector, table: NameTable, live: Manifest | None) -> list[Plan]:
    plans = []
    for group in table.groups:
        facts, points = _contents(store, table, group)
        old_facts, old_points = _live_contents(store, live, group)
        found = diff(old_facts, facts)
        change = Change(len(facts), found.added, len(found.removed), found.changed)
        collection, pending = live.groups.get(group) if live else None, diff(old_points, points)
        plans.append(
            Plan(group, points.digest(), points.digest_of_ids(), change, pending, collection)
        )
    return plans


def _contents(store: Inspector, table: NameTable, group: str) -> tuple[Contents, Contents]:
    """With the digests of all facts, and with those of what this store's points hold."""
    facts = Contents.listed(table, group, whole_payloads=True)
    return facts, facts if store.has_direct_readers else Contents.listed(table, group, False)


def _live_contents(
    store: Inspector, live: Manifest | None, group: str
) -> tuple[Contents, Contents]:
    """Without a name table that has digests, every point that stays counts as changed."""
    stored = Contents.of([])
    if live and group in live.groups:
        if live.lean:
            with suppress(DamagedError):
                return _contents(
                    store, Release(store, live, LazyEncoder(live.encoder)).table, group
                )
        try:
            stored = Contents.stored(store, live.groups[group].name)
        except UnavailableError:
            raise
        except StoreError as error:
            log.debug("comparing %s with nothing: %s", group, error)
        store.unload(live.groups[group].name)
    return stored, stored


def report_of(
    plans: Sequence[Plan],
    live: Manifest | None,
    sources: list[Source],
    filters: FilterCounts,
    skipped: int,
    unreadable: int,
) -> IngestReport:
    groups = {g: Change(0, 0, c.points, 0) for g, c in live.groups.items()} if live else {}
    groups |= {plan.group: plan.change for plan in plans}
    return IngestReport(
        release=live.release if live else None,
        names=sum(change.names for change in groups.values()),
        added=sum(change.added for change in groups.values()),
        removed=sum(change.removed for change in groups.values()),
        embedded=0,
        reused=0,
        skipped=skipped,
        unreadable=unreadable,
        published=False,
        groups=dict(sorted(groups.items())),
        sources=sources,
        missing_sources=_missing_sources(live, sources, filters) if live else [],
    )


def _missing_sources(live: Manifest, sources: Sequence[Source], filters: FilterCounts) -> list[str]:
    """The live release's files, and the vocabularies of its codes, that the update lacks."""
    files = {source.name for source in live.sources} - {source.name for source in sources}
    coded = (live.filters or {}).get("sources", {}).keys() - filters["sources"].keys()
    if missing := [*sorted(files), *sorted(coded - files)]:
        log.warning("this update lacks these sources of the live release: %s", ", ".join(missing))
    return missing


def check_update(
    report: IngestReport, live: Manifest, normaliser: Normaliser, only_warn: bool
) -> None:
    if objection := _objection(report, live, normaliser):
        if not only_warn:
            raise InputError(objection)
        log.warning("%s", objection)


def _objection(report: IngestReport, live: Manifest, normaliser: Normaliser) -> str | None:
    """Why an update looks like an accident."""
    # Another normaliser renames points rather than removing them.
    lost = report.removed if live.uses(normaliser) else live.names - report.names
    rows = sum(source.rows for source in report.sources) + report.skipped
    changes = any(c.added or c.removed or (c.changed and live.lean) for c in report.groups.values())
    if lost > MOST_REMOVED * live.names:
        return (
            f"this update would remove {lost} of {live.names} names, over {MOST_REMOVED:.0%}; "
            "the sources are the whole new release, so check that none is missing, "
            "or insist with --force"
        )
    if changes and report.unreadable > MOST_UNREADABLE * rows:
        return (
            f"{report.unreadable} of {rows} rows are unreadable, over {MOST_UNREADABLE:.0%}; "
            "mend them, or insist with --force"
        )
    return None
