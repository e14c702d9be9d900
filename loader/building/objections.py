"""Why an ingest looks like an accident: unreadable rows, a forgotten source, or many removals."""

import re
from collections.abc import Iterator, Sequence

from linker.index.manifest import Manifest, Source
from loader.building.artifacts.drafts import Draft
from loader.building.report import IngestReport
from loader.building.settings import IngestSettings

MOST_REMOVED = 0.2
MOST_UNREADABLE = 0.01
MOST_UNREADABLE_IN_A_SOURCE = 0.1

_CHOOSING_CODES = {"languages", "groups", "vocabularies", "without_vocabularies", "suppressed"}


def objections(draft: Draft, report: IngestReport, settings: IngestSettings) -> Iterator[str]:
    live = settings.live
    if any(c.added or c.removed or c.changed for c in report.groups.values()):
        yield from _to_unreadable_rows(draft, report, is_update=live is not None)
    if live:
        yield from _to_missing_sources(report, live, settings)
        yield from _to_removals(report, live, settings)


def _to_unreadable_rows(draft: Draft, report: IngestReport, is_update: bool) -> Iterator[str]:
    """One bad row does not stop a first ingest, however small its table is."""
    remedy = "mend them, or insist with --force"
    rows = sum(source.rows for source in report.sources) + report.skipped
    if report.unreadable > max(MOST_UNREADABLE * rows, 0 if is_update else 1):
        share = f"over {MOST_UNREADABLE:.0%}"
        yield f"{report.unreadable} of {rows} rows are unreadable, {share}; {remedy}"
    for source in report.sources:
        rows = source.rows + (unreadable := draft.unreadable[source.name])
        if unreadable > max(MOST_UNREADABLE_IN_A_SOURCE * rows, min(source.rows, 1)):
            yield f"{unreadable} of the {rows} rows of {source.name} are unreadable; {remedy}"


def _to_missing_sources(
    report: IngestReport, live: Manifest, settings: IngestSettings
) -> Iterator[str]:
    """A vocabulary's codes may go with the file that gave them, or because an option says so."""
    gone = [source for source in live.sources if source.name in report.missing_sources]
    missing = [source.name for source in gone if not _is_renamed(source, live, report)]
    has_dropped_a_file = any(_is_dropped(source.name, settings) for source in gone)
    if not (has_dropped_a_file or settings.options.explicit & _CHOOSING_CODES):
        files = {source.name.upper() for source in gone}
        missing += [name for name in report.missing_sources if name.upper() not in files]
    if missing := [name for name in missing if not _is_dropped(name, settings)]:
        drops = " ".join(f"--drop {name}" for name in missing)
        yield (
            f"this update lacks {', '.join(missing)}, which release {live.release} has; the "
            f"sources are the whole new release, so give each again, or give it up with {drops}"
        )


def _to_removals(report: IngestReport, live: Manifest, settings: IngestSettings) -> Iterator[str]:
    # Another normaliser renames points rather than removing them.
    lost = report.removed if live.uses(settings.normaliser) else live.names - report.names
    dropped = sum(source.rows for source in live.sources if _is_dropped(source.name, settings))
    if lost - dropped > MOST_REMOVED * live.names:
        yield (
            f"this update would remove {lost} of {live.names} names, over {MOST_REMOVED:.0%}; "
            "the sources are the whole new release, so check that none is missing, "
            "or insist with --force"
        )
    emptied = [group for group, change in report.groups.items() if not change.names]
    if live.selection is None and emptied and not (dropped or settings.selection.groups):
        yield (
            f"this update would remove all of {', '.join(emptied)}; release {live.release} does "
            "not record its options, so give its --group again, or insist with --force"
        )


def _is_dropped(name: str, settings: IngestSettings) -> bool:
    return name.upper() in map(str.upper, settings.options.drop)


def _is_renamed(gone: Source, live: Manifest, report: IngestReport) -> bool:
    """A new file of its kind replaces it if no name is lost, if the two names differ only in their
    numbers, or if each is the only vocabulary of that kind."""

    def of_its_kind(sources: Sequence[Source]) -> set[str]:
        return {source.name for source in sources if source.kind == gone.kind}

    before, now = of_its_kind(live.sources), of_its_kind(report.sources)
    is_only = len(before) == len(now) == 1 and gone.kind not in ("annotations", "aliases")
    return any(
        is_only or not report.removed or _letters(new) == _letters(gone.name)
        for new in now - before
    )


def _letters(name: str) -> str:
    return re.sub(r"[\W\d_]", "", name.lower())
