"""What an update would change, and whether that looks like an accident."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from linker.errors import InputError, StoreError, UnavailableError
from linker.index import Collection, Entry, Manifest, Source
from linker.store import Inspector
from linker.text import Normaliser
from loader.staging.database import PSEUDO_GROUPS, RETIRED, Staging
from loader.staging.diff import Contents, Diff, diff

log = logging.getLogger(__name__)

MOST_REMOVED = 0.2
MOST_UNREADABLE = 0.01


@dataclass(frozen=True)
class Plan:
    """One group's new contents, and how they differ from its `live` collection."""

    group: str
    digest: str
    diff: Diff
    live: Collection | None

    @property
    def points(self) -> int:
        return len(self.diff.pending)


@dataclass(frozen=True)
class Change:
    names: int
    added: int
    removed: int
    changed: int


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


def compare(
    store: Inspector, staging: Staging, lexicon: Iterable[Entry], live: Manifest | None
) -> list[Plan]:
    groups = staging.make_points(lexicon)
    if not set(groups) - set(PSEUDO_GROUPS):
        raise InputError("the sources hold no usable name; check their rows and the options")
    current = {**live.groups, **live.additions, RETIRED: live.retired} if live else {}
    plans = []
    for group in groups:
        new = Contents.of((point.id, point.digest) for point in staging.points(group))
        digest, collection = new.digest(), current.get(group)
        old = new if collection and collection.digest == digest else Contents.of([])
        if collection and old is not new:
            try:
                old = Contents.stored(store, collection.name)
            except UnavailableError:
                raise
            except StoreError as error:
                log.debug("comparing %s with nothing: %s", group, error)
            store.unload(collection.name)
        plans.append(Plan(group, digest, diff(old, new), collection))
    return plans


def report_of(
    staging: Staging, plans: Sequence[Plan], live: Manifest | None, sources: list[Source]
) -> IngestReport:
    groups = {g: Change(0, 0, c.points, 0) for g, c in live.groups.items()} if live else {}
    groups |= {
        plan.group: Change(plan.points, plan.diff.added, len(plan.diff.removed), plan.diff.changed)
        for plan in plans
        if plan.group not in PSEUDO_GROUPS
    }
    return IngestReport(
        release=live.release if live else None,
        names=sum(change.names for change in groups.values()),
        added=sum(change.added for change in groups.values()),
        removed=sum(change.removed for change in groups.values()),
        embedded=0,
        reused=0,
        skipped=staging.unreadable.count + staging.without_concept.count,
        unreadable=staging.unreadable.count,
        published=False,
        groups=dict(sorted(groups.items())),
        sources=sources,
        missing_sources=_missing_sources(live, sources, staging) if live else [],
    )


def _missing_sources(live: Manifest, sources: Sequence[Source], staging: Staging) -> list[str]:
    """The live release's files, and the vocabularies of its codes, that the update lacks."""
    files = {source.name for source in live.sources} - {source.name for source in sources}
    coded = (live.filters or {}).get("sources", {}).keys() - staging.filters["sources"].keys()
    if missing := [*sorted(files), *sorted(coded - files)]:
        log.warning("this update lacks these sources of the live release: %s", ", ".join(missing))
    return missing


def check_update(
    report: IngestReport, staging: Staging, live: Manifest, normaliser: Normaliser, only_warn: bool
) -> None:
    if objection := _objection(report, staging, live, normaliser):
        if not only_warn:
            raise InputError(objection)
        log.warning("%s", objection)


def _objection(
    report: IngestReport, staging: Staging, live: Manifest, normaliser: Normaliser
) -> str | None:
    """Why an update looks like an accident."""
    # Another normaliser renames points rather than removing them.
    lost = report.removed if live.uses(normaliser) else live.names - report.names
    rows = staging.rows.total() + report.skipped
    changes = any(c.added or c.removed or c.changed for c in report.groups.values())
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
