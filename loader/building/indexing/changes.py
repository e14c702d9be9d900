"""What an update changes in each group."""

import logging
from contextlib import suppress
from dataclasses import dataclass

from linker.encoder.lazy import LazyEncoder
from linker.errors import DamagedError, StoreError, UnavailableError
from linker.index.manifest import Collection, Manifest
from linker.index.name_table import NameTable
from linker.index.release import Release
from linker.store.protocol import Inspector
from loader.releases.contents import Contents, Diff, diff

log = logging.getLogger(__name__)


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


def compare(store: Inspector, table: NameTable, live: Manifest | None) -> list[Plan]:
    plans = []
    for group in table.groups:
        facts, points = _contents(store, table, group)
        live_facts, live_points = _live_contents(store, live, group)
        in_facts = diff(live_facts, facts)
        plans.append(
            Plan(
                group=group,
                digest=points.digest(),
                ids=points.digest_of_ids(),
                change=Change(len(facts), in_facts.added, len(in_facts.removed), in_facts.changed),
                diff=diff(live_points, points),
                live=live.groups.get(group) if live else None,
            )
        )
    return plans


def _contents(store: Inspector, table: NameTable, group: str) -> tuple[Contents, Contents]:
    """With the digests of all facts, and with those of what this store's points hold."""
    facts = Contents.listed(table, group, whole_payloads=True)
    return facts, facts if store.has_direct_readers else Contents.listed(table, group, False)


def _live_contents(
    store: Inspector, live: Manifest | None, group: str
) -> tuple[Contents, Contents]:
    """If the live name table is damaged, every point that stays counts as changed."""
    stored = Contents.of([])
    if live and group in live.groups:
        with suppress(DamagedError):
            return _contents(store, Release(store, live, LazyEncoder(live.encoder)).table, group)
        try:
            stored = Contents.stored(store, live.groups[group].name)
        except UnavailableError:
            raise
        except StoreError as error:
            log.debug("comparing %s with nothing: %s", group, error)
        store.unload(live.groups[group].name)
    return stored, stored
