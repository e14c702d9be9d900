"""What a draft would change in the live release."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from linker.index.manifest import Manifest, Source
from loader.building.artifacts.drafts import Draft
from loader.building.checking import Check
from loader.building.indexing.changes import Change, Plan


@dataclass(frozen=True)
class IngestReport:
    """`names` counts points. `embedded` and `reused` count distinct strings."""

    release: str | None
    names: int
    added: int
    removed: int
    skipped: int
    unreadable: int
    groups: dict[str, Change]
    sources: list[Source]
    missing_sources: list[str]
    unresolved_targets: list[str]
    embedded: int = 0
    reused: int = 0
    published: bool = False
    staged: bool = False
    check: Check | None = None
    corrections_copied: int = 0
    unapplied_corrections: list[str] = field(default_factory=list)


def report_of(draft: Draft, plans: Sequence[Plan], live: Manifest | None) -> IngestReport:
    groups = {g: Change(0, 0, c.points, 0) for g, c in live.groups.items()} if live else {}
    groups |= {plan.group: plan.change for plan in plans}
    return IngestReport(
        release=live.release if live else None,
        names=sum(change.names for change in groups.values()),
        added=sum(change.added for change in groups.values()),
        removed=sum(change.removed for change in groups.values()),
        skipped=draft.skipped,
        unreadable=draft.unreadable.total(),
        groups=dict(sorted(groups.items())),
        sources=draft.sources,
        missing_sources=_missing_sources(draft, live) if live else [],
        unresolved_targets=draft.unresolved_targets,
    )


def _missing_sources(draft: Draft, live: Manifest) -> list[str]:
    """The live release's files, and the vocabularies of its codes, that the update lacks."""
    files = {source.name for source in live.sources} - {source.name for source in draft.sources}
    coded = live.filters["sources"].keys() - draft.filters["sources"].keys()
    return [*sorted(files), *sorted(coded - files)]
